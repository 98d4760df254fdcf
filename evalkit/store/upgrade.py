"""What earlier releases stored, in today's terms. Only the caches look for old keys themselves.

`Manifest.case_format` says how a run read a table. In 1, only its main columns were read. In 2,
the other columns were read too, but hashed apart. In 3, a case is the same in any kind of file.
Stored files hold the hashes that are made here, so none of them can change.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import zip_longest
from statistics import fmean
from typing import Any, Protocol, get_args

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.alignment import CallRule, Kind, agents_calls, align, passes
from evalkit.core.case import Case, Match, drop_recorded, dump_content, fingerprint, hash_as_typed
from evalkit.core.verdict import Attempt, Verdict

_FIRST_DEFAULT_MODEL = "gemini-2.5-flash"
_BEYOND_MAIN_COLUMNS = {"tags", "critical", "assertions", "facts", "tools", "confirm", "forbidden"}


class _Manifest(Protocol):
    case_format: int
    identity: dict[str, str]
    config: dict[str, Any]


class _Exam(Protocol):
    id: str
    name: str
    instructions: dict[str, str]
    fingerprint: str


def upgrade_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    if "case_format" in stored or not isinstance(config := stored.get("config"), dict):
        return stored
    return stored | {
        "case_format": 2 if stored.get("extra_columns") else 1,
        "config": {"default_model": _FIRST_DEFAULT_MODEL} | config,
    }


# Resuming


def check_loop_resumes(run: _Manifest) -> None:
    if "prune_budget" not in run.config["loop"]:
        raise BadInput(
            "An earlier release of evalkit began this loop. It made other requests, "
            "so the loop cannot be replayed. Start a new one."
        )


def identify_cases(splits: Sequence[Sequence[Case]], run: _Manifest | None) -> dict[str, object]:
    """The cases' part of a run's identity, in the format of the run that is resumed."""
    if run is None or run.case_format > 2:
        return {"cases": _each(fingerprint, splits)}
    # Any of the splits may have come from a table.
    readings = [_identify_rows(splits, tables) for tables in range(2 ** len(splits))]
    return max(readings, key=lambda each: [run.identity.get(k) == digest(each[k]) for k in each])


def find_exam(
    run: _Manifest,
    begun: Collection[str],
    name: str,
    texts: Mapping[str, str],
    cases: Sequence[Case],
) -> str | None:
    """Which of the `begun` ids the run gave this exam, if the cases are a table's rows."""
    if run.case_format > 2:
        return None
    found = digest([name, texts, fingerprint(map(_keep_main_columns, cases))])
    return found if found in begun else None


def read_case(run: _Manifest, exam: _Exam, case: Case) -> Case:
    """The case as the exam began to read it, so that all of its attempts are of like cases."""
    if run.case_format == 1 and exam.id != digest([exam.name, exam.instructions, exam.fingerprint]):
        return _keep_main_columns(case)
    return case


def _identify_rows(splits: Sequence[Sequence[Case]], tables: int) -> dict[str, object]:
    """`tables` has a bit for each split, which is set if its cases are a table's rows."""
    main, rows = [], []
    for n, cases in enumerate(splits):
        is_table = tables >> n & 1
        main.append([_keep_main_columns(case) for case in cases] if is_table else cases)
        rows.append([case for case in cases if is_table and case != _keep_main_columns(case)])
    return {"cases": _each(fingerprint, main), "extra columns": _each(_hash_other_columns, rows)}


def _hash_other_columns(rows: Sequence[Case]) -> str:
    return digest(sorted(digest(dump_content(row, {"id", *_BEYOND_MAIN_COLUMNS})) for row in rows))


def _each(mark: Callable[[Sequence[Case]], str], splits: Sequence[Sequence[Case]]) -> object:
    marks = list(map(mark, splits))
    return marks if len(marks) > 1 else marks[0]


# Finding a case again


def list_readings(run: _Manifest, case: Case) -> list[Case]:
    """Each form in which the run could hold the case. Format 1 did not record its file's kind."""
    if run.case_format > 1:
        return [case]
    plain = drop_recorded(case)
    return [case, plain, _keep_main_columns(plain)]


def list_case_hashes(case: Case) -> list[str]:
    """What stood for the case in a gate's record of its look, and in the key of a tool's result."""
    return [hash_as_typed(case), hash_as_typed(_keep_main_columns(case))]


def _keep_main_columns(case: Case) -> Case:
    """The case as formats 1 and 2 hashed it, if it was a table's row."""
    return Case(**{name: value for name, value in case if name not in _BEYOND_MAIN_COLUMNS})


# Verdicts of format 1, which do not say by which rule they lined up tool calls

_ROW_OPENINGS = tuple(f"{kind.capitalize()}: " for kind in get_args(Kind))
_TURN_NUMBER = re.compile(r" \(turn \d+\)$")
_CALLED_FORBIDDEN = re.compile(r"Forbidden: ([^(]+)\(|Differs: ([^(]+)\(.* a forbidden call")


def recover_call_rule(attempt: Attempt, likely: CallRule, *, stated: bool) -> CallRule:
    """The rule that gives the judge's very reasons and score. One of ADK's, unless `stated`."""
    adk_rules = (
        CallRule(match=match, args=args, python_equality=True)
        for args in ("exact", "ignore")
        for match in get_args(Match)
    )
    for verdict in attempt.every_verdict.values():
        if verdict.reasons and verdict.reasons[0].startswith(_ROW_OPENINGS):
            # The world may be gone, but the judge's word on what was forbidden stands.
            named = [m[1] or m[2] for m in map(_CALLED_FORBIDDEN.match, verdict.reasons) if m]
            rules = [
                each.model_copy(update={"forbidden": each.forbidden + named})
                for each in (likely, *(() if stated else adk_rules))
            ]
            return next((each for each in rules if _gives(each, attempt, verdict)), rules[0])
    return likely


def _gives(rule: CallRule, attempt: Attempt, verdict: Verdict) -> bool:
    expected = [turn.calls for turn in attempt.case.turns]
    made = map(agents_calls, attempt.transcript.turns)
    turns = [(calls, align(calls, each or [], rule)) for calls, each in zip_longest(expected, made)]
    rows = [row for _, aligned in turns for row in aligned]
    passed = [passes(aligned) for calls, aligned in turns if calls is not None]
    score = 0 if any(row.forbidden for row in rows) else fmean(passed or [1])
    if verdict.score is None or abs(score - verdict.score) > 1e-9:
        return False
    return sorted(map(str, rows)) == sorted(_TURN_NUMBER.sub("", why) for why in verdict.reasons)
