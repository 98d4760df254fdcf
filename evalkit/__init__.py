"""Examine a Google ADK agent, learn why it fails, and prove that a new instruction is better."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalkit._util.errors import BackendDown, BadInput, Exit, Halt
    from evalkit.cli.api import Result, evaluate, evaluate_async
    from evalkit.cli.scorers.api import mlflow_scorer
    from evalkit.core.case import SPLITS, Case, ExpectedCall, Split, Turn
    from evalkit.core.transcript import Exchange, ToolCall, Transcript
    from evalkit.core.verdict import Attempt, Details, Grade, Verdict
    from evalkit.job.job import Job, StoredRun
    from evalkit.parts.hooks import hookimpl
    from evalkit.parts.judge import Judge, Skip
    from evalkit.parts.loop import Ending, Loop, Proposal, Study, Syllabus, Trial
    from evalkit.parts.models import Grader, Models
    from evalkit.parts.section import Section, Table
    from evalkit.parts.source import Broken, Row, Source
    from evalkit.parts.task import ExamResults, Task
    from evalkit.parts.world import Finding, Measure, World
    from evalkit.store.outcome import Outcome

__all__ = [
    "SPLITS", "Attempt", "BackendDown", "BadInput", "Broken", "Case", "Details", "Ending",
    "ExamResults", "Exchange", "Exit", "ExpectedCall", "Finding", "Grade", "Grader", "Halt", "Job",
    "Judge", "Loop", "Measure", "Models", "Outcome", "Proposal", "Result", "Row", "Section", "Skip",
    "Source", "Split", "StoredRun", "Study", "Syllabus", "Table", "Task", "ToolCall", "Transcript",
    "Trial", "Turn", "Verdict", "World", "evaluate", "evaluate_async", "hookimpl", "mlflow_scorer",
]  # fmt: skip

HOMES = (
    "_util.errors",
    "parts.hooks",
    "core.case",
    "core.transcript",
    "core.verdict",
    "parts.world",
    "parts.models",
    "parts.judge",
    "parts.source",
    "parts.section",
    "parts.loop",
    "parts.task",
    "store.outcome",
    "job.job",
    "cli.api",
    "cli.scorers.api",
)


def __getattr__(name: str) -> object:
    # pytest imports this package in every test suite on the machine, so nothing loads until used.
    if name in __all__:
        for home in HOMES:
            if found := getattr(import_module(f"evalkit.{home}"), name, None):
                return found
    raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
