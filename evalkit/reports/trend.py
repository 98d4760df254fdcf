"""The earlier runs that a run can be set beside, and the cases that flip among them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import NamedTuple

from pydantic import ValidationError

from evalkit._util.errors import BadInput, Halt
from evalkit.store.folder import MANIFEST, RunFolder
from evalkit.store.records import Manifest
from evalkit.store.result import RunResult, measure_results

MOST_RUNS = 20
MOST_SEARCHED = 200
"""Of the latest folders, and as many again of those that are named as this run's is."""
MOST_OPENED = 60
REREAD_BUDGET = 10_000_000
"""In bytes of `results.jsonl`, over the earlier runs that have no summary yet."""

_FOLDER_NAME = re.compile(r"(\d{8}-\d{6})(-.*-)\w+")


class Flipping(NamedTuple):
    case: str
    outcomes: list[tuple[int, int] | None]
    """Its passes and failures in each run. `None` where it had other content or judges, or none."""
    flips: int


def find_trend(folder: RunFolder, own: RunResult) -> list[RunResult]:
    """Oldest first, ending with this run. Later runs stay out, so a rebuilt page is the same."""
    related = (each for each in _list_earlier(folder) if _may_belong(each, folder, own))
    results = _read_results(islice(related, MOST_OPENED))
    named = bool(folder.manifest.config.get("name"))
    found = islice((each for each in results if _belongs(each, own, named=named)), MOST_RUNS - 1)
    return [*sorted(found, key=lambda each: each.created), own]


def list_flipping(runs: Sequence[RunResult]) -> list[Flipping]:
    """Among the last run's own cases, and no others. Those that flip most often come first."""
    own = runs[-1]
    tables = [{} if "judges" in own.list_changes(run) else run.outcomes for run in runs]
    found = []
    for case, (content, _, _) in own.outcomes.items():
        rows = (table.get(case) for table in tables)
        outcomes = [row[1:] if row and row[0] == content else None for row in rows]
        passes = [not failed for _, failed in filter(None, outcomes)]
        if flips := sum(one != other for one, other in pairwise(passes)):
            found.append(Flipping(case, outcomes, flips))
    return sorted(found, key=lambda each: (-each.flips, not own.outcomes[each.case][2]))


def _list_earlier(folder: RunFolder) -> Iterator[RunFolder]:
    """Latest first. A folder's name holds its time and the run's name, so few need be opened."""
    home = folder.path.parent
    names = sorted((each.name for each in home.iterdir()), reverse=True)
    alike = []
    if own := _FOLDER_NAME.fullmatch(folder.path.name):
        names = [name for name in names if not (_FOLDER_NAME.match(name) and name[:15] > own[1])]
        alike = [name for name in names[MOST_SEARCHED:] if name[15:-6] == own[2]]
    return (RunFolder(home / name) for name in names[:MOST_SEARCHED] + alike[:MOST_SEARCHED])


def _may_belong(other: RunFolder, folder: RunFolder, own: RunResult) -> bool:
    """As far as its manifest tells."""
    ours = folder.manifest
    try:
        # Not `other.manifest`, whose care for a file that someone edited takes ten times as long.
        theirs = Manifest.model_validate_json((other.path / MANIFEST).read_bytes())
    except (OSError, ValidationError):
        return False  # it is no run folder, or a damaged one
    if theirs.created >= ours.created or theirs.simulated != ours.simulated:
        return False
    if ours.sweep and theirs.sweep == ours.sweep:
        return False  # the jobs of one sweep are alternatives, with no order in time
    # A loop's identity is of all three splits, so it does not tell whose test cases are the same.
    gated = own.split == "test" and (other.has_consulted_test() or folder.has_consulted_test())
    alike = _share(theirs, ours, "judges") and (gated or _share(theirs, ours, "cases"))
    return alike or theirs.name == ours.name


def _share(one: Manifest, other: Manifest, what: str) -> bool:
    return what in one.identity and one.identity[what] == other.identity.get(what)


def _read_results(folders: Iterator[RunFolder]) -> Iterator[RunResult]:
    budget = REREAD_BUDGET
    for folder in folders:
        result = RunResult.read(folder)
        if not result and (size := measure_results(folder)) <= budget:
            budget -= size
            with suppress(BadInput, OSError, Halt):  # another run's folder must not cost this page
                history = folder.history()
                if history.main and history.end:
                    result = RunResult.of(folder, history, history.main)
                    result.write(folder)
        if result:
            yield result


def _belongs(other: RunResult, own: RunResult, *, named: bool) -> bool:
    if not other.is_whole:
        return False
    if other.setup["cases"] == own.setup["cases"]:
        return True
    if other.name != own.name:
        return False
    if "test" in (other.split, own.split):  # sealed cases show only where the run itself has them
        return other.split == own.split and _overlap(other, own)
    # A name that nobody chose, such as "evalset criteria", is borne by unrelated exams.
    return named or _overlap(other, own)


def _overlap(one: RunResult, other: RunResult) -> bool:
    ones, others = ({content for content, _, _ in run.outcomes.values()} for run in (one, other))
    return 2 * len(ones & others) > max(len(ones), len(others))
