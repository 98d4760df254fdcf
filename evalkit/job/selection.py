"""Builds the world and chooses an exam's cases, which `tags=` and `only=failed` narrow."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput, unknown
from evalkit._util.phrases import counted, listed
from evalkit._util.redaction import redact
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.evalsets import splits
from evalkit.evalsets.pinning import recall_splits
from evalkit.parts.world import World
from evalkit.reports.console import shortest
from evalkit.stats.tags import list_tags
from evalkit.store import upgrade
from evalkit.store.earlier import EarlierRun
from evalkit.store.records import Selection

_MOST_NAMED = 10


def build_world(settings: Settings) -> World:
    """The one that the config names, for a task that may read its splits."""
    world = settings.world.part(settings.world.options)
    world.recall_splits = partial(recall_splits, settings.runs_dir)
    return world


def select(settings: Settings, world: World) -> tuple[list[Case], Selection | None]:
    """The cases of a plain exam, and what to record if they are a selection."""
    if settings.tags is None and not settings.only:
        return _select_named(settings, world), None
    check_unsealed(settings.split)
    cases = _select_named(settings, world)
    whole = splits.cases_of(world, settings.split)
    if settings.only:
        cases = _keep_failed(cases, settings)
    cases = keep_tagged(cases, settings.tags, whole)
    failed_in = Path(settings.run).name if settings.only and settings.run else None
    return cases, Selection(
        cases=len(cases), of=len(whole), tags=settings.tags, failed_in=failed_in
    )


def check_unsealed(split: str | None) -> None:
    """To run chosen test cases until they pass is to train on them."""
    if split == "test":
        raise BadInput(
            "The test split is sealed, so tags= and only=failed cannot pick from it. "
            "Choose from an exam of val or train."
        )


def check_comparable(one: EarlierRun, other: EarlierRun) -> None:
    """Cases that were chosen for failing can only stay or rise, even if nothing was changed."""
    for rerun, first in ((one, other), (other, one)):
        selection = rerun.history.read(Selection)
        if selection and selection.failed_in == first.folder.path.name:
            raise BadInput(
                f"{rerun.folder.path.name} has only the cases that failed in the other run, so "
                "luck alone would look like a change. Compare two runs of the whole exam."
            )


def keep_tagged(cases: list[Case], tags: list[str] | None, whole: Sequence[Case]) -> list[Case]:
    """Those with any of the tags, which must be known to the `whole` exam."""
    if tags is None:
        return cases
    if not tags:
        raise BadInput("tags is an empty list. Name a tag, or leave it out to run every case.")
    if not (known := list_tags(whole)):
        raise BadInput(
            "None of these cases has a tag. Drop tags=, or give them some: in a table's `tags` "
            'column, or as "evalkit": {"tags": [...]} in an evalset.'
        )
    for tag in tags:
        if tag.casefold() not in known:
            raise unknown("tag", tag, known.values())
    wanted = {tag.casefold() for tag in tags}
    if kept := [case for case in cases if wanted & {tag.casefold() for tag in case.tags}]:
        return kept
    raise BadInput(f"None of the chosen cases is tagged {' or '.join(tags)}. Set tags=null.")


def identify_cases(settings: Settings, *splits: Sequence[Case]) -> dict[str, object]:
    """The cases' part of the `identity` that `launch` takes."""
    return upgrade.identify_cases(splits, settings.resumed.manifest if settings.resumed else None)


def _select_named(settings: Settings, world: World) -> list[Case]:
    cases = splits.select(world, settings.split, settings.cases)
    sealed = splits.find_sealed(world) if settings.skip_sealed else set()
    if named := sealed.intersection(settings.cases or ()):
        raise BadInput(f"The case {min(named)!r} is sealed. Set skip_sealed=false to run it.")
    if kept := [case for case in cases if case.id not in sealed]:
        return kept
    raise BadInput("All of these cases are sealed. Set skip_sealed=false to run them.")


def _keep_failed(cases: list[Case], settings: Settings) -> list[Case]:
    # A resume keeps its own cases: the earlier run may have been finished or deleted since.
    if settings.resumed and (exam := settings.resumed.history().main):
        return _keep_named(cases, {*exam.cases, *exam.skipped})
    earlier = EarlierRun.open(settings.run, settings.runs_dir, "run", settings.task.name)
    check_unsealed(earlier.exam.split)
    failed = {each.case.id for each in earlier.attempts if each.status == "failed"}
    left_out = _describe_unanswered(earlier)
    if not failed:
        raise BadInput(f"No case failed in that run, so none can run again. {left_out}".strip())
    if not (kept := _keep_named(cases, failed)):
        raise BadInput(
            f"This exam has none of the cases that failed: {listed(sorted(failed), _MOST_NAMED)}. "
            "Check the world, split= and cases=."
        )
    if gone := sorted(failed - {redact(case.id) for case in kept}):
        terminal.warn(f"Failed in that run, but not in this exam: {listed(gone, _MOST_NAMED)}.")
    if left_out:
        terminal.warn(left_out)
    return kept


def _keep_named(cases: list[Case], stored_ids: set[str]) -> list[Case]:
    return [case for case in cases if {case.id, redact(case.id)} & stored_ids]


def _describe_unanswered(earlier: EarlierRun) -> str:
    exam = earlier.exam
    settled = sum(each.status != "error" for each in earlier.attempts)
    if not (unanswered := len(exam.cases) * exam.repeats - settled):
        return ""
    return (
        f"That run has no verdict on {counted(unanswered, 'attempt')}, which is no failure. "
        f"To finish it: python -m evalkit resume={shlex.quote(str(shortest(earlier.folder.path)))}"
    )
