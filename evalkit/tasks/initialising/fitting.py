"""Chooses the cases, judges and tool settings that fit what a project holds."""

import os.path
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit.adk.agents.inventory import Inventory
from evalkit.config.settings import Settings, choose
from evalkit.core.case import SPLITS, Case
from evalkit.core.expectations import list_expectations
from evalkit.core.stubs import Stubs, read_stubs
from evalkit.tasks.initialising import survey
from evalkit.tasks.initialising.survey import CaseFile


@dataclass(frozen=True)
class FoundExam:
    world: dict[str, Any]
    cases: list[Case]
    has_criteria: bool
    files: set[Path]

    @property
    def is_gradable(self) -> bool:
        return self.has_criteria or any(map(list_expectations, self.cases))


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
    if any(tool.confirms for tool in inventory.ordinary.values()):
        section["confirm"] = "approve"
    return section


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
    names = chain(["tools.yaml"], (f"tools-{number}.yaml" for number in count(2)))
    return next(folder / name for name in names if not os.path.lexists(folder / name)), None


def _read_stubs(path: Path) -> Stubs:
    return read_stubs(read_data(path, "the stub file") or {})
