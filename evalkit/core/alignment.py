"""Lining up the tool calls that were made with those that were expected."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from evalkit._util.adk_private import FRAMEWORK_CALLS
from evalkit._util.redaction import dumps
from evalkit.core.case import Case, ExpectedCall, Match
from evalkit.core.transcript import Exchange, ToolCall, Transcript

ArgRule = Literal["subset", "exact", "ignore"]
Kind = Literal["matched", "missing", "surplus", "forbidden", "differs", "out of order", "ignored"]
Equal = Callable[[Any, Any], bool]

_Pairs = dict[int, int]
"""For an actual call's index, the index of the expected call that it answers."""

_LONGEST_VALUE = 120


@dataclass(frozen=True)
class AlignedCall:
    """One line of an alignment. A missing call has no `actual`, an extra one no `expected`."""

    kind: Kind
    expected: ExpectedCall | None
    actual: ToolCall | None
    fails: bool
    forbidden: bool = False
    """Also true where a forbidden tool was expected, but with other arguments."""
    differences: tuple[str, ...] = ()

    def __str__(self) -> str:
        call = self.actual or self.expected
        assert call is not None
        text = f"{self.kind.capitalize()}: {signature(call)}"
        if self.differences:
            text += f" where {'; '.join(self.differences)}"
            text += ", which makes it a forbidden call" if self.forbidden else ""
        return text


