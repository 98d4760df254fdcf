"""The gate in the terminal: what it will examine, and then its decision."""

from evalkit._util import terminal
from evalkit._util.phrases import p_value, points
from evalkit.gate import finding, wording
from evalkit.gate.record import Decision, JudgeChange, ModelChange
from evalkit.reports import diff, scoreboard, usage_change
from evalkit.reports.console import shortest
from evalkit.reports.flips import JudgeFlips, Side, with_overall
from evalkit.reports.stored import HTML_REPORT
from evalkit.reports.word_diff import find_changes
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.store.records import Exam


def list_sides(decision: Decision, history: History) -> tuple[Side, Side]:
    return (
        Side("Baseline", history, history.exams[decision.baseline_exam]),
        Side("Candidate", history, history.exams[decision.candidate_exam]),
    )


def list_judge_flips(decision: Decision) -> list[JudgeFlips]:
    judges = decision.judges.items()
    own = [JudgeFlips(name, each.audit, each.pass_rate) for name, each in judges if each.pass_rate]
    return with_overall(decision.pass_rate, own) if decision.pass_rate else []


def show_opening() -> None:
    terminal.say()


def show_plan(
    exam: Exam, outside: int, attempts: int, models: ModelChange | None, *, at_most: bool
) -> None:
    also = f" and {outside:,} outside test, which can only block" if outside else ""
    terminal.say(
        f"The gate examines both {'sides' if models else 'instructions'} afresh on "
        f"{len(exam.cases)} test cases{also}: {'up to ' if at_most else ''}{attempts} attempts."
    )
    if models:
        terminal.say(wording.models(models))


def show_single_plan(exam: Exam) -> None:
    terminal.say(
        f"The gate examines the one instruction afresh on {len(exam.cases)} test cases: "
        f"{len(exam.cases) * exam.repeats} attempts."
    )


def show(decision: Decision, history: History, folder: RunFolder) -> None:
    label = " (simulated)" if history.manifest.simulated else ""
    baseline, candidate = list_sides(decision, history)
    if changes := find_changes(baseline.exam.instructions, candidate.exam.instructions):
        diff.show(changes, lambda: shortest(folder.path / HTML_REPORT))
        terminal.say()
    terminal.say(decision.headline, finding.STYLES[decision.finding])
    terminal.say(f"Gate{label}: {decision.decision}", "bold")
    for reason in decision.reasons[1:]:
        terminal.say(f"  {reason}")
    if decision.baseline_exam != decision.candidate_exam:
        terminal.say()
        _show_changes(decision, candidate, label)
    if decision.worn_out:
        terminal.warn(wording.overused(decision.consulted))
    elif decision.consulted > 1:
        terminal.say(f"{decision.consulted} gates have used these test cases so far.", "dim")
    if decision.shown:
        terminal.say(wording.shown(decision.shown))


def _show_changes(decision: Decision, candidate: Side, label: str) -> None:
    if rate := decision.pass_rate:
        # The p-value is of a difference from zero, which is not the question under a margin.
        ends = wording.interval(rate, decision.margin)
        test = "" if decision.margin else f", {p_value(rate.p_higher)}"
        terminal.say(
            f"Pass rate{label}: {wording.rates(rate)}, {points(rate.difference)} points "
            f"({rate.confidence:.0%} interval {ends}){test}",
            "bold",
        )
    for name, judge in decision.judges.items():
        terminal.say(f"  {name}{' (audit)' if judge.audit else ''}: {_figures(judge)}")
    scoreboard.show_flips(list_judge_flips(decision), candidate)
    terminal.say()
    if decision.usage:
        terminal.table(
            usage_change.list_headers("candidate"), usage_change.list_rows(decision.usage)
        )


def _figures(judge: JudgeChange) -> str:
    if not (judge.pass_rate and judge.score):
        return "graded no case under both instructions"
    counts = (f"{wording.spoken(name)} {wording.totals(n)}" for name, n in judge.guarded.items())
    passes, score = wording.rates(judge.pass_rate), wording.scores(judge.score)
    return "; ".join([f"passes {passes}", f"mean score {score}", *counts])
