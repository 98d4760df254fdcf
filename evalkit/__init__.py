"""Examine a Google ADK agent, learn why it fails, and prove that a new instruction is better."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from evalkit.api import Result, evaluate, evaluate_async
    from evalkit.case import Case, ExpectedCall, Split, Turn
    from evalkit.errors import BadInput
    from evalkit.hooks import hookimpl
    from evalkit.judge import Judge, Skip
    from evalkit.loop import Ending, Loop, Proposal, Study, Syllabus, Trial
    from evalkit.source import Broken, Row, Source
    from evalkit.transcript import Exchange, ToolCall, Transcript
    from evalkit.verdict import Attempt, Grade, Verdict
    from evalkit.world import Finding, Measure, World

__all__ = [
    "Attempt",
    "BadInput",
    "Broken",
    "Case",
    "Ending",
    "Exchange",
    "ExpectedCall",
    "Finding",
    "Grade",
    "Judge",
    "Loop",
    "Measure",
    "Proposal",
    "Result",
    "Row",
    "Skip",
    "Source",
    "Split",
    "Study",
    "Syllabus",
    "ToolCall",
    "Transcript",
    "Trial",
    "Turn",
    "Verdict",
    "World",
    "evaluate",
    "evaluate_async",
    "hookimpl",
]

HOMES = (
    "errors",
    "hooks",
    "case",
    "transcript",
    "verdict",
    "world",
    "judge",
    "source",
    "loop",
    "api",
)


def __getattr__(name: str) -> object:
    # pytest imports this package in every test suite on the machine, so nothing loads until used.
    if name in __all__:
        for home in HOMES:
            if found := getattr(import_module(f"evalkit.{home}"), name, None):
                return found
    raise AttributeError(f"module 'evalkit' has no attribute {name!r}")
