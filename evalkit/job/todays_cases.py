"""Sets a stored run's cases beside the world's, so that it is judged by today's expectations."""

import os.path
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted, listed
from evalkit._util.redaction import redact_model
from evalkit.config.settings import Settings
from evalkit.core.case import Case, Split, fingerprint
from evalkit.evalsets import splits
from evalkit.parts.world import World
from evalkit.store import upgrade
from evalkit.store.records import Exam, Manifest

_MOST_NAMED = 10
_AS_STORED = "judged by the stored expectations"


@dataclass(frozen=True)
class TodaysCases:
    by_stored_id: dict[str, Case] = field(default_factory=dict)
    """Those that ask the same as a stored case."""
    notes: Sequence[str] = ()
    """How they differ from the stored ones, in words for the user."""
    mark: str = ""
    """Of all the world's cases, which a resume must find unchanged."""


def is_of_harvest(run: Manifest) -> bool:
    """Whether its conversations came from production, directly or through another run."""
    return bool(run.config.get("source")) and not (run.agent or run.agent_version)


def read_todays_cases(
    settings: Settings, world: World, run: Manifest, exam: Exam, stored: Sequence[Case]
) -> TodaysCases:
    """`exam` is the run's whole main exam, and `stored` are those of its cases to judge."""
    named = any(key.startswith("world.") for key in settings.given)
    if is_of_harvest(run) and not named:
        return TodaysCases()
    split = cast(Split | None, exam.split) if world.declares_splits else None
    try:
        cases = splits.cases_of(world, split)
    except BadInput as problem:
        if _has_its_files(settings) or _names_other_files(settings, run):
            raise
        return TodaysCases(notes=[f"The answers are {_AS_STORED}. {problem}"])
    cases = list(map(redact_model, cases))
    pairs = _pair(run, stored, cases)
    known = {*exam.cases, *exam.skipped, *(each.id for each in pairs.values())}
    was_chosen = any(run.config.get(key) for key in ("cases", "tags", "only", "skip_sealed"))
    is_whole = not was_chosen and split == exam.split and len(stored) == len(exam.cases)
    new = [each.id for each in cases if each.id not in known] if is_whole else []
    return TodaysCases(
        {name: each.model_copy(update={"id": name}) for name, each in pairs.items()},
        list(_describe(stored, pairs, {each.id for each in cases}, new)),
        fingerprint(cases),
    )


def _pair(run: Manifest, stored: Sequence[Case], cases: Sequence[Case]) -> dict[str, Case]:
    """By id, or else by the question alone, since a table's rows may be numbered anew."""
    asking: dict[str, dict[str, Case]] = {}
    for case in cases:
        for reading in upgrade.list_readings(run, case):
            asking.setdefault(reading.question, {})[case.id] = case
    pairs = {}
    for old in stored:
        alike = {n: c for n, c in asking.get(old.question, {}).items() if _is_as_probed(c, old)}
        if old.id in alike:
            pairs[old.id] = alike[old.id]
        elif len(alike) == 1:
            [pairs[old.id]] = alike.values()
    return pairs


def _is_as_probed(case: Case, old: Case) -> bool:
    """A probe shares its question with the original, and with that one's other probes."""
    return case.probe == old.probe and (not case.probe or case.words == old.words)


def _describe(
    stored: Sequence[Case], pairs: dict[str, Case], ids: set[str], new: list[str]
) -> Iterator[str]:
    changed = [
        old.id
        for old in stored
        if (now := pairs.get(old.id))
        and (now.grading_key, now.critical) != (old.grading_key, old.critical)
    ]
    unpaired = [old.id for old in stored if old.id not in pairs]
    for what, names in {
        "Judged by today's expectations, which have changed": changed,
        f"Asking something else now, so {_AS_STORED}": [n for n in unpaired if n in ids],
        f"Not among today's cases, so {_AS_STORED}": [n for n in unpaired if n not in ids],
        "Not judged, since that run has no answer to them": new,
    }.items():
        if names:
            yield f"{what}: {counted(len(names), 'case')} ({listed(names, _MOST_NAMED)})."


def _list_files(options: dict[str, object]) -> set[str]:
    return {each for each in options.values() if isinstance(each, str) and Path(each).is_absolute()}


def _has_its_files(settings: Settings) -> bool:
    """A file that is there but cannot be read may hold expectations that an answer fails."""
    files = _list_files(settings.world.options.model_dump(mode="json"))
    # Ids may follow a file's name, as in `cases.csv:a,b`.
    forms = ((each, each.rpartition(":")[0]) for each in files)
    return bool(files) and all(any(map(os.path.exists, each)) for each in forms)


def _names_other_files(settings: Settings, run: Manifest) -> bool:
    files = _list_files(settings.world.options.model_dump(mode="json"))
    return not files <= _list_files(run.config["world"])
