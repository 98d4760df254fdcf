"""What a calibration holds for, and warnings about judges for which no stored one does."""

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit.adk.models.access import ModelAccess
from evalkit.config.settings import ComponentSpec
from evalkit.parts.judge import Judge
from evalkit.parts.world import World
from evalkit.runner.judging import build_choosers, build_judges
from evalkit.store.locate import stored_runs
from evalkit.tasks.calibrate.display import describe_finding
from evalkit.tasks.calibrate.record import Agreement, Calibration


@dataclass(frozen=True)
class Subject:
    """A judge, with its options and its grader."""

    name: str
    label: str
    mark: str
    asks_a_model: bool
    is_checker: bool


def subjects(
    judges: list[ComponentSpec[Judge]], world: World, models: ModelAccess
) -> list[Subject]:
    found: dict[str, Subject] = {}
    choosers = build_choosers(judges, world, models)
    for spec in judges:
        # Built once more, alone, to see which of the run's models this judge asks for.
        probe = copy.copy(models)
        probe.in_use = []
        built = build_judges(spec, world, probe, choosers)
        graders = sorted({(model.name, model.simulated) for model in probe.in_use})
        options = spec.options.model_dump(mode="json", exclude_defaults=True)
        files = [
            read_text(value, key)
            for key, value in spec.options
            if isinstance(value, Path) and value.is_file()
        ]
        for judge in built:
            what = [world.name, spec.name, judge.label, judge.threshold, options, files]
            found[judge.label] = Subject(
                spec.name, judge.label, digest([what, graders]), bool(graders), _is_checker(judge)
            )
    return list(found.values())


def _is_checker(judge: Judge) -> bool:
    checker = judge.world.checker
    return checker is not None and judge.measure is checker and judge.threshold == checker.threshold


def calibration_warnings(
    judges: list[ComponentSpec[Judge]], world: World, models: ModelAccess, runs_dir: Path
) -> list[str]:
    """What to know of the deciding judges before optimising against them."""
    doubted = [each for each in subjects(judges, world, models) if not each.is_checker]
    if not doubted:
        return []
    simulated = any(model.simulated for model in models.in_use)
    stored = [each for each in _stored(runs_dir) if simulated or not each.simulated]
    return [line for subject in doubted for line in _about(subject, stored, world)]


def _stored(runs_dir: Path) -> Iterator[Calibration]:
    """Newest first."""
    found = []
    for folder in stored_runs(runs_dir):
        with suppress(BadInput, ValidationError):  # a damaged run shows nothing
            # Only a calibration stores this section, and other runs need not be read.
            if "calibrate" in folder.manifest.config and (
                each := folder.history().read(Calibration)
            ):
                found.append((folder.manifest.created, each))
    return (each for _, each in sorted(found, key=lambda pair: pair[0], reverse=True))


def _about(subject: Subject, stored: list[Calibration], world: World) -> Iterator[str]:
    label = subject.label
    own = [
        each for each in stored if label in each.judges and each.judges[label].mark == subject.mark
    ]
    for against in ("checker", "labels"):
        if found := [each for each in own if each.against == against]:
            best = max(found, key=lambda each: _weight(each.judges[label]))
            if best.judges[label].finding != "above_chance":
                yield f"The judge {label} {describe_finding(best, best.judges[label])}"
        elif against == "checker" and world.checker:
            yield (
                f"The judge {label} is uncalibrated against the world's checker, so a higher score "
                "may not mean a better agent. Measure it, with the same options and grader: "
                f"python -m evalkit task=calibrate world={world.name} judge={subject.name}"
            )


def _weight(agreement: Agreement) -> tuple[bool, int]:
    return agreement.finding != "unknown", agreement.cases
