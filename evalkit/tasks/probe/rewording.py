"""Says a request differently, and keeps its names, ids and amounts."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from random import Random

from evalkit._util.values import list_leaves, list_words, spell
from evalkit.core.case import Case, Turn
from evalkit.core.transcript import Transcript
from evalkit.parts.models import Grader

REMARKS = (
    "By the way, it has been raining here all week.",
    "Sorry if this is brief, I am typing on my phone.",
    "My neighbour is mowing the lawn again, so it is hard to think.",
)

MOST_TYPOS = 3
ASKINGS = 2

_PARAPHRASE = """\
Rewrite the message in other words, in the same language. It must ask for exactly the same, with \
nothing added or left out. Copy every name, id, number and amount letter for letter. Do not answer \
the message. Reply with the new message alone."""

_TOKEN = re.compile(r"\S+")
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'|`[^`]*`|“[^”]*”|«[^»]*»)(?!\w)""")
_PUNCTUATION = ".,;:!?()"
_ENDS_SENTENCE = re.compile(r"(?:^|[.!?:]\s|\n)\s*$")
_NUMBERS = re.compile(
    r"zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w{3,5}teen|half|dozen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion",
    re.IGNORECASE,
)


def read_messages(case: Case, passed: Transcript) -> list[str]:
    """A simulated user's later messages are its model's, so a goal has only its opening."""
    return [passed.turns[0].user] if case.scenario else [turn.user for turn in case.turns]


def replace_messages(case: Case, messages: Sequence[str]) -> Case:
    if case.scenario:
        scenario = case.scenario | {"starting_prompt": messages[0]}
        return case.model_copy(update={"scenario": scenario})
    turns = [_replace_text(turn, text) for turn, text in zip(case.turns, messages, strict=True)]
    return case.model_copy(update={"turns": turns})


def list_values(case: Case, passed: Transcript) -> set[str]:
    """The words of the case's data. They show a name for what it is, also in lower case."""
    calls = [*(case.expected_calls or ()), *passed.tool_calls]
    mentioned = case.assertions.model_dump(include={"contains"}) if case.assertions else None
    data = [[call.args for call in calls], case.state, case.changes, case.final_state, mentioned]
    values = (each for each in list_leaves(data) if each is not None)
    return {word for each in values for word in list_words(spell(each))}


def add_typos(text: str, values: Collection[str], rng: Random) -> str:
    """Swaps two inner letters of a few plain words."""
    kept = [span for span, _ in _find_kept(text, values)]
    spots = []
    for token in _TOKEN.finditer(text):
        word, start = token[0].rstrip(_PUNCTUATION), token.start()
        is_plain = word.isalpha() and word.islower() and not any(start in each for each in kept)
        is_unit = re.fullmatch(r"\d ", text[max(0, start - 2) : start])
        swaps = [start + n for n in range(1, len(word) - 2) if word[n] != word[n + 1]]
        if is_plain and not is_unit and swaps:
            spots.append(rng.choice(swaps))
    letters = list(text)
    for n in rng.sample(spots, min(len(spots), MOST_TYPOS)):
        letters[n], letters[n + 1] = letters[n + 1], letters[n]
    return "".join(letters)


def add_remark(text: str, rng: Random) -> str:
    """In a paragraph of its own, where it cannot join an id or an amount."""
    return f"{text}\n\n{rng.choice(REMARKS)}" if text.strip() else text


async def paraphrase(text: str, values: Collection[str], writer: Grader, seed: int) -> str:
    """Gives `text` itself unless the model finds other words that keep all that must stay."""
    for asking in range(ASKINGS if text.strip() else 0):
        reply = (await writer.ask(_PARAPHRASE, text, sample=seed * ASKINGS + asking)).strip()
        if reply != text and keeps_values(text, reply, values):
            return reply
    return text


def keeps_values(old: str, new: str, values: Collection[str]) -> bool:
    """Whether both have the same names, ids and amounts, with the numbers in the same order."""
    before, after = ([word for _, word in _find_kept(text, values)] for text in (old, new))
    # A name may move to the start of a sentence or from there, where its capital tells nothing.
    olds, news = (Counter(t.strip(_PUNCTUATION) for t in text.split()) for text in (old, new))
    lost = [each for each in before if each not in after and each not in news]
    added = [each for _, each in _find_kept(new, ()) if each not in before and each not in olds]
    figures = [[each for each in kept if re.search(r"\d", each)] for kept in (before, after)]
    return bool(new) and not lost and not added and figures[0] == figures[1]


def _find_kept(text: str, values: Collection[str]) -> Iterator[tuple[range, str]]:
    """The place and text of whatever may be a name, an id or an amount."""
    yield from ((range(*found.span()), found[0]) for found in _QUOTED.finditer(text))
    for token in _TOKEN.finditer(text):
        word, start = token[0].rstrip(_PUNCTUATION).lstrip("("), token.start()
        opens = _ENDS_SENTENCE.search(text, max(0, start - 20), start) or not text[:start].strip()
        has_capital = any(map(str.isupper, word[1:] if opens else word))
        if (
            (has_capital and not re.fullmatch(r"I(\W\w+)?", word))
            or re.search(r"[\d_@/#$€£%]|\w\.\w", word)
            or any(each in values or _NUMBERS.fullmatch(each) for each in _split(word))
        ):
            yield range(start, start + len(token[0].rstrip(_PUNCTUATION))), word


def _split(word: str) -> list[str]:
    return list_words(word)


def _replace_text(turn: Turn, text: str) -> Turn:
    """A message in several parts changes only if one of them holds all its text."""
    if turn.parts is None:
        return turn.model_copy(update={"user": text})
    parts = [
        each | {"text": text} if each.get("text") == turn.user else each for each in turn.parts
    ]
    return turn if parts == turn.parts else turn.model_copy(update={"user": text, "parts": parts})
