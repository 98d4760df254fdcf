"""Chooses the cases, judges and tool settings that fit what a project holds."""

import os.path
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit.adk.agents.inventory import Inventory
from evalkit.adk.tools.backend_class import BackendClass
from evalkit.config.settings import Settings, choose
from evalkit.core.case import SPLITS, Case
from evalkit.core.expectations import list_expectations
from evalkit.core.stubs import Stubs, read_stubs
from evalkit.tasks.init import skeleton, survey
from evalkit.tasks.init.survey import CaseFile, FoundBackend


@dataclass(frozen=True)
class FoundExam:
    world: dict[str, Any]
    cases: list[Case]
    has_criteria: bool
    files: set[Path]

    @property
    def is_gradable(self) -> bool:
        return self.has_criteria or any(map(list_expectations, self.cases))


@dataclass(frozen=True)
class BackendChoice:
    spec: str | None = None
    """For `tools.backend`."""
    others: tuple[str, ...] = ()
    """Left for the user to choose."""
    loaded: BackendClass | None = None
    """The chosen one, if it is there already."""
    skeleton: Path | None = None
    """The file to fill in, if there is none."""


def choose_exam(settings: Settings, typed: dict[str, Any], files: list[CaseFile]) -> FoundExam:
    """The cases that the command names, or else the likeliest that were found."""
    options = {key: value for key, value in typed.items() if key != "kind"}
    kind, chosen = settings.world.name, list[CaseFile]()
    if kind == "evalset" and not any(options.get(key) for key in ("path", *SPLITS)):
        if not files:
            return FoundExam({"kind": kind, **options}, [], has_criteria=False, files=set())
        sources, chosen = survey.choose_sources(files)
        options |= {key: str(path) for key, path in sources.items()}
    spec = choose("world", kind, options, "world")
    world = spec.part(spec.options)
    named = {Path(each).resolve() for each in options.values() if isinstance(each, str)}
    return FoundExam(
        world={"kind": kind, **options},
        cases=world.default_cases(),
        has_criteria=any(world.criteria_files()),
        files=named | {each.path for each in chosen},
    )


def fit_tools(inventory: Inventory, cases: list[Case]) -> dict[str, Any]:
    section: dict[str, Any] = {}
    if any(turn.recorded for case in cases for turn in case.turns):
        section["recorded"] = True
    user_answers = bool(cases) and all(case.scenario for case in cases)
    if not user_answers and any(tool.confirms for tool in inventory.ordinary.values()):
        section["confirm"] = "approve"
    return section


def choose_backend(
    typed: str | None, found: list[FoundBackend], root: Path, exam: FoundExam, inventory: Inventory
) -> BackendChoice:
    """The one that the command names, or the only one among the evals, or else a skeleton."""
    blank = [each for each in found if skeleton.is_blank(each.path.read_bytes())]
    found = [each for each in found if each not in blank]
    meant = [each.spec for each in found if each.is_for_exams]
    if spec := typed or (meant[0] if len(meant) == 1 else None):
        return BackendChoice(spec, loaded=BackendClass.load(spec))
    others = tuple(each.spec for each in found)
    if meant or not inventory.ordinary:
        return BackendChoice(others=others)
    path = blank[0].path if blank else _find_free_name(root / "evals/backend.py", "_")
    spec = f"{path}:{skeleton.CLASS}"
    if any(case.changes is not None for case in exam.cases):  # no exam starts without one
        return BackendChoice(spec, others, skeleton=path)
    return BackendChoice(others=(*others, spec), skeleton=path)


def choose_stub_file(
    typed: str | None, root: Path, exam: FoundExam, inventory: Inventory
) -> tuple[Path, Stubs | None]:
    """A stub file that is there already with its stubs, or a free name and `None`."""
    if typed:
        path = Path(typed)
        return path, (_read_stubs(path) if os.path.lexists(path) else None)
    folder = root / "evals"
    beside = sorted(each if each.is_dir() else each.parent for each in exam.files)
    for path in (each / "tools.yaml" for each in (*beside, folder)):
        try:
            stubs = _read_stubs(path)
        except BadInput:  # it is missing, or something else, such as MCP Toolbox's config
            continue
        if stubs and stubs.keys() <= inventory.ordinary.keys():
            return path, stubs
    return _find_free_name(folder / "tools.yaml", "-"), None


def _find_free_name(path: Path, joint: str) -> Path:
    numbered = (path.with_stem(f"{path.stem}{joint}{number}") for number in count(2))
    return next(each for each in chain([path], numbered) if not os.path.lexists(each))


def _read_stubs(path: Path) -> Stubs:
    return read_stubs(read_data(path, "the stub file") or {})
