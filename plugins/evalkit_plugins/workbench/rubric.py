"""The project's rubric: what it is now, how another takes its place, and the way back."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import write_text
from evalkit.config.settings import Settings
from evalkit.config.trees import without
from evalkit.evalsets.editing.documents import edit_document
from evalkit.evalsets.editing.text_file import Rewrite
from evalkit.tasks.calibrate.teacher import RUBRIC
from evalkit_plugins.workbench.commands import Commands
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.project import Project

_FOLDER = "rubrics"
"""Beside the project file, so that both are committed."""


class _Adoption(BaseModel, ser_json_bytes="base64", val_json_bytes="base64"):
    before: bytes | None
    after: bytes | None
    """The project file's."""
    replaced: dict[str, Any] | None
    """The options that it gave the rubric judge. `None` if it did not name that judge."""


@dataclass(frozen=True)
class ProjectRubric:
    folder: Path
    """Where the workbench keeps what each adopted rubric replaced."""
    project: Project
    commands: Commands

    @property
    def options(self) -> dict[str, Any]:
        """Empty if `rubric` is not among the judges."""
        return _list_judges(self.project.settings).get(RUBRIC, {})

    @property
    def file(self) -> Path | None:
        return Path(file) if (file := self.options.get("file")) else None

    @cached_property
    def criteria(self) -> dict[str, str]:
        """Those that all cases share."""
        judge: Any = next((e for e in self.project.settings.judge if e.name == RUBRIC), None)
        return judge.part.read_criteria(judge.options, self.project.world) if judge else {}

    @property
    def version(self) -> str:
        """Changes with all that its verdicts rest on."""
        settings = self.project.settings
        grader = (settings.grader or settings.model).model_dump(mode="json")
        return digest([self.criteria, self.options | {"file": None}, grader])

    @property
    def obstacle(self) -> str:
        """Why a change of the project file could not change the rubric."""
        settings = self.project.settings
        if not settings.project.path:
            return "It was started without an evalkit.yaml, which task=init writes."
        wins = {"judge", "judge.rubric.file"}
        wins |= set() if "judge" in settings.project.sections else {"world", "experiment"}
        if typed := sorted(wins & settings.given):
            return f"It was started with {typed[0]}=, which wins over the project file."
        return ""

    @property
    def can_undo(self) -> bool:
        return bool(self._read_adoption())

    def adopt(self, text: str, suffix: str, replaces: str) -> None:
        """`replaces` is the version that was seen. The old rubric's file stays as it is."""
        if self.obstacle:
            raise BadInput(f"This workbench cannot change the rubric. {self.obstacle}")
        if replaces != self.version:
            raise Conflict("The rubric or its grader has changed since, so nothing was replaced.")
        home, named = self._project_file.parent, dict[str, dict[str, Any]]()
        names = (f"{_FOLDER}/rubric-{n}{suffix}" for n in count(1))
        chosen = [each.name for each in self.project.settings.judge if not each.chooser]

        def change(judge: Any) -> Any:
            named.update(_by_name(judge))
            # A file that names no judge has the world's, which naming one would replace.
            return _with_file(judge or _by_name(chosen), name)

        with FileLock(self.folder / ".lock"):
            name = next(each for each in names if not (home / each).exists())
            edit = self._edit_judge(change)
            write_text(home / name, text)
            try:
                self._apply(edit, lambda file: file == str(home / name))
            except BadInput:
                (home / name).unlink()
                raise
            replaced = named.get(RUBRIC)
            adoption = _Adoption(before=edit.before, after=edit.after, replaced=replaced)
            write_text(self._locate(home / name), adoption.model_dump_json())

    def undo(self, replaces: str) -> None:
        """The adopted rubric's file stays too, as does any later edit of the project file."""
        if replaces != self.version or not (adoption := self._read_adoption()):
            raise Conflict("The rubric has changed since, so nothing was undone. Reload the page.")

        def change(judge: Any) -> Any:
            if adoption.replaced is not None:
                return _with_file(judge, adoption.replaced.get("file"))
            if isinstance(judge, list):
                return [change(each) for each in judge if list(_by_name(each)) != [RUBRIC]]
            return without(judge, [RUBRIC]) if isinstance(judge, dict) else judge

        with FileLock(self.folder / ".lock"):
            edit = Rewrite(self._project_file, adoption.after, adoption.before)
            if self._project_file.read_bytes() != adoption.after:
                edit = self._edit_judge(change)
            self._apply(edit, lambda file: file != str(self.file))

    def _edit_judge(self, change: Callable[[Any], Any]) -> Rewrite:
        return edit_document(
            self._project_file,
            lambda data: (data or {}) | {"judge": change((data or {}).get("judge"))},
        )

    def _apply(self, edit: Rewrite, is_right: Callable[[object], bool]) -> None:
        """Keeps the edit only if a command then finds that rubric, and the same other judges."""
        edit.apply()
        try:
            old = _list_judges(self.project.settings)
            new = _list_judges(self.commands.compose_exam())
            old.pop(RUBRIC, None)
            if not is_right(new.pop(RUBRIC, {}).get("file")) or new != old:
                raise BadInput(
                    f"{self._project_file.name} does not decide the judges alone, so it is left "
                    "as it was. Name the judges there, and not in an experiment."
                )
        except BadInput:
            edit.reverse().apply()
            raise

    @property
    def _project_file(self) -> Path:
        assert self.project.settings.project.path
        return self.project.settings.project.path

    def _read_adoption(self) -> _Adoption | None:
        if self.file and not self.obstacle:
            with suppress(OSError, ValidationError):
                return _Adoption.model_validate_json(self._locate(self.file).read_bytes())
        return None

    def _locate(self, rubric: Path) -> Path:
        return self.folder / f"{rubric.parent.name}-{rubric.name}.json"


def _list_judges(settings: Settings) -> dict[str, dict[str, Any]]:
    return {each.name: each.options.model_dump(mode="json") for each in settings.judge}


def _by_name(judge: Any) -> dict[str, dict[str, Any]]:
    """From any of the ways to write `judge`: a name, names with options, or a list of those."""
    if isinstance(judge, list):
        return {name: each for item in judge for name, each in _by_name(item).items()}
    if isinstance(judge, dict):
        return {name: each or {} for name, each in judge.items()}
    return {judge: {}} if judge else {}


def _with_file(judge: Any, file: str | None) -> Any:
    """In the shape that it had, so that its lines and their comments stay."""
    if not isinstance(judge, list):
        named = judge if isinstance(judge, dict) else _by_name(judge)
        return named | {RUBRIC: (named.get(RUBRIC) or {}) | {"file": file}}
    items = judge if RUBRIC in _by_name(judge) else [*judge, RUBRIC]
    return [_with_file(each, file) if RUBRIC in _by_name(each) else each for each in items]