def same(expected: Any, actual: Any) -> bool:
    """Equality of JSON values: 650 is 650.0, but `true` is not 1."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return expected.keys() == actual.keys() and all(
            same(value, actual[key]) for key, value in expected.items()
        )
    if isinstance(expected, list | tuple) and isinstance(actual, list | tuple):
        return len(expected) == len(actual) and all(map(same, expected, actual))
    return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


class CallRule(BaseModel):
    """How calls are lined up. It is data, so that a report can do so as the judge did."""

    match: Match = "IN_ORDER"
    args: ArgRule = "subset"
    tool_args: dict[str, ArgRule] = {}
    forbidden: list[str] = []
    nested: bool = False
    python_equality: bool = False
    """As in ADK, where `true` is 1."""
    only: list[str] | None = None
    """The tools whose calls are compared. A call to another fails only if it is forbidden."""

    def compares(self, call: ExpectedCall | ToolCall) -> bool:
        return self.only is None or call.name in self.only


def align(
    expected: Sequence[ExpectedCall] | None, actual: Sequence[ToolCall], rule: CallRule
) -> list[AlignedCall]:
    """One turn's rows, in the order of the actual calls.

    With `expected=None` only a forbidden call can fail. Unless `nested` is set, calls made inside
    an `AgentTool` answer no expected call, and have a row only when forbidden.
    """
    wanted, match, nested, forbidden = expected or [], rule.match, rule.nested, rule.forbidden
    equal = operator.eq if rule.python_equality else same
    made = [call for call in actual if nested or not call.nested or call.name in forbidden]

    def alike(i: int, j: int) -> bool:
        return wanted[i].name == made[j].name and (nested or not made[j].nested)

    def gaps(i: int, j: int) -> tuple[str, ...]:
        args = rule.tool_args.get(made[j].name, rule.args)
        if wanted[i].any_args and not rule.python_equality:  # ADK knows no such call
            return ()
        return differences(wanted[i].args, made[j].args, args, equal)

    # A call that met a transient fault did nothing. ADK knows of no such fault.
    everyone = [j for j, call in enumerate(made) if rule.python_equality or not call.transient]
    fits = [[j for j in everyone if alike(i, j) and not gaps(i, j)] for i in range(len(wanted))]
    # Starting from the longest ordered pairing, a trajectory that is in order stays so.
    compared = [options if rule.compares(wanted[i]) else [] for i, options in enumerate(fits)]
    # The others are paired too, since an expected call to a forbidden tool is not forbidden.
    pairs = _most_pairs(fits, _most_in_order(compared, len(made)))
    kept = [[j for j in options if pairs.get(j) == i] for i, options in enumerate(compared)]
    in_order = pairs if match == "ANY_ORDER" else _most_in_order(kept, len(made))

    near: _Pairs = {}
    missing = []
    for i in sorted(set(range(len(wanted))) - set(pairs.values())):
        if free := [j for j in everyone if alike(i, j) and j not in pairs and j not in near]:
            near[min((len(gaps(i, j)), j) for j in free)[1]] = i
        elif rule.compares(wanted[i]):
            missing.append(i)

    rows = []
    for j, call in enumerate(made):
        banned = call.name in forbidden
        if j in everyone:
            ignored = not rule.compares(call) and (j in pairs or not banned)
        else:
            ignored = not banned or any(alike(i, j) and not gaps(i, j) for i in range(len(wanted)))
        if ignored:
            rows.append(AlignedCall("ignored", None, call, fails=False))
            continue
        while missing and missing[0] < in_order.get(j, near.get(j, -1)):
            rows.append(AlignedCall("missing", wanted[missing.pop(0)], None, fails=True))
        if j in in_order:
            rows.append(AlignedCall("matched", wanted[pairs[j]], call, fails=False))
        elif j in pairs:
            rows.append(AlignedCall("out of order", wanted[pairs[j]], call, fails=True))
        elif j in near:
            i = near[j]
            rows.append(AlignedCall("differs", wanted[i], call, True, banned, gaps(i, j)))
        elif banned:
            rows.append(AlignedCall("forbidden", None, call, fails=True, forbidden=True))
        else:
            fails = match == "EXACT" and expected is not None
            rows.append(AlignedCall("surplus", None, call, fails))
    return rows + [AlignedCall("missing", wanted[i], None, fails=True) for i in missing]


def align_conversation(
    case: Case, transcript: Transcript, rule: CallRule
) -> list[list[AlignedCall]]:
    """The rows for `case.calls`, each under its turn. A missing call goes with the next row."""
    made = [agents_calls(exchange) for exchange in transcript.turns]
    turn_of = {id(call): n for n, calls in enumerate(made) for call in calls}
    turns: list[list[AlignedCall]] = [[] for _ in range(len(made) or 1)]
    turn = len(turns) - 1
    for row in reversed(align(case.calls, [call for calls in made for call in calls], rule)):
        turn = turn_of.get(id(row.actual), turn)
        turns[turn].insert(0, row)
    return turns


def passes(rows: Sequence[AlignedCall]) -> bool:
    return not any(row.fails for row in rows)


def agents_calls(exchange: Exchange) -> list[ToolCall]:
    """Without the calls that ADK makes itself, which it too leaves out of a trajectory."""
    return [call for call in exchange.tool_calls if call.name not in FRAMEWORK_CALLS]


def differences(
    expected: Mapping[str, Any],
    actual: Mapping[str, Any],
    rule: ArgRule = "subset",
    equal: Equal = same,
) -> tuple[str, ...]:
    """A phrase for each key that is not as expected."""
    if rule == "ignore":
        return ()
    found = [
        f"{key} is {_shown(actual[key]) if key in actual else 'absent'}, expected {_shown(value)}"
        for key, value in expected.items()
        if key not in actual or not equal(value, actual[key])
    ]
    if rule == "exact":
        found += [f"{key} is not expected" for key in actual if key not in expected]
    return tuple(found)


def signature(call: ExpectedCall | ToolCall) -> str:
    """A call as it would be written: `name(key=value)`."""
    return f"{call.name}({', '.join(f'{k}={_shown(v)}' for k, v in call.args.items())})"


def _shown(value: object) -> str:
    text = dumps(value, default=str)  # masked first, since a secret that is cut would not be found
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _most_in_order(fits: Sequence[Sequence[int]], width: int) -> _Pairs:
    """The longest common subsequence, where `fits[i]` lists the calls that could answer `i`."""
    longest = [[0] * (width + 1) for _ in range(len(fits) + 1)]
    for i in reversed(range(len(fits))):
        options = set(fits[i])
        for j in reversed(range(width)):
            paired = longest[i + 1][j + 1] + (j in options)
            longest[i][j] = max(paired, longest[i + 1][j], longest[i][j + 1])
    pairs = {}
    i = j = 0
    while longest[i][j]:
        if j in fits[i]:
            pairs[j] = i
            i, j = i + 1, j + 1
        elif longest[i + 1][j] == longest[i][j]:
            i += 1
        else:
            j += 1
    return pairs


def _most_pairs(fits: Sequence[Sequence[int]], start: _Pairs) -> _Pairs:
    """Grows a pairing to a maximum one-to-one matching, by augmenting paths (Kuhn)."""
    pairs = dict(start)

    def place(i: int, tried: set[int]) -> bool:
        # All are marked at once, so that a run of identical calls is not searched in depth.
        options = sorted((j for j in fits[i] if j not in tried), key=pairs.__contains__)
        tried.update(options)
        for j in options:
            if j not in pairs or place(pairs[j], tried):
                pairs[j] = i
                return True
        return False

    for i in sorted(set(range(len(fits))) - set(start.values())):
        place(i, set())
    return pairs
