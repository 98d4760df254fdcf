"""Writes the coach's brief within a size, and reads the instruction out of its reply."""

import json
import os.path
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from evalkit.core.prompts import CoachBrief, conversation
from evalkit.core.verdict import Attempt

SHARED_OPENING = 200
"""Characters. A shorter opening is cheaper to repeat than to refer to."""

# Each step gives up more: how many attempts are shown, and how long any one text in them may be.
_STEPS = (
    (8, 20_000),
    *((most, 6000) for most in (6, 4, 3)),
    *((3, longest) for longest in (4500, 3000, 1500, 600)),
    (2, 400),
    *((1, longest) for longest in (400, 150, 60)),
)
_RESULT_SHARE = 4
"""A tool's arguments and result are cut this many times shorter than any other text."""

_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)
_WRAPPED = re.compile(
    r"(?:(?P<preamble>[^`]{0,300}?):\**\s*\n)?(?P<fence>`{3,})[\w-]*[ \t]*\n"
    r"(?P<body>.*?)\n?(?P=fence)(?P<rest>[^`]*)",
    re.DOTALL,
)
_ANNOUNCES = re.compile(
    r"\b(here|new|improved|revised|rewritten|updated)\b.*\b(instructions?|prompt|version)\b",
    re.IGNORECASE,
)


def write(agent: str, instruction: str, attempts: Sequence[Attempt], limit: int) -> CoachBrief:
    """The attempts take at most `limit` characters, the worst first. The instruction is whole."""
    graded = [each for each in attempts if each.graded]
    own = [each for each in graded if _took_part(agent, each)]
    if any(each.status == "failed" for each in own):
        graded = own
    graded.sort(key=lambda each: (each.status == "passed", each.score))
    for most, longest in _STEPS:
        examples = _examples(graded[:most], longest)
        if sum(len(each.model_dump_json()) for each in examples) <= limit:
            break
    left_out = len(graded) - len(examples)
    return CoachBrief(
        agent=agent,
        instruction=instruction,
        attempts=examples,
        left_out=f"{left_out} more attempts, none worse than these" if left_out else None,
    )


def reasons(attempt: Attempt) -> list[str]:
    """The deciding judges' only, those who failed it first."""
    verdicts = sorted(attempt.verdicts.values(), key=lambda each: each.status != "failed")
    said = (why for each in verdicts if each.score is not None for why in each.reasons)
    return list(dict.fromkeys(said))


def read(reply: str) -> str:
    """A fence is taken off only where it wraps the instruction, and never where it is inside it."""
    text = _THOUGHTS.sub("", reply).strip()
    if found := _WRAPPED.fullmatch(text):
        preamble = found["preamble"]
        if _ANNOUNCES.search(preamble) if preamble else not found["rest"]:
            text = found["body"].strip()
    # Asked in JSON, a small model may answer in kind.
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text), dict):
            for key in ("new_instruction", "instruction"):
                if isinstance(data.get(key), str):
                    return str(data[key]).strip()
    return text


def _took_part(agent: str, attempt: Attempt) -> bool:
    return any(call.agent == agent for call in attempt.transcript.model_calls)


def _examples(attempts: Sequence[Attempt], longest: int) -> list[CoachBrief.Example]:
    conversations = [conversation(each.transcript, each.case) for each in attempts]
    _refer_to_first_opening([turns[0] for turns in conversations if turns])
    for turn in (turn for turns in conversations for turn in turns):
        for call in turn.get("tool_calls", ()):
            for key in ("args", "result"):
                text = json.dumps(call[key], ensure_ascii=False, default=str)
                if len(text) > longest // _RESULT_SHARE:
                    call[key] = _cut(text, longest // _RESULT_SHARE)
    return [
        CoachBrief.Example(
            conversation=_cut(turns, longest),
            score=round(attempt.score or 0, 2),
            passed=attempt.status == "passed",
            reasons=_cut(reasons(attempt), longest),
        )
        for attempt, turns in zip(attempts, conversations, strict=True)
    ]


def _refer_to_first_opening(first_turns: Sequence[dict[str, Any]]) -> None:
    for turn in first_turns[1:]:
        shared = os.path.commonprefix([first_turns[0]["user"], turn["user"]])  # noqa: RUF071
        end = shared.rfind("\n") + 1 or shared.rfind(" ") + 1
        if end >= SHARED_OPENING:
            turn["user"] = f"[opens as in the first attempt] {turn['user'][end:]}"


def _cut(value: Any, longest: int) -> Any:
    """Shortens texts in the middle and lists at the end, and says so where it does."""
    if isinstance(value, str) and len(value) > longest:
        half = longest // 2
        return f"{value[:half]} [{len(value) - 2 * half} characters cut] {value[-half:]}"
    if isinstance(value, list):
        most = max(1, longest // 75)
        kept = [_cut(each, longest) for each in value[:most]]
        if len(value) > most:
            note = f"[{len(value) - most} more cut]"
            kept.append(note if isinstance(value[0], str) else {"cut": note})
        return kept
    if isinstance(value, dict):
        return {key: _cut(each, longest) for key, each in value.items()}
    return value
