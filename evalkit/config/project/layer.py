"""Lays the project file under a command line.

Hydra is given only the names of the file's choices. Its values join the config afterwards, so
that none of them is ever read as an override or an interpolation.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.options import BadValue, absolute, flattened
from evalkit._util.phrases import listed
from evalkit.config.live_tools import ALL, allowed_by_both, read_patterns
from evalkit.config.project import paths
from evalkit.config.project.command_line import list_commands
from evalkit.config.project.file import NAME, ProjectFile, find_path, is_file_choice
from evalkit.config.project.sections import Sections, read_sections
from evalkit.config.settings import ProjectUse, keys_of
from evalkit.core.registry import installed
from evalkit.core.world import World
from evalkit.store.folder import RunFolder

Tree = dict[str, Any]

_OF_THE_TEAMS_EXAM = (
    *("agent", "judge", "audit", "tools", "instruction", "baseline", "baseline_model", "install"),
    *("cases", "tags", "split", "fail_under", "name", "loop", "source"),
)
_OF_A_PLAIN_EXAM = ("cases", "tags", "split")
_FOR_A_RESUME = ("resume", "runs_dir", "report", "tools")
_RUN_AGAIN = ("run", "gate", "rejudge", "calibrate")
_AFTER_INHERITING = ("tools", "install")


@dataclass(frozen=True)
class Layer:
    """What is left of the file for one command. With no file, it changes nothing."""

    file: ProjectFile | None = None
    kept: Sections = field(default_factory=Sections)
    given: frozenset[str] = frozenset()
    """The keys that the command sets."""
    notes: tuple[str, ...] = ()
    live: list[str] | None = None
    """The file's own `tools.live`, whatever the command says."""
    names_agent: bool = False

    @classmethod
    def find(cls, overrides: Sequence[str], config_dir: Path | None) -> Layer:
        if "task=init" in overrides:  # which writes the file
            return cls()
        path, usual = find_path(overrides), absolute(NAME)
        passed_over = usual.is_file() and not (path and path.exists() and path.samefile(usual))
        notes: tuple[str, ...] = (f"The {NAME} in this folder is not read.",) if passed_over else ()
        if path is None:
            return cls(notes=notes)
        file = ProjectFile.read(path)
        whole = read_sections(file, config_dir)
        notes += () if file.data else ("It is empty, so every key has its default.",)
        commands = list_commands(overrides, config_dir)
        first, *others = (cls._under(command, file, whole, notes) for command in commands)
        if any(other.kept != first.kept for other in others):
            raise BadInput(
                f"The worlds or experiments of this sweep replace different parts of {path}. "
                "Run them one by one, or leave the file out with config=null."
            )
        return first

    @classmethod
    def _under(
        cls, command: Tree, file: ProjectFile, whole: Sections, notes: tuple[str, ...]
    ) -> Layer:
        in_file = [*dict.fromkeys([*whole.choices, *whole.values])]
        names_agent = bool(whole.values.get("agent", {}).get("path"))
        dropped = [key for key in in_file if key in command]
        if sections := [key for key in dropped if whole.values.get(key) and key in whole.choices]:
            notes += (f"The command line replaces its {listed(sections, 10)}.",)
        world = command.get("world")
        if (
            names_agent
            and _is_demo(world)
            and whole.choices.get("world", world) != world
            and command.get("agent", "default") == "default"
            and "agent.path" not in command
        ):
            theirs = [key for key in in_file if key in (*_OF_THE_TEAMS_EXAM, *whole.of_tasks)]
            notes += (f"A bundled world brings its own agent. Left out: {listed(theirs, 20)}.",)
            dropped += theirs
        if command.get("resume"):
            dropped.append("task")
        choices = {key: each for key, each in whole.choices.items() if key not in dropped}
        kept = Sections(choices, _without(whole.values, {*dropped, *command}), whole.of_tasks)
        live = whole.values.get("tools", {}).get("live")
        return cls(file, kept, frozenset(command), notes, read_patterns(live), names_agent)

    def for_hydra(self, overrides: Iterable[str]) -> list[str]:
        choices = [f"{group}={choice}" for group, choice in self.kept.choices.items()]
        return [*choices, *(each for each in overrides if not is_file_choice(each))]

    def from_hydra(self, overrides: Iterable[str]) -> list[str]:
        """A job's overrides without those that `for_hydra` added."""
        return [each for each in overrides if each.partition("=")[0] not in self.kept.choices]

    def lay_over(self, tree: Tree) -> Tree:
        """A composed config with all that the file gives this task."""
        return _merge(tree, _without(self.kept.values, self._find_unread(tree)))

    def apply(
        self, tree: Tree, resolve: Callable[[Tree], Tree], inherit: Callable[[Tree], Tree]
    ) -> tuple[Tree, list[str]]:
        """Takes a composed config through `resolve` and `inherit`. Gives notes for the user too."""
        values = _without(self.kept.values, self._find_unread(tree))
        if tree.get("resume") or values.get("resume"):
            values = {key: each for key, each in values.items() if key in _FOR_A_RESUME}
        late = {key: values.pop(key) for key in _AFTER_INHERITING if key in values}
        # The config's own interpolations, such as ${default_model}, should see the file's values.
        special = [key for key, each in flattened(values).items() if _is_special(each)]
        tree = _merge(resolve(_merge(tree, _without(values, special))), values)
        notes = list(self.notes)
        if misfits := self._find_misfits(tree):
            if tree["task"] != "serve":  # the commands that it starts read the file themselves
                notes.append(f"Left out, as this command has no use for it: {listed(misfits, 10)}.")
            tree |= dict.fromkeys(misfits)
        tree = inherit(tree)
        earlier = tree.get("resume") or tree.get("run")
        if not earlier:
            tree = _merge(tree, late)
        elif self.names_agent and _runs_demo_agent(tree) and tree["task"] != "traffic":
            return tree, [*notes, "That run is of a bundled world, and its own config stands."]
        else:
            if tree["task"] in _RUN_AGAIN:
                notes.append("Where it differs from the earlier run's config, that run's stands.")
            tree = self._add_to_inherited(tree, late, Path(earlier))
        return tree, notes + self._compare_live(tree)

    def describe(self, notes: Iterable[str]) -> ProjectUse:
        sections = frozenset({*self.kept.choices, *self.kept.values})
        return ProjectUse(self.file.path if self.file else None, sections, tuple(notes))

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

    def _find_unread(self, tree: Tree) -> set[str]:
        return self.kept.of_tasks - {tree["task"]}

    def _find_misfits(self, tree: Tree) -> list[str]:
        """The file serves every task, so a key of it that one would refuse is no mistake."""
        task, keys = tree["task"], list[str]()
        if task not in ("run", "doctor"):
            keys.append("loop")
        loops = "loop" not in keys and (tree.get("loop") or {}).get("kind", "none") != "none"
        if task == "gate" or loops:
            keys += _OF_A_PLAIN_EXAM
        if task == "run":
            keys.append("baseline")
        if task != "gate":
            keys.append("baseline_model")
        typed = {key.partition(".")[0] for key in self.given}
        ours = {key for key, value in self.kept.values.items() if value}
        ours |= {key for key, choice in self.kept.choices.items() if choice != "none"}
        return [key for key in keys if key in ours - typed]

    def _add_to_inherited(self, tree: Tree, late: Tree, earlier: Path) -> Tree:
        """Fills what the earlier run left unset. A tool may run only if both let it."""
        stored = read_patterns(tree.get("tools", {}).get("live"))
        if not tree.get("resume"):
            settled = [key for key, value in flattened(tree).items() if value]
            tree = _merge(tree, _without(late, [*settled, "tools.live"]))
        elif "tools.live" in keys_of(RunFolder(earlier).manifest.overrides):
            return tree  # the same command goes on
        if "tools.live" in self.given or self.live is None:
            return tree
        return _merge(tree, {"tools": {"live": allowed_by_both(self.live, stored)}})

    def _compare_live(self, tree: Tree) -> list[str]:
        live = read_patterns((tree.get("tools") or {}).get("live"))
        if self.live is None or live is None or live == self.live:
            return []
        own = "all" if ALL in self.live else f"[{listed(self.live, 20)}]"
        now = "every tool" if ALL in live else listed(live, 20) or "no tool"
        return [f"Its tools.live: {own} does not hold: {now} may really run."]


