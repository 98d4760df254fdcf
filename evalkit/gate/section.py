"""The gate's decision on the page, in JUnit and in MLflow."""

from collections.abc import Iterator
from pathlib import Path

from evalkit._util.phrases import points
from evalkit.gate import finding, wording
from evalkit.gate.display import list_judge_flips, list_sides
from evalkit.gate.record import Decision
from evalkit.mlflow.description import make_list, quote
from evalkit.parts.hooks import hookimpl
from evalkit.reports import usage_change
from evalkit.reports.sections import BundledSection, Failure
from evalkit.stats.paired import Difference
from evalkit.store.run_ref import RunRef


class GateSection(BundledSection):
    """What the gate decided, and the cases that changed."""

    name = "gate"
    topics = (Decision.topic,)
    leads = True

    @property
    def decision(self) -> Decision | None:
        return finding.read_decision(self.history)

    def render(self, ref: RunRef | None) -> str:
        if not (decision := self.decision):
            return ""
        from evalkit.reports.html import changed

        judges, sides = list_judge_flips(decision), list_sides(decision, self.history)
        return self.render_decision() + changed.section(judges, sides, (ref, ref))

    def render_decision(self) -> str:
        """Without any question or answer of the test split."""
        if not (decision := self.decision):
            return ""
        from evalkit.reports.html import diff, markup

        baseline, candidate = list_sides(decision, self.history)
        return markup.render(
            Path(__file__).with_name("gate.html"),
            gate=decision,
            simulated=self.history.manifest.simulated,
            wording=wording,
            tones=finding.TONES,
            usage_change=usage_change,
            judges=list_judge_flips(decision),
            diff=diff.section(baseline.exam.instructions, candidate.exam.instructions),
        )

    def write_headline(self) -> str:
        return decision.headline if (decision := self.decision) else ""

    def explain_failure(self) -> Failure | None:
        gate = self.decision
        return Failure("the gate ships", gate.decision, gate.reasons) if gate else None

    def list_metrics(self) -> dict[str, float | None]:
        if not (decision := self.decision):
            return {}
        metrics = _change_metrics("gate", decision.pass_rate)
        if change := decision.pass_rate:
            metrics |= {"gate/fixed": len(change.rose), "gate/broken": len(change.fell)}
            metrics["gate/p_value"] = change.p_higher
        for label, judge in decision.judges.items():
            for name, each in {"pass_rate": judge.pass_rate, **judge.guarded}.items():
                metrics |= _change_metrics(f"gate/{label}/{name}", each)
        return metrics

    def list_tags(self) -> dict[str, object]:
        gate = self.decision
        reasons = gate.reasons if gate else []
        return {"evalkit.gate": gate and gate.decision, "evalkit.gate.reasons": " ".join(reasons)}

    def write_lead(self) -> Iterator[str]:
        if decision := self.decision:
            yield f"**{quote(decision.headline)}** Gate: {decision.decision}."
            yield make_list([quote(each) for each in _list_grounds(decision)])


@hookimpl
def evalkit_sections() -> list[type[BundledSection]]:
    return [GateSection]


def _change_metrics(prefix: str, change: Difference | None) -> dict[str, float | None]:
    if not change:
        return {}
    low, high = change.interval
    figures = {"baseline": change.before, "candidate": change.after}
    figures |= {"difference": change.difference, "difference_low": low, "difference_high": high}
    return {f"{prefix}/{name}": value for name, value in figures.items()}


def _list_grounds(decision: Decision) -> Iterator[str]:
    """All but the headline's."""
    if decision.pass_rate:
        yield f"Pass rate {_describe_change(decision.pass_rate, decision.margin)}."
    for label, judge in decision.judges.items():
        if judge.audit and judge.pass_rate:
            yield f"By {label} (audit), {_describe_change(judge.pass_rate)}."
    yield from decision.reasons[1:]
    if decision.worn_out:
        yield wording.overused(decision.consulted)
    if decision.shown:
        yield wording.shown(decision.shown)


def _describe_change(change: Difference, margin: float | None = None) -> str:
    return (
        f"{wording.rates(change)}, {points(change.difference)} points "
        f"({change.confidence:.0%} interval {wording.interval(change, margin)}): "
        f"{len(change.rose)} fixed, {len(change.fell)} broken"
    )
