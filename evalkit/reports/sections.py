"""What the installed sections make of a run."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from evalkit._util import terminal
from evalkit._util.errors import Halt, describe
from evalkit.parts.registry import installed
from evalkit.parts.section import Section, Table
from evalkit.store.history import History
from evalkit.store.records import Note
from evalkit.store.run_ref import RunRef


@dataclass(frozen=True)
class Content:
    """A section's share of the reports, as plain data."""

    name: str
    fields: dict[str, Any]
    blocks: list[str | Table]
    metrics: dict[str, float | None]

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()


class Failure(NamedTuple):
    test: str
    message: str
    reasons: list[str]


class BundledSection(Section):
    """The section of one of evalkit's own features, which draws itself from the whole history.

    Every command imports it, so it imports Jinja and MLflow only inside methods. It prints as its
    work goes on, and its notes are its JSON fields.
    """

    topics: ClassVar[Sequence[str]] = ()
    """Those of the notes that it shows, which the page then does not list."""

    leads: ClassVar[bool] = False
    """It is the run's answer, and comes before the pass rate on the page."""

    def __init__(self, history: History) -> None:
        self.history = history

    def render(self, ref: RunRef | None) -> str:
        """HTML from `markup.render`, or nothing."""
        return ""

    def write_warning(self) -> str:
        """What must be read before any figure of the run, in every report."""
        return ""

    def write_headline(self) -> str:
        """The run's result in a sentence, where the pass rate is not it."""
        return ""

    def explain_failure(self) -> Failure | None:
        """For JUnit, in a run whose answer was no."""
        return None

    def can_resume(self) -> bool:
        return True

    def list_metrics(self) -> dict[str, float | None]:
        """For MLflow, like all that follows."""
        return {}

    def list_tags(self) -> dict[str, object]:
        """Each is `None` where it does not hold, as it may have before the run was resumed."""
        return {}

    def list_tables(self) -> dict[str, list[dict[str, Any]]]:
        """The rows of each, by the name of its file."""
        return {}

    def write_lead(self) -> Iterable[str]:
        """Paragraphs of Markdown that open the run's description, in place of its pass rate."""
        return ()

    def write_details(self, page: str) -> Iterable[str]:
        """Those that end it. `page` is the run's place in the UI."""
        return ()

    def log_step(self, target: Any, note: Note) -> dict[str, dict[str, str]] | None:
        """Shows a note at once in the run's `Target`, if it is a step of this feature's work.

        Returns the links to any traces that it made, by the id of their exam.
        """
        return None


def list_bundled(history: History) -> list[BundledSection]:
    return [kind(history) for kind in _list_kinds() if issubclass(kind, BundledSection)]


def list_warnings(history: History) -> list[str]:
    return list(filter(None, (each.write_warning() for each in list_bundled(history))))


def list_contents(history: History) -> list[Content]:
    """Of the other sections. Worked out once for all reports, since each may read every attempt."""
    if "sections" not in history.derived:
        kinds = [kind for kind in _list_kinds() if not issubclass(kind, BundledSection)]
        history.derived["sections"] = list(filter(None, (_work_out(k, history) for k in kinds)))
    return list(history.derived["sections"])


def show(history: History) -> None:
    for content in list_contents(history):
        if content.blocks:
            terminal.say()
            terminal.say(content.title, "bold")
        for block in content.blocks:
            if isinstance(block, Table):
                terminal.table(*block)
            else:
                terminal.say(block)


def _list_kinds() -> list[type[Section]]:
    return [offer.part for offer in installed().sections.values()]


def _work_out(kind: type[Section], history: History) -> Content | None:
    try:
        section = kind(history.copy_notes(kind.name), lambda: history.stream(history.main))
        if (fields := section.fields()) is None:
            return None
        blocks, metrics = section.describe(fields), section.metrics(fields)
        return Content(
            kind.name,
            json.loads(json.dumps(fields, allow_nan=False)),
            [_as_block(each) for each in ([blocks] if isinstance(blocks, str | Table) else blocks)],
            {str(key): None if n is None else float(n) for key, n in metrics.items()},
        )
    except Halt:
        raise
    except Exception as error:  # the run must still close, with all its other reports
        terminal.warn(f"The reports lack the section {kind.name}: {describe(error)}")
        return None


def _as_block(block: str | Table) -> str | Table:
    if not isinstance(block, Table):
        return _as_text(block)
    rows = [list(map(_as_text, row)) for row in block.rows]
    return Table(list(map(_as_text, block.headers)), rows)


def _as_text(value: object) -> str:
    """A plain `str`, even of a subclass that Jinja would take for HTML."""
    return str.__str__(str(value))
