"""What a calibration holds for: a judge, with its options and its grader."""

import copy
from dataclasses import dataclass
from pathlib import Path

from evalkit._util.digest import digest
from evalkit._util.files import read_text
from evalkit.adk.models.access import Models
from evalkit.config.settings import ComponentSpec
from evalkit.core.judge import Judge
from evalkit.core.world import World


@dataclass(frozen=True)
class Subject:
    """A judge, as far as it matters to a calibration."""

    name: str
    label: str
    mark: str
    asks_a_model: bool
    is_checker: bool


def subjects(judges: list[ComponentSpec[Judge]], world: World, models: Models) -> list[Subject]:
    found: dict[str, Subject] = {}
    for spec in judges:
        # Built once more, alone, to see which of the run's models this judge asks for.
        probe = copy.copy(models)
        probe.in_use = []
        panel = spec.part(spec.options, world, probe).panel()
        graders = sorted({(model.name, model.simulated) for model in probe.in_use})
        options = spec.options.model_dump(mode="json", exclude_defaults=True)
        files = [
            read_text(value, key)
            for key, value in spec.options
            if isinstance(value, Path) and value.is_file()
        ]
        for judge in panel:
            what = [world.name, spec.name, judge.label, judge.threshold, options, files]
            found[judge.label] = Subject(
                spec.name, judge.label, digest([what, graders]), bool(graders), _is_checker(judge)
            )
    return list(found.values())


def _is_checker(judge: Judge) -> bool:
    checker = judge.world.checker
    return checker is not None and judge.measure is checker and judge.threshold == checker.threshold
