"""Chooses the attempts and reference answers that the coach is shown, and fits them in a size."""

import json
import os.path
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import zip_longest
from typing import Any, TypeVar

from evalkit.core.case import Case
from evalkit.core.verdict import Attempt
from evalkit.parts.prompts import CoachBrief, conversation

T = TypeVar("T")

SHARED_OPENING = 200
"""Characters. A shorter opening is cheaper to repeat than to refer to."""
LONGEST_LISTED = 500
"""Characters. A longer message or answer teaches less than the attempts that it would push out."""

# Each step gives up more: how many attempts are shown, and how long any one text in them may be.
_STEPS = (
    (100, 20_000),
    *((most, 6000) for most in (64, 48, 32, 24, 20, 16, 12, 8, 6, 4, 3)),
    *((3, longest) for longest in (4500, 3000, 1500, 600)),
    (2, 400),
    *((1, longest) for longest in (400, 150, 60)),
)
_RESULT_SHARE = 4
"""A tool's arguments and result are cut this many times shorter than any other text."""


def list_answers(cases: Iterable[Case], limit: int) -> dict[str, list[str]]:
    """Short cases by their reference. Each answer gets one message before any gets a second."""
    turns = (case.turns[0] for case in cases if len(case.turns) == 1 and not case.turns[0].parts)
    pairs = dict.fromkeys((turn.reference, turn.user) for turn in turns if turn.reference)
    short = (pair for pair in pairs if max(map(len, pair)) <= LONGEST_LISTED)
    answers: dict[str, list[str]] = defaultdict(list)
    for answer, message in _deal(short, lambda pair: pair[0]):
        limit -= len(
            json.dumps([message] if answer in answers else [answer, [message]], ensure_ascii=False)
        )
        if limit < 0:
            break
        answers[answer].append(message)
    return dict(sorted(answers.items()))


def fit_attempts(attempts: Sequence[Attempt], limit: int) -> list[CoachBrief.Example]:
    """Failures before passes, and every kind of failure before any is repeated."""
    ranked = sorted(attempts, key=lambda each: each.score or 0)
    failed = _deal((each for each in ranked if each.status == "failed"), _kind_of_failure)
    chosen = failed + [each for each in ranked if each.status == "passed"]
    for most, longest in _STEPS:
        groups = _group(chosen[:most], lambda each: (each.status, _kind_of_failure(each)))
        examples = _write_examples([each for group in groups for each in group], longest)
        if sum(len(each.model_dump_json()) for each in examples) <= limit:
            break
    return examples


def list_reasons(attempt: Attempt) -> list[str]:
    """The deciding judges' only, those who failed it first."""
    verdicts = sorted(attempt.verdicts.values(), key=lambda each: each.status != "failed")
    said = (why for each in verdicts if each.score is not None for why in each.reasons)
    return list(dict.fromkeys(said))


def cut(value: Any, longest: int) -> Any:
    """Shortens texts in the middle and lists at the end, and says so where it does."""
    if isinstance(value, str) and len(value) > longest:
        half = longest // 2
        return f"{value[:half]} [{len(value) - 2 * half} characters cut] {value[-half:]}"
    if isinstance(value, list):
        most = max(1, longest // 75)
        kept = [cut(each, longest) for each in value[:most]]
        if len(value) > most:
            note = f"[{len(value) - most} more cut]"
            kept.append(note if isinstance(value[0], str) else {"cut": note})
        return kept
    if isinstance(value, dict):
        return {key: cut(each, longest) for key, each in value.items()}
    return value


def _deal(items: Iterable[T], key: Callable[[T], Hashable]) -> list[T]:
    """One item of each kind, then a second of each, and so on."""
    rounds = zip_longest(*_group(items, key))
    return [item for each in rounds for item in each if item is not None]


def _group(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _kind_of_failure(attempt: Attempt) -> Hashable:
    """Who objected, and what was due."""
    judges = tuple(name for name, each in attempt.verdicts.items() if each.status == "failed")
    turns = attempt.case.turns
    calls = tuple(call.name for call in attempt.case.expected_calls or ())
    return judges, calls, () if calls else tuple(turn.reference for turn in turns)


def _write_examples(attempts: Sequence[Attempt], longest: int) -> list[CoachBrief.Example]:
    conversations = list(map(_describe_turns, attempts))
    _refer_to_first_opening([turns[0] for turns in conversations if turns])
    for turn in (turn for turns in conversations for turn in turns):
        for call in turn.get("tool_calls", ()):
            for key in ("args", "result"):
                text = json.dumps(call[key], ensure_ascii=False, default=str)
                if len(text) > longest // _RESULT_SHARE:
                    call[key] = cut(text, longest // _RESULT_SHARE)
    return [
        CoachBrief.Example(
            conversation=cut(turns, longest),
            score=round(attempt.score or 0, 2),
            passed=attempt.status == "passed",
            reasons=cut(list_reasons(attempt), longest),
        )
        for attempt, turns in zip(attempts, conversations, strict=True)
    ]


def _describe_turns(attempt: Attempt) -> list[dict[str, Any]]:
    """With what a failed turn should have been, and who acted where several agents did."""
    failed, transcript = attempt.status == "failed", attempt.transcript
    turns = conversation(transcript, attempt.case, references=failed)
    for shown, turn in zip(turns, attempt.case.turns, strict=False):
        if failed and turn.calls is not None:
            shown["expected_calls"] = [call.model_dump() for call in turn.calls]
    if failed and turns and attempt.case.calls is not None:
        turns[-1]["expected_calls_in_all"] = [call.model_dump() for call in attempt.case.calls]
    if len({call.agent for call in transcript.model_calls}) > 1:
        for shown, exchange in zip(turns, transcript.turns, strict=True):
            for call, made in zip(shown.get("tool_calls", ()), exchange.tool_calls, strict=True):
                call["by"] = made.agent
            if exchange.model_calls:
                shown["answered_by"] = exchange.model_calls[-1].agent
    return turns


def _refer_to_first_opening(first_turns: Sequence[dict[str, Any]]) -> None:
    for turn in first_turns[1:]:
        shared = os.path.commonprefix([first_turns[0]["user"], turn["user"]])  # noqa: RUF071
        end = shared.rfind("\n") + 1 or shared.rfind(" ") + 1
        if end >= SHARED_OPENING:
            turn["user"] = f"[opens as in the first attempt] {turn['user'][end:]}"
