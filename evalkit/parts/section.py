"""A section of a run's reports, which a feature or a plugin adds."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from evalkit.core.verdict import Attempt
from evalkit.parts.part import Part

RESERVED_NAMES = frozenset({
    "cases", "conversations", "counts", "coverage", "critical_failures", "exit_code", "folded",
    "format", "graded_cases", "interval", "jobs", "judges", "latency", "mlflow", "model",
    "name", "pass_hat_k", "pass_rate", "run_dir", "score", "selection", "stopped", "tags",
    "unchecked", "unfinished", "wrong_steps",
})  # fmt: skip
"""The JSON report's own fields, which a section must not replace."""


class Table(NamedTuple):
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]


class Section(Part):
    """A section of the reports. It sees only what the run folder holds, so it can be rebuilt.

    Its `name` is its field in the JSON report, and the topic of its notes.
    """

    def __init__(
        self, notes: Mapping[str, dict[str, Any]], attempts: Callable[[], Iterator[Attempt]]
    ) -> None:
        self.notes = notes
        """What the run noted under this section's name, by key. A plain note has the key `""`."""
        self.attempts = attempts
        """Reads the attempts of the run's main exam, one by one."""

    def fields(self) -> dict[str, Any] | None:
        """Its value in the JSON report, or `None` to stay out of this run's reports."""
        return self.notes.get("")

    def describe(self, fields: dict[str, Any]) -> Iterable[str | Table]:
        """Plain text for the terminal and the page. With none, the page lists the fields."""
        return ()

    def metrics(self, fields: dict[str, Any]) -> Mapping[str, float | None]:
        """Figures for MLflow, which shows each as `NAME/KEY`."""
        return {}
