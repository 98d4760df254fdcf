"""Public helpers for judges: tool-call alignment, and a transcript for a grader, ADK or MLflow."""

from typing import Any

from evalkit._util.adk_version import require as require_adk
from evalkit.core.alignment import (
    AlignedCall,
    ArgRule,
    CallRule,
    agents_calls,
    align,
    differences,
    passes,
    same,
    signature,
)
from evalkit.core.assertions import Assertions
from evalkit.core.case import Case, Match
from evalkit.core.changes import Change, compare_snapshots
from evalkit.core.expectations import Expectation, Expectations, list_expectations
from evalkit.core.matching import breaks_ban, is_equal, is_label, list_numbers, mentions
from evalkit.core.thinking import without_thinking
from evalkit.core.transcript import Transcript
from evalkit.core.unseen import Aspect
from evalkit.evalsets.splits import known_cases
from evalkit.parts.backend import Backend, Effects
from evalkit.parts.functions import load as load_object
from evalkit.parts.prompts import attachments, conversation

__all__ = [
    "AlignedCall", "ArgRule", "Aspect", "Assertions", "Backend", "CallRule", "Change", "Effects",
    "Expectation", "Expectations", "Match", "agents_calls", "align", "attachments", "breaks_ban",
    "compare_snapshots", "conversation", "differences", "is_equal", "is_label", "known_cases",
    "list_expectations", "list_numbers", "load_object", "mentions", "passes", "require_adk", "same",
    "signature", "text_of", "to_invocations", "to_scorer_arguments", "without_thinking",
]  # fmt: skip


def text_of(content: Any) -> str:
    """The text of a google-genai `Content`, without the model's thoughts."""
    from evalkit.adk.models.calls import spoken

    return spoken(content)


def to_invocations(case: Case, transcript: Transcript) -> tuple[list[Any], list[Any] | None, Any]:
    """What an ADK evaluator takes: the actual invocations, the expected ones and the scenario."""
    from evalkit.adk.invocations import actual_invocations, expected_invocations, scenario_of

    return actual_invocations(case, transcript), expected_invocations(case), scenario_of(case)


def to_scorer_arguments(
    case: Case, transcript: Transcript, input_key: str = "question"
) -> dict[str, Any]:
    """What an MLflow scorer takes: `inputs`, `outputs`, `expectations`, `trace` and `session`."""
    from evalkit.cli.scorers.arguments import build_arguments

    return build_arguments(case, transcript, input_key)
