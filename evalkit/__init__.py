"""Examine a Google ADK agent, learn why it fails, and prove that a new instruction is better."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalkit._util.errors import BackendDown, BadInput, Exit, Halt
    from evalkit.cli.api import Result, evaluate, evaluate_async
    from evalkit.cli.scorer import mlflow_scorer
    from evalkit.core.case import SPLITS, Case, ExpectedCall, Split, Turn
    from evalkit.core.hooks import hookimpl
    from evalkit.core.judge import Judge, Skip
    from evalkit.core.loop import Ending, Loop, Proposal, Study, Syllabus, Trial
    from evalkit.core.models import Grader, Models
    from evalkit.core.section import Section, Table
    from evalkit.core.source import Broken, Row, Source
    from evalkit.core.task import Task
    from evalkit.core.transcript import Exchange, ToolCall, Transcript
    from evalkit.core.verdict import Attempt, Details, Grade, Verdict
    from evalkit.core.world import Finding, Measure, World
    from evalkit.store.outcome import Outcome
    from evalkit.tasks.exam_results import ExamResults
    from evalkit.tasks.job import Job, StoredRun

__all__ = [
    "SPLITS", "Attempt", "BackendDown", "BadInput", "Broken", "Case", "Details", "Ending",
    "ExamResults", "Exchange", "Exit", "ExpectedCall", "Finding", "Grade", "Grader", "Halt", "Job",
    "Judge", "Loop", "Measure", "Models", "Outcome", "Proposal", "Result", "Row", "Section", "Skip",
    "Source", "Split", "StoredRun", "Study", "Syllabus", "Table", "Task", "ToolCall", "Transcript",
    "Trial", "Turn", "Verdict", "World", "evaluate", "evaluate_async", "hookimpl", "mlflow_scorer",
]  # fmt: skip

HOMES = (
    "_util.errors",
    "core.hooks",
    "core.case",
    "core.transcript",
    "core.verdict",
    "core.world",
    "core.models",
    "core.judge",
    "core.source",
    "core.section",
    "core.loop",
    "core.task",
    "store.outcome",
    "tasks.job",
    "cli.api",
    "cli.scorer",
)


def __getattr__(name: str) -> object:
    # pytest imports this package in every test suite on the machine, so nothing loads until used.
    if name in __all__:
        for home in HOMES:
            if found := getattr(import_module(f"evalkit.{home}"), name, None):
                return found
    raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
