"""A calibration, with any teaching of the judge, on the page and in MLflow."""

from collections.abc import Iterator
from pathlib import Path

from evalkit.mlflow.description import quote
from evalkit.parts.hooks import hookimpl
from evalkit.reports.sections import BundledSection
from evalkit.store.run_ref import RunRef
from evalkit.tasks.calibrate import teaching_display
from evalkit.tasks.calibrate.display import describe_finding
from evalkit.tasks.calibrate.record import Calibration
from evalkit.tasks.calibrate.teaching_record import Teaching

_HERE = Path(__file__).parent


class CalibrationSection(BundledSection):
    """How far each judge agrees with the truth, and whether a new rubric does better."""

    name = "calibration"
    topics = (Calibration.topic, Teaching.topic)
    leads = True

    def render(self, ref: RunRef | None) -> str:
        if not (found := self.history.read(Calibration)):
            return ""
        from evalkit.reports.html.markup import render

        html = render(
            _HERE / "calibration.html", calibration=found, describe_finding=describe_finding
        )
        taught = self.history.read(Teaching)
        return render_teaching(taught, in_report=True) + html if taught else html

    def list_metrics(self) -> dict[str, float | None]:
        found, taught = self.history.read(Calibration), self.history.read(Teaching)
        metrics = teaching_display.list_metrics(taught) if taught else {}
        for label, agreement in found.judges.items() if found else ():
            low, high = agreement.interval or (None, None)
            figures = {"kappa": agreement.kappa, "kappa_low": low, "kappa_high": high}
            figures |= agreement.confusion.model_dump()
            metrics |= {f"calibration/{label}/{name}": value for name, value in figures.items()}
        return metrics

    def list_tags(self) -> dict[str, object]:
        found, taught = self.history.read(Calibration), self.history.read(Teaching)
        judges = found.judges.items() if found else ()
        return {
            **{f"evalkit.calibration.{label}": agreement.finding for label, agreement in judges},
            "evalkit.teaching": taught and taught.finding,
        }

    def write_lead(self) -> Iterator[str]:
        if not (found := self.history.read(Calibration)):
            return
        if taught := self.history.read(Teaching):
            yield f"**{quote(teaching_display.write_headline(taught))}**"
            yield quote(" ".join(teaching_display.list_grounds(taught)))
        for label, agreement in found.judges.items():
            yield f"**{quote(label)}** {quote(describe_finding(found, agreement))}"


def render_teaching(taught: Teaching, *, in_report: bool) -> str:
    """A report also says how to use the new rubric."""
    from evalkit.reports.html.markup import render

    diff = render("diff.html", changes=teaching_display.find_rubric_changes(taught))
    values = {"wording": teaching_display, "diff": diff, "in_report": in_report}
    return render(_HERE / "teaching.html", teaching=taught, **values)


@hookimpl
def evalkit_sections() -> list[type[BundledSection]]:
    return [CalibrationSection]
