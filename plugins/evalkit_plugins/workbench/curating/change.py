"""One change to the project's files, which takes effect whole or not at all."""

import os.path
import shlex
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted
from evalkit.config.settings import Settings, keys_of
from evalkit.core.case import SPLIT_TAG, Case, Split
from evalkit.evalsets.editing.case_file import CaseFile
from evalkit.evalsets.editing.documents import edit_document
from evalkit.evalsets.editing.text_file import ChangedMeanwhile, Rewrite
from evalkit.job.selection import build_world
from evalkit.reports.console import shortest
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.curating.listing import Listed, Listing
from evalkit_plugins.workbench.workbench import Workbench

_ONE_AT_A_TIME = threading.Lock()
_ROUNDS = 3
"""Of tagging. One nearly always does, but what earlier runs recall depends on all the cases."""


class Change:
    def __init__(self, workbench: Workbench) -> None:
        self.workbench = workbench
        self.messages: list[str] = []
        """What the person is told once it is done."""
        self.written: list[Rewrite] = []
        self.settings = self.workbench.commands.compose_exam()
        self.listing = Listing(build_world(self.settings))
        """As the files were at the start, or at the last `reread`."""

    def write(self, rewrite: Rewrite) -> None:
        rewrite.apply()
        self.written.append(rewrite)

    def reread(self, also: dict[str, Split | None] | None = None) -> None:
        """Reads the cases again, and tags any that would be put in another split than before.

        `also` has the splits of questions that the change has brought.
        """
        wanted = {each.case.question: each.split for each in self.listing.own} | (also or {})
        for _ in range(_ROUNDS):
            self.listing = Listing(build_world(self.settings))
            now = ((each, wanted.get(each.case.question)) for each in self.listing.own)
            if not (moved := [(each, to) for each, to in now if to and to != each.split]):
                return
            for path in {each.file for each, _ in moved if each.file}:
                file = CaseFile(path)
                places = {find_place(file, each): to for each, to in moved if each.file == path}
                self.write(
                    file.replace({n: tag_split(file.cases[n], to) for n, to in places.items()})
                )
        raise BadInput(f"That would move {counted(len(moved), 'case')} to another split.")

    def set_option(self, key: str, value: Path | str | None) -> None:
        """`key` has a section and a name. Text is a path too, with any ids after it."""
        section, name = key.split(".")

        def edit(data: dict[str, Any]) -> dict[str, Any]:
            own = data.get(section) or {}
            own = own if isinstance(own, dict) else {"kind": own}
            near = value and str(value).removeprefix(f"{self.workbench.home}/")
            return data | {section: own | {name: near}}

        # With a slash, a plain path needs no quotes.
        path = value and os.path.join(".", shortest(Path(value)))  # noqa: PTH118
        self._configure(key, edit, spell(key, path) if path else f"{key}=null")

    def add_judges(self, names: Sequence[str]) -> None:
        chosen = [each.name for each in self.settings.judge if not each.chooser]

        def edit(data: dict[str, Any]) -> dict[str, Any]:
            own = data.get("judge") or chosen
            if isinstance(own, dict):
                return data | {"judge": own | {name: {} for name in names}}
            return data | {"judge": [*(own if isinstance(own, list) else [own]), *names]}

        self._configure("judge", edit, f"judge=[{','.join([*chosen, *names])}]")

    def _configure(self, key: str, edit: Callable[[Any], Any], override: str) -> None:
        """In the project file or, where the command line wins over that, on the command line."""
        overrides, path = self.workbench.commands.overrides, self.settings.project.path
        if path and keys_of(overrides).isdisjoint({key, key.split(".")[0]}):
            before = _list_choices(self.settings)
            self.write(edit_document(path, lambda data: edit(data or {})))
            self.settings = self.workbench.commands.compose_exam()
            if _list_choices(self.settings) != before:
                return
            self.written.pop().reverse().apply()  # an experiment or a bundled world overrules it
        overrides[:] = [*(each for each in overrides if keys_of([each]) != {key}), override]
        self.settings = self.workbench.commands.compose_exam()
        self.messages.append(
            "This workbench was started with its settings on the command line, so a terminal "
            f"needs one more there: {shlex.quote(override)}"
        )


@contextmanager
def changing(workbench: Workbench) -> Iterator[Change]:
    with _ONE_AT_A_TIME:
        overrides, change = list(workbench.commands.overrides), Change(workbench)
        try:
            yield change
        except BaseException:
            workbench.commands.overrides[:] = overrides
            for rewrite in reversed(change.written):
                rewrite.reverse().apply()
            raise
        finally:
            workbench.forget_project()


def _list_choices(settings: Settings) -> list[object]:
    return [settings.world.options, settings.tools.stubs, [each.name for each in settings.judge]]


def find_place(file: CaseFile, listed: Listed) -> int:
    """In a folder, a case's id may have its file's name in front."""
    name = listed.case.id
    for own in (name, name.partition(f"{file.path.name}/")[2]):
        place = file.places.get(own)
        if place is not None and file.cases[place].model_copy(update={"id": name}) == listed.case:
            return place
    raise ChangedMeanwhile(f"{file.path.name} was changed just now. Try again.")


def tag_split(case: Case, split: Split) -> Case:
    tags = [tag for tag in case.tags if not tag.startswith(SPLIT_TAG)]
    return case.model_copy(update={"tags": [*tags, SPLIT_TAG + split]})


def find_free(folder: Path, stem: str, ending: str) -> Path:
    paths = (folder / f"{stem}{f'-{n}' * (n > 1)}{ending}" for n in count(1))
    return next(path for path in paths if not path.exists())
