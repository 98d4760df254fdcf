"""The probes' findings on the page, in JUnit and in MLflow."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalkit.core.probe import Kind
from evalkit.mlflow.description import make_list, quote
from evalkit.parts.hooks import hookimpl
from evalkit.reports.sections import BundledSection, Failure
from evalkit.store.run_ref import RunRef
from evalkit.tasks.probe import display
from evalkit.tasks.probe.record import BrokenProbe, Findings, Probes

MOST_DETAILED = 200
"""Of one kind's conversations, on the page."""


class ProbeSection(BundledSection):
    """How many cases held under each kind of stress, and the conversations that broke."""

    name = "probes"
    topics = (Probes.topic,)
    leads = True

    @property
    def findings(self) -> dict[Kind, Findings]:
        probes = self.history.read(Probes)
        return probes.by_kind if probes else {}

    def render(self, ref: RunRef | None) -> str:
        if not (findings := self.findings):
            return ""
        from evalkit.reports.html.attempt import AttemptView
        from evalkit.reports.html.markup import render

        history = self.history
        view = AttemptView(history.manifest.config, "", None)

        def render_attempt(broken: BrokenProbe) -> str:
            attempt = history.attempt(history.exams[broken.exam], broken.id, broken.repeat)
            return view.render(attempt) if attempt else ""

        return render(
            Path(__file__).with_name("probes.html"),
            findings=findings,
            simulated=history.manifest.simulated,
            wording=display,
            render_attempt=render_attempt,
            most=MOST_DETAILED,
        )

    def explain_failure(self) -> Failure | None:
        broken = [each for found in self.findings.values() for each in found.conversations]
        reasons = [f"{each.id}: {each.stress}. {' '.join(each.reasons[:1])}" for each in broken]
        return Failure("the probes hold", reasons[0], reasons) if reasons else None

    def list_metrics(self) -> dict[str, float | None]:
        metrics: dict[str, float | None] = {}
        for kind, found in self.findings.items():
            low, high = found.interval or (None, None)
            figures = {"pass_rate": found.pass_rate, "pass_rate_low": low, "pass_rate_high": high}
            figures |= {"cases": found.cases, "held": found.held}
            lists = found.model_dump(include={"broke", "flaky", "unreached", "errors"})
            figures |= {name: len(ids) for name, ids in lists.items()}
            metrics |= {f"probes/{kind}/{name}": value for name, value in figures.items()}
        return metrics

    def list_tables(self) -> dict[str, list[dict[str, Any]]]:
        rows = [
            {"kind": kind, "case": each.id, "stress": each.stress}
            | {
                "reasons": "\n".join(each.reasons),
                "conversation": "\n".join(display.list_lines(each)),
            }
            for kind, found in self.findings.items()
            for each in found.conversations
        ]
        return {"probes.json": rows}

    def write_details(self, page: str) -> Iterator[str]:
        label = " (simulated)" * self.history.manifest.simulated
        for kind, found in self.findings.items():
            yield f"**{quote(f'Probe {kind}{label}')}**: {quote(display.write_headline(found))}"
            if remarks := list(map(quote, display.list_remarks(found))):
                yield make_list(remarks)


@hookimpl
def evalkit_sections() -> list[type[BundledSection]]:
    return [ProbeSection]
