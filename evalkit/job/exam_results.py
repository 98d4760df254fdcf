"""What a task is shown of the exams that it asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from evalkit.core.verdict import Attempt


@dataclass(frozen=True)
class ExamResults:
    attempts: list[Attempt]
    """At the chosen cases."""
    variants: dict[str, list[Attempt]]
    """At the cases of each further exam, by its name."""
    note_section: Callable[[str, dict[str, Any]], None]
    """Keeps JSON data in the run, for the report section of that name."""
