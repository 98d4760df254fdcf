"""Decides what of the project file holds for one command, and tells the user what does not.

Hydra is given only the names of the file's choices, so that no value is read as an override.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.options import BadValue, absolute, flattened
from evalkit._util.phrases import listed
from evalkit.config.overrides import list_commands
from evalkit.config.project.file import NAME, ProjectFile, find_path, is_file_choice
from evalkit.config.project.sections import Sections, read_sections
from evalkit.config.settings import ProjectUse
from evalkit.config.tools import ALL, read_patterns
from evalkit.config.trees import Tree, only, without
from evalkit.parts.registry import installed
from evalkit.parts.task import CASE_KEYS, Task
from evalkit.parts.world import World

_OF_THE_USERS_EXAM = (
    *("agent", "judge", "audit", "tools", "instruction", "baseline", "baseline_model", "install"),
    *("cases", "tags", "split", "fail_under", "name", "loop", "source", "baseline_url"),
)
_OF_SOME_TASKS = (
    *("loop", "cases", "tags", "split", "only"),
    *("baseline", "baseline_model", "baseline_url"),
)
_FOR_A_RESUME = ("resume", "runs_dir", "report")


@dataclass(frozen=True)
class Layer:
    """What is left of the file for one command. With no file, it changes nothing."""

    given: frozenset[str]
    """The keys that the command sets, by itself or through its experiment."""
    notes: tuple[str, ...] = ()
    file: ProjectFile | None = None
    kept: Sections = field(default_factory=Sections)
    live: list[str] | None = None
    """The file's own `tools.live`, whatever the command says."""
    names_agent: bool = False

    @classmethod
    def find(cls, overrides: Sequence[str], config_dir: Path | None) -> Layer:
        commands = list(list_commands(overrides, config_dir, vary=("world", "experiment"))) or [{}]
        layer = cls(frozenset(commands[0]))
        if installed().find_task(commands[0].get("task")).writes_project_file:
            return layer
        path, usual = find_path(overrides), absolute(NAME)
        if usual.is_file() and not (path and path.exists() and path.samefile(usual)):
            layer = layer.note(f"The {NAME} in this folder is not read.")
        if path is None:
            return layer
        file = ProjectFile.read(path)
        whole = read_sections(file, config_dir)
        live = read_patterns(whole.values.get("tools", {}).get("live"))
        names_agent = any(whole.values.get("agent", {}).get(key) for key in ("path", "url"))
        layer = replace(layer, file=file, kept=whole, live=live, names_agent=names_agent)
        if not file.data:
            layer = layer.note("It is empty, so every key has its default.")
        first, *others = map(layer._put_under, commands)
        if any(other.kept != first.kept for other in others):
            raise BadInput(
                f"The worlds or experiments of this sweep replace different parts of {path}. "
                "Run them one by one, or leave the file out with config=null."
            )
        return first

    def _put_under(self, command: Tree) -> Layer:
        layer, whole = self, self.kept
        in_file = [*dict.fromkeys([*whole.choices, *whole.values])]
        dropped = [key for key in in_file if key in command]
        if sections := [key for key in dropped if whole.values.get(key) and key in whole.choices]:
            layer = layer.note(f"The command line replaces its {listed(sections, 10)}.")
        world = command.get("world")
        if (
            self.names_agent
            and is_demo(world)
            and whole.choices.get("world", world) != world
            and command.get("agent", "default") == "default"
            and not command.keys() & {"agent.path", "agent.url"}
        ):
            own = [key for key in in_file if key in (*_OF_THE_USERS_EXAM, *whole.of_tasks)]
            layer = layer.note(
                f"A bundled world brings its own agent. Left out: {listed(own, 20)}."
            )
            dropped += own
        if command.get("resume"):
            dropped.append("task")
        choices, values = without(whole.choices, dropped), without(whole.values, dropped)
        kept = replace(whole, choices=choices, values=without(values, command))
        return replace(layer, kept=kept)

    def fit_to(self, composed: Tree) -> Layer:
        """Leaves only what this job's task can use."""
        task = installed().find_task(composed["task"])
        of_other_tasks = self.kept.of_tasks - {str(composed["task"])}
        layer, values = self, without(self.kept.values, of_other_tasks)
        if composed.get("resume") or values.get("resume"):
            values = only(values, _FOR_A_RESUME)
        elif misfits := self._find_misfits(task, composed):
            values |= dict.fromkeys(misfits)
            if task.examines:  # of any other task, nobody expects that they hold
                names = listed(misfits, 10)
                layer = layer.note(f"Left out, as this command has no use for it: {names}.")
        return replace(layer, kept=replace(self.kept, values=values))

    def _find_misfits(self, task: type[Task], tree: Tree) -> list[str]:
        """The file serves every task, so a key of it that one would refuse is no mistake."""
        unread = {key for key in _OF_SOME_TASKS if not task.accepts(key)}
        loops = task.accepts("loop") and (tree.get("loop") or {}).get("kind", "none") != "none"
        if task.gates or loops:
            unread.update(CASE_KEYS)
        if not task.gates:
            unread.add("baseline_model")
        typed = {key.partition(".")[0] for key in self.given}
        ours = {key for key, value in self.kept.values.items() if value}
        ours |= {key for key, choice in self.kept.choices.items() if choice != "none"}
        return [key for key in _OF_SOME_TASKS if key in (unread & ours) - typed]

    def for_hydra(self, overrides: Iterable[str]) -> list[str]:
        choices = [f"{group}={choice}" for group, choice in self.kept.choices.items()]
        return [*choices, *(each for each in overrides if not is_file_choice(each))]

    def from_hydra(self, overrides: Iterable[str]) -> list[str]:
        """A job's overrides without those that `for_hydra` added."""
        return [each for each in overrides if each.partition("=")[0] not in self.kept.choices]

    def note(self, text: str) -> Layer:
        return replace(self, notes=(*self.notes, text))

    def describe(self, live: list[str] | None) -> ProjectUse:
        """`live` is the `tools.live` that the job ends up with."""
        notes = self.notes
        if self.live is not None and live not in (None, self.live):
            own = "all" if ALL in self.live else f"[{listed(self.live, 20)}]"
            now = "every tool" if ALL in (live or ()) else listed(live or (), 20) or "no tool"
            notes += (f"Its tools.live: {own} does not hold: {now} may really run.",)
        sections = frozenset({*self.kept.choices, *self.kept.values})
        return ProjectUse(self.file.path if self.file else None, sections, notes)

    @contextmanager
    def located(self) -> Iterator[None]:
        """Adds the line to the error for a value that came from the file."""
        try:
            yield
        except BadValue as error:
            ours = (f"{key}." for key in flattened(self.kept.values))
            wrong = f"{error.key}."
            if self.file and any(key.startswith(wrong) or wrong.startswith(key) for key in ours):
                raise self.file.error(tuple(error.key.split(".")), error) from None
            raise


def is_demo(world: object) -> bool:
    """Whether it is a bundled world with an agent of its own, whose tools touch nothing real."""
    offer = installed().offers["world"].get(str(world))
    return bool(offer and offer.is_bundled and offer.part.agent is not World.agent)
