"""A comparison in words, for the terminal and for Markdown alike."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import PurePath

from evalkit._util import phrases
from evalkit.gate import finding
from evalkit.gate import wording as gate_wording
from evalkit.gate.record import Decision
from evalkit.gate.rule import sum_up
from evalkit.reports.flips import JudgeFlips, with_overall
from evalkit.reports.scoreboard import describe_cost
from evalkit.stats.paired import MetricChange
from evalkit.store.agent_version import UNVERSIONED
from evalkit.tasks.compare.record import Comparison

Quote = Callable[[str], str]
"""Makes text from a user or a model safe where it is to be shown."""

MOST_LISTED = 20
MOST_CHARACTERS = 300

FIGURES = ["measure", "cases", "baseline", "run", "change", "90% interval", "p", "adjusted p", ""]
IN_MLFLOW = "Choose Details there to see the cases side by side."


def state(comparison: Comparison, subject: str) -> finding.Headline:
    """What the gate would say of these figures."""
    rows, sides = comparison.rows, (comparison.baseline, comparison.run)
    found = Decision(
        decision="reject" if comparison.regression else "hold",
        reasons=[],
        pass_rate=rows[0].change,
        judges={row.judge: sum_up(row.judge, rows, comparison.audit) for row in rows if row.judge},
        errors=sum(side.errors + side.unfinished for side in sides),
        margin=comparison.margin,
        broken_critical=comparison.broken_critical,
        new_crashes=comparison.new_crashes,
    )
    risen = any(row.guarded and row.change.difference > 0 for row in rows)
    if _is_enough(comparison) and not (comparison.regression or found.errors or risen):
        found.decision = "ship"
    return finding.state(found, subject)


def _is_enough(comparison: Comparison) -> bool:
    better = comparison.rows[0].significant == "better"
    return bool(comparison.no_worse) if comparison.margin else better


def list_reasons(comparison: Comparison, quote: Quote) -> list[str]:
    """The grounds for the headline."""
    overall, margin = comparison.rows[0], comparison.margin
    if overall.is_regression(margin or 0):
        rate = gate_wording.pass_rate_worse(overall.change)
    else:
        rate = gate_wording.pass_rate(overall.change, margin, enough=_is_enough(comparison))
    return [*_worse_judges(comparison, quote), *_breakage(comparison, quote), rate]


def _worse_judges(comparison: Comparison, quote: Quote) -> Iterator[str]:
    """The judges' own figures that make it a regression, unless the pass rate has told of it."""
    overall, *rows = comparison.rows
    margin = comparison.margin or 0
    worse = [row for row in rows if row.is_regression(0 if row.kind == "count" else margin)]
    by_pass_rate = {row.judge for row in worse if row.kind == "pass_rate"}
    for row in (each for each in rows if each.is_new_harm and each not in worse):
        named = row.model_copy(update={"judge": quote(str(row.judge)), "name": quote(row.name)})
        yield gate_wording.count_rose(named, 0)
    for row in worse:
        audit = row.judge in comparison.audit
        quoted = row.model_copy(update={"judge": quote(str(row.judge))})
        if row.kind == "count":
            yield gate_wording.count_worse(quoted.model_copy(update={"name": quote(row.name)}))
        elif (audit or not overall.is_regression(margin)) and (
            row.kind == "pass_rate" or row.judge not in by_pass_rate
        ):
            yield gate_wording.judge_worse(quoted, audit=audit)


def list_judge_flips(comparison: Comparison) -> list[JudgeFlips]:
    overall, *rows = (row for row in comparison.rows if row.kind == "pass_rate")
    judges = [JudgeFlips(row.judge, row.judge in comparison.audit, row.change) for row in rows]
    return with_overall(overall.change, judges)


def _breakage(comparison: Comparison, quote: Quote) -> Iterator[str]:
    return gate_wording.breakage(
        comparison.broken_critical, comparison.new_crashes, lambda text: quote(clipped(text))
    )


