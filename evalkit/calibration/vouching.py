"""Which judges a stored calibration vouches for."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from evalkit.calibration.record import TOPIC, Agreement, Calibration
from evalkit.case import digest
from evalkit.errors import BadInput
from evalkit.files import read_text
from evalkit.locate import stored_runs

if TYPE_CHECKING:
    from evalkit.judge import Judge
    from evalkit.setup import Setup


@dataclass(frozen=True)
class Subject:
    """A judge, as far as it matters to a calibration."""

    name: str
    label: str
    mark: str
    asks_a_model: bool
    is_checker: bool


def cautions(setup: Setup) -> list[str]:
    """What to know of the deciding judges before optimising against them."""
    doubted = [each for each in subjects(setup) if not each.is_checker]
    if not doubted:
        return []
    simulated = any(model.simulated for model in setup.models.in_use)
    stored = [each for each in _stored(setup.settings.runs_dir) if simulated or not each.simulated]
    return [line for subject in doubted for line in _about(subject, stored, setup)]


def subjects(setup: Setup) -> list[Subject]:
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


def _stored(runs_dir: Path) -> Iterator[Calibration]:
    """Newest first."""
    found = []
    for folder in stored_runs(runs_dir):
        with suppress(BadInput, ValidationError):  # a damaged run vouches for nothing
            if folder.manifest.task == "calibrate":
                section = folder.history().sections.get(TOPIC)
                found.append((folder.manifest.created, Calibration.model_validate(section)))
    return (each for _, each in sorted(found, key=lambda pair: pair[0], reverse=True))


def _about(subject: Subject, stored: list[Calibration], setup: Setup) -> Iterator[str]:
    label = subject.label
    own = [
        each for each in stored if label in each.judges and each.judges[label].mark == subject.mark
    ]
    for against in ("checker", "labels"):
        if found := [each for each in own if each.against == against]:
            best = max(found, key=lambda each: _weight(each.judges[label]))
            if best.judges[label].finding != "above_chance":
                yield f"The judge {label} {verdict_on(best, best.judges[label])}"
        elif against == "checker" and setup.world.checker:
            yield (
                f"The judge {label} is uncalibrated against the world's checker, so a higher score "
                "may not mean a better agent. Measure it, with the same options and grader: "
                f"python -m evalkit task=calibrate world={setup.world.name} judge={subject.name}"
            )


def _weight(agreement: Agreement) -> tuple[bool, int]:
    return agreement.finding != "unknown", agreement.cases


def verdict_on(calibration: Calibration, agreement: Agreement) -> str:
    """The finding in words, to follow the judge's name."""
    truth = calibration.truth
    cases = f"{agreement.cases} case{'' if agreement.cases == 1 else 's'}"
    cases += ", simulated" if calibration.simulated else ""
    if agreement.kappa is None or agreement.interval is None or agreement.finding == "unknown":
        kappa = "is undefined" if agreement.kappa is None else "is 0 whatever the judge does"
        return (
            f"could not be measured against {truth} ({cases}): without both right and wrong "
            f"answers, kappa {kappa}. Calibrate it on a run that has both."
        )
    low, high = agreement.interval
    figures = f"kappa {agreement.kappa:.2f}, 95% interval {low:.2f} to {high:.2f}, {cases}"
    if agreement.finding == "chance":
        return f"agrees with {truth} no better than chance ({figures})."
    if agreement.finding == "unproven":
        return (
            f"may agree with {truth} no better than chance ({figures}). Calibrate it on more cases."
        )
    return f"agrees with {truth} better than chance ({figures})."
