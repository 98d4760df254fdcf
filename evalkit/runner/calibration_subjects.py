"""What a calibration holds for: a judge, with its options and its grader."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from evalkit._util.digest import digest
from evalkit._util.files import read_text

if TYPE_CHECKING:
    from evalkit.core.judge import Judge
    from evalkit.runner.context import RunContext


@dataclass(frozen=True)
class Subject:
    """A judge, as far as it matters to a calibration."""

    name: str
    label: str
    mark: str
    asks_a_model: bool
    is_checker: bool


def subjects(setup: RunContext) -> list[Subject]:
    found: dict[str, Subject] = {}
    for chosen in setup.settings.judge:
        # Seated once more, alone, to see which of the run's models this judge asks for.
        models = copy.copy(setup.models)
        models.in_use = []
        panel = chosen.part(chosen.options, setup.world, models).panel()
        graders = sorted({(model.name, model.simulated) for model in models.in_use})
        options = chosen.options.model_dump(mode="json", exclude_defaults=True)
        files = [
            read_text(value, key)
            for key, value in chosen.options
            if isinstance(value, Path) and value.is_file()
        ]
        for judge in panel:
            what = [setup.world.name, chosen.name, judge.label, judge.threshold, options, files]
            found[judge.label] = Subject(
                chosen.name, judge.label, digest([what, graders]), bool(graders), _is_checker(judge)
            )
    return list(found.values())


def _is_checker(judge: Judge) -> bool:
    checker = judge.world.checker
    return checker is not None and judge.measure is checker and judge.threshold == checker.threshold