def find_report_paths(overrides: Sequence[str], keys: Iterable[str]) -> list[str]:
    """Those that the file names and the command does not, even if the file has a mistake."""
    with suppress(BadInput):
        if path := find_path(overrides):
            flat = flattened(ProjectFile.read(path).data)
            # A task's own report, as opposed to `report.*`, is not another task's to remove.
            ours = [k for k in keys if k.startswith("report.") or _task_of(k) in overrides]
            found = (flat.get(key) for key in ours if key not in keys_of(list(overrides)))
            return [paths.anchor(each, path.parent) for each in found if isinstance(each, str)]
    return []


def _task_of(key: str) -> str:
    return f"task={key.partition('.')[0]}"


def _is_demo(world: object) -> bool:
    """Whether it is a bundled world with an agent of its own, whose tools touch nothing real."""
    offer = installed().offers["world"].get(str(world))
    return bool(offer and offer.is_bundled and offer.part.agent is not World.agent)


def _runs_demo_agent(tree: Tree) -> bool:
    agent = tree["agent"]
    return agent["kind"] == "default" and not agent["path"] and _is_demo(tree["world"]["kind"])


def _is_special(value: object) -> bool:
    return "${" in repr(value) or "???" in repr(value)


def _without(values: Tree, keys: Collection[str], prefix: str = "") -> Tree:
    return {
        key: _without(value, keys, f"{prefix}{key}.") if isinstance(value, dict) else value
        for key, value in values.items()
        if f"{prefix}{key}" not in keys
    }


def _merge(tree: Tree, values: Tree) -> Tree:
    merged = dict(tree)
    for key, value in values.items():
        nested = isinstance(value, dict) and isinstance(tree.get(key), dict)
        merged[key] = _merge(tree[key], value) if nested else deepcopy(value)
    return merged
