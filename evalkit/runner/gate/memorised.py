"""Finds the test cases that a candidate has learnt by heart, from what its new text quotes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from evalkit.core.case import Case
from evalkit.store.gate import Leak

# A number, a character of a script that sets no spaces (Thai to Burmese, Khmer, kana, Han), or a
# word. Numbers stay whole, so that 45 is not found in 45.5.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[{_UNSPACED}]|[^\s\d.,{_UNSPACED}]+")


def find_memorised(
    test: Sequence[Case], unsealed: Sequence[Case], old: Iterable[str], new: Iterable[str]
) -> dict[str, Leak]:
    """The id of each such case, with what is quoted: its `question` or its `answer`.

    `old` are the baseline's texts and `new` the candidate's. `unsealed` are train and val, from
    which anything may be learnt.
    """
    before, after = _join(old), _join(new)

    def list_quoted(texts: Iterable[str]) -> list[str]:
        phrases = filter(str.strip, map(_spell, texts))
        return [each for each in phrases if each in after and each not in before]

    asked = _join(text for case in unsealed for text in _list_said(case))
    answers = [(case.question, _join(_list_answers(case))) for case in (*test, *unsealed)]

    def is_own(answer: str, question: str) -> bool:
        return not any(answer in theirs for other, theirs in answers if other != question)

    found: dict[str, Leak] = {}
    for case in test:
        if any(each not in asked for each in list_quoted(_list_said(case))):
            found[case.id] = "question"
        elif any(is_own(each, case.question) for each in list_quoted(_list_answers(case))):
            found[case.id] = "answer"
    return found


def _list_said(case: Case) -> Iterator[str]:
    yield from (turn.user for turn in case.turns)
    yield from _list_values(case.scenario)


def _list_answers(case: Case) -> Iterator[str]:
    for turn in case.turns:
        yield turn.reference or ""
        yield from _list_values([call.args for call in turn.calls or ()])
    if case.assertions:
        yield from _list_values([case.assertions.equals, case.assertions.contains])
    yield from _list_values(case.final_state)


def _list_values(data: object) -> Iterator[str]:
    """The texts in JSON data, without its keys."""
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for each in data.values() if isinstance(data, dict) else data:
            yield from _list_values(each)


def _join(texts: Iterable[str]) -> str:
    return "\n".join(map(_spell, texts))


def _spell(text: str) -> str:
    """Its words with a space around each, so that `in` finds only whole ones."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    spaced = "".join(" " if _is_separator(each) else each for each in plain)
    return f" {' '.join(token.replace(',', '') for token in _TOKEN.findall(spaced))} "


def _is_separator(character: str) -> bool:
    return character not in ".," and unicodedata.category(character)[0] not in "LMN"
