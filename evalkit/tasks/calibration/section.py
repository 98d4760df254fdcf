"""A calibration, with any teaching of the judge, on the page and in MLflow."""

from collections.abc import Iterator
from pathlib import Path

from evalkit.core.hooks import hookimpl
from evalkit.reports import teaching
from evalkit.reports.calibration import describe_finding
from evalkit.reports.mlflow.description import quote
from evalkit.reports.sections import BundledSection
from evalkit.store.calibration import Calibration
from evalkit.store.run_ref import RunRef
from evalkit.store.teaching import Teaching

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
        if not (taught := self.history.read(Teaching)):
            return html
        diff = render("diff.html", changes=teaching.find_rubric_changes(taught))
        return render(_HERE / "teaching.html", teaching=taught, wording=teaching, diff=diff) + html

    def list_metrics(self) -> dict[str, float | None]:
        found, taught = self.history.read(Calibration), self.history.read(Teaching)
        metrics = teaching.list_metrics(taught) if taught else {}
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
            yield f"**{quote(teaching.write_headline(taught))}**"
            yield quote(" ".join(teaching.list_grounds(taught)))
        for label, agreement in found.judges.items():
            yield f"**{quote(label)}** {quote(describe_finding(found, agreement))}"


@hookimpl
def evalkit_sections() -> list[type[BundledSection]]:
    return [CalibrationSection]
