"""Reads a simulated user's reply. A small model adds much that no user would say."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from rapidfuzz.distance import LCSseq

from evalkit._util.values import list_words

STOP_SIGNAL = "</finished>"

ECHO = 6
"""A message is an echo if this many of its words, and over a third, follow one of the agent's."""

_STOP = re.compile(r"[`*]*<\s*/?\s*finished\s*/?\s*>[`*]*", re.IGNORECASE)
_OWN_LABEL = re.compile(
    r"\A[\s*#]*(?:(?:simulated )?user|customer|response|message)\**:\**\s*", re.IGNORECASE
)
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')
# The words of ADK's prompt. They would show the agent the plan, and that this is a test.
_OUT_OF_ROLE = re.compile(
    r"(?i:conversation plan)|Conversation History|Simulated User|\bPROTOCOL\**:|<protocol>"
    r"|<\|\w+\|>"  # a mark of some chat template, such as one made up in place of the stop signal
    r"|(?i:\bstep [123]\W+(?:analy[sz]|choose|formulate))"
    r"|^\W*(?:(?i:action|protocol)\W+)*(?:ANSWER|ADVANCE|INTERVENE|CORRECT|END)\**(?::|$)",
    re.MULTILINE,
)
_YES = re.compile(r"\W*(?:yes|(?:i )?approved?)\b", re.IGNORECASE)
# "Yes, but do not close it" is no consent.
_RESERVATION = re.compile(r"\b(?:not|never|but|instead|cannot)\b|n['’]t\b", re.IGNORECASE)
# "No problem, go ahead" is no refusal.
_NO = re.compile(r"\W*(?:no(?! +\w)|(?:i )?reject(?:ed)?)\b", re.IGNORECASE)


class Said(NamedTuple):
    text: str
    """Empty where the user leaves without a word."""
    is_last: bool


def read_message(reply: str, agents: Collection[str]) -> Said | None:
    """`None` if the model did not write as the user. `agents` are the names in the dialogue."""
    names = "|".join(map(re.escape, ["agent", "assistant", *agents]))
    # A model may go on to write the agent's answer, and an ending that has not happened.
    own = re.split(rf"(?im)^[ *]*(?:{names})\**:", reply, maxsplit=1)[0]
    first, *after = map(_unwrap, _STOP.split(_unwrap(own)))
    # What follows the signal is the message only if none precedes it, and may be a remark on it.
    pieces = [first, *(each for each in after if not _OUT_OF_ROLE.search(each))]
    text, is_last = next((each for each in pieces if each.strip("`*_.- \n")), ""), bool(after)
    if _OUT_OF_ROLE.search(text) or not (text or is_last):
        return None
    # A clean reply goes letter for letter, as in `adk eval`.
    return Said(reply if text == reply.strip() else text, is_last)


def is_echo(message: str, heard: Iterable[str]) -> bool:
    """Whether it says again what the agent said, as a model does that has lost its part."""
    words = list_words(message)
    shared = max((LCSseq.similarity(words, list_words(each)) for each in heard), default=0)
    return shared >= ECHO and 3 * shared > len(words)


def read_decision(reply: str) -> bool | None:
    """Whether the user allows a call. `None` unless the reply opens with a plain yes or no."""
    text = _unwrap(reply).removeprefix("Answer:")
    if _YES.match(text) and not _RESERVATION.search(text):
        return True
    return False if _NO.match(text) else None


def _unwrap(text: str) -> str:
    text = _OWN_LABEL.sub("", text).strip()
    return quoted[1].strip() if (quoted := _QUOTED.fullmatch(text)) else text
