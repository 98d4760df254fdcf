"""Reads the new text out of a coach's reply, and says when a reply must not be used."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from evalkit.core.thinking import without_thinking

OPEN, CLOSE = "<new_instruction>", "</new_instruction>"

_WRAPPED = re.compile(
    r"(?:(?P<preamble>[^`]{0,300}?):\**\s*\n)?(?P<fence>`{3,})[\w-]*[ \t]*\n"
    r"(?P<body>.*?)\n?(?P=fence)(?P<rest>[^`]*)",
    re.DOTALL,
)
_ANNOUNCES = re.compile(
    r"\b(here|new|improved|revised|rewritten|updated)\b.*\b(instructions?|prompt|version)\b",
    re.IGNORECASE,
)
_NAME = re.compile(r"\b[A-Za-z]+(?:_[A-Za-z]+)+\b")
# A line in which the coach speaks to its reader, where it should speak to the agent.
_REMARK = re.compile(
    r"""^\W*(
        (sure|certainly|of\ course|absolutely)[!,.]
      | here(['’]s|\ is)\b.*\b(instruction|prompt|version|description)\b
      | (let\ me\ know|i\ hope|hope\ this)\b
      | ((note|explanation)\W+)?i(['’]ve|\ have|\ also)?
        \ (added|changed|clarified|kept|removed|revised|rewr[io]t\w+|updated)\b
      | (changes\ made|explanation\ of\ (the\ )?changes)\b
      | (.*\b(this|the|these)\ )?(improved|revised|rewritten|updated)
        \ (instruction|prompt|rubric)s?\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)


def mark(text: str) -> str:
    return f"{OPEN}\n{text}\n{CLOSE}"


def read(reply: str) -> str:
    """What stands between the marks. A simulator, or a model that forgets them, answers bare."""
    text = without_thinking(reply)  # a reply that a run has stored may still hold some
    if OPEN in text:
        marked, closed, _ = text.rpartition(CLOSE)
        text = marked.rpartition(OPEN)[2] if closed else ""
    return _unwrap(text.strip())


def is_cut_off(reply: str, *, stopped_early: bool) -> bool:
    """Once the closing mark is there the text is whole, however the reply went on."""
    if OPEN in reply:
        return reply.rfind(CLOSE) < reply.rfind(OPEN)
    return stopped_early


def find_remarks(text: str, parent: str) -> list[str]:
    """The coach's own remarks. A line that the user wrote is never one."""
    return [line for line in text.splitlines() if _REMARK.match(line) and line not in parent]


def strip_small_talk(text: str, parent: str) -> str:
    """Takes off a greeting and a farewell. A remark in between has no clear end, so it stays."""
    lines, remarks = text.splitlines(), find_remarks(text, parent)
    for end in (0, -1):
        while lines and (lines[end] in remarks or not lines[end].strip()):
            del lines[end]
    return _unwrap("\n".join(lines))


def restore_names(text: str, parent: str, brief: str) -> str:
    """Undoes the respelling of a name such as `cancel_authorisation`, which must match exactly."""
    unescaped = re.sub(r"\\[nrt]", " ", brief)  # it is JSON
    known = sorted(set(_NAME.findall(f"{parent} {unescaped}")))

    def restore(name: re.Match[str]) -> str:
        slips = len(name[0]) // 10
        nearest = process.extractOne(
            name[0], known, scorer=Levenshtein.distance, score_cutoff=min(slips, 2)
        )
        return nearest[0] if nearest else name[0]

    return _NAME.sub(restore, text)


def restore_opening(text: str, parent: str, answers: Iterable[str]) -> str:
    """Undoes the rewording of a first line that the coach was asked to keep.

    That line often holds the output format, and a paraphrase loses words like "and nothing else".
    """
    opening = parent.strip().partition("\n\n")[0]
    first, _, rest = text.partition("\n")
    if "\n" in opening or opening in text or not rest:
        return text
    # A line that says much more, or adds a missing answer, is a mend and no mere rewording.
    if len(first) > 1.5 * len(opening) or any(a in first and a not in opening for a in answers):
        return text
    return f"{opening}\n{rest}" if fuzz.partial_ratio(first, opening) >= 70 else text


def _unwrap(text: str) -> str:
    """A fence is taken off only where it wraps the instruction, and never where it is inside it."""
    if found := _WRAPPED.fullmatch(text):
        preamble = found["preamble"]
        if _ANNOUNCES.search(preamble) if preamble else not found["rest"]:
            text = found["body"].strip()
    # Asked in JSON, a small model may answer in kind.
    with suppress(ValueError, RecursionError):
        if isinstance(data := json.loads(text, strict=False), dict):
            for key in ("new_instruction", "instruction"):
                if isinstance(data.get(key), str):
                    return str(data[key]).strip()
    return text