def caveats(comparison: Comparison, quote: Quote) -> Iterator[str]:
    sides = {"baseline": comparison.baseline, "run": comparison.run}
    simulated = [name for name, side in sides.items() if side.simulated]
    if len(simulated) == 2:
        yield "Both runs are simulated, and say nothing about a real model."
    elif simulated:
        yield f"Only the {simulated[0]} is simulated, so the difference says nothing of the agent."
    unpaired = comparison.unpaired
    for names, how in (
        (unpaired.only_in_baseline, "only in the baseline"),
        (unpaired.only_in_run, "only in the run"),
        (unpaired.changed, "with the same id but other content"),
    ):
        if names:
            yield f"The exams had different cases. Left out, {how}: {listed(names, quote)}."
    for name, side in sides.items():
        if side.errors:
            yield f"In the {name}, {side.errors} of the attempts had an error, which is no failure."
        if side.unfinished:
            yield f"In the {name}, {side.unfinished} of the attempts were not finished."
    if unpaired.ungraded:
        yield f"Left out, as one side did not grade them: {listed(unpaired.ungraded, quote)}."
    if folded := comparison.rows[0].change.folded:
        yield phrases.copies(folded)
    if not comparison.same_judges:
        yield "The judges or their options differ, so a difference may be theirs, not the agent's."
    if comparison.judge_changes:
        yield f"Changed in the judges: {listed(comparison.judge_changes, quote)}."
    if comparison.agent_changes is None:
        yield f"{UNVERSIONED}."
    elif comparison.agent_changes:
        yield f"Changed in the agent: {listed(comparison.agent_changes, quote)}."


def figures(comparison: Comparison, quote: Quote) -> list[list[str]]:
    overall, *rows = comparison.rows
    deciding = [
        row for row in rows if row.kind == "pass_rate" and row.judge not in comparison.audit
    ]
    repeats = deciding if [row.change for row in deciding] == [overall.change] else []
    return [_figure(row, comparison.margin, quote) for row in comparison.rows if row not in repeats]


def name_sides(comparison: Comparison) -> tuple[str, str]:
    """The baseline and the run, by their folders if they share a name."""
    old, new = comparison.baseline, comparison.run
    if old.name != new.name:
        return old.name, new.name
    return PurePath(old.run_dir).name, PurePath(new.run_dir).name


def describe_audit(comparison: Comparison, quote: Quote) -> Iterator[str]:
    """What it found, which the lists of fixed and broken cases leave out."""
    for judge, audit, change in list_judge_flips(comparison):
        if judge and audit:
            broken = f": {listed(change.fell, quote)}" if change.fell else ""
            counts = f"fixed {len(change.rose):,}, broken {len(change.fell):,}"
            yield f"By {quote(judge)} (audit): {counts}{broken}"


def _figure(row: MetricChange, margin: float | None, quote: Quote) -> list[str]:
    change = row.change
    name = row.name.replace("_", " ")
    if row.kind == "count":
        name = f"{quote(name)} per attempt{' (may not rise)' if row.guarded else ''}"
    if row.kind == "pass_rate":
        levels = map(phrases.percent, (change.before, change.after))
        moved = [
            f"{phrases.points(change.difference)} points",
            gate_wording.interval(change, margin),
        ]
    else:
        levels = map("{:.2f}".format, (change.before, change.after))
        ends = " to ".join(map(phrases.signed, change.interval))
        moved = [phrases.signed(change.difference), ends]
    return [
        f"{quote(row.judge)}: {name}" if row.judge else name,
        str(change.cases),
        *levels,
        *moved,
        phrases.p_value(min(change.p_higher, change.p_lower), bare=True),
        "" if row.p_adjusted is None else phrases.p_value(row.p_adjusted, bare=True),
        row.significant or "",
    ]


def config(comparison: Comparison, quote: Quote) -> list[list[str]]:
    return [
        [quote(key), *(quote(clipped(_value(each))) for each in values)]
        for key, values in comparison.config.items()
    ]


def _value(value: object) -> str:
    if value is None:
        return "not set"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def cost(comparison: Comparison) -> list[list[str]]:
    sides = comparison.baseline.usage, comparison.run.usage
    rows = [
        ["model calls", *(f"{each.calls:,}" for each in sides)],
        ["replies reused", *(f"{each.reused:,}" for each in sides)],
        ["tokens in", *(f"{each.input_tokens:,}" for each in sides)],
        ["tokens out", *(f"{each.output_tokens:,}" for each in sides)],
        ["cost", *map(describe_cost, sides)],
    ]
    return [row for row in rows if row[1:] != ["0", "0"]]


def listed(names: Sequence[str], quote: Quote) -> str:
    return phrases.listed([quote(clipped(name)) for name in names], MOST_LISTED) or "none"


def clipped(text: str) -> str:
    return text if len(text) <= MOST_CHARACTERS else f"{text[:MOST_CHARACTERS]} ..."
