"""Finds the test cases whose question or answer a candidate's new text quotes."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from evalkit._util.values import walk
from evalkit.core.assertions import Approx
from evalkit.core.case import Case
from evalkit.core.matching import list_numbers, spell_numbers
from evalkit.gate.record import Leak

# A number, a character of a script that sets no spaces (Thai to Burmese, Khmer, kana, Han), or a
# word. Numbers stay whole, so that 45 is not found in 45.5.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"\d+(?:\.\d+)*|[{_UNSPACED}]|[^\s\d.,{_UNSPACED}]+")

# One piece of a regular expression's syntax. Only `escaped` and `first` stand for a character.
_SYNTAX = re.compile(
    r"""
    (?P<gap>
        \(\?<?![^)]*\)                        # what must not be there
      | \(\?(?:P<\w+>|<?=|[a-zA-Z-]*[:)])     # a group's opening, or flags
      | \\[a-zA-Z]                            # a class or an anchor, such as \d or \b
      | \[(?:\^|[^]]*\w-\w)[^]]*]             # a range
      | \{[\d,]+} | \.[*+]
    )
    | \\(?P<escaped>.)
    | \[\\?(?P<first>[^]])[^]]*]
    | [?()]
    """,
    re.VERBOSE,
)


def find_quoted(
    test: Sequence[Case], unsealed: Sequence[Case], old: Iterable[str], new: Iterable[str]
) -> dict[str, Leak]:
    """The id of each such case, with what is quoted: its `question` or its `answer`.

    `old` are the baseline's texts and `new` the candidate's. `unsealed` are train and val, from
    which anything may be learnt.
    """
    old, new = list(old), list(new)
    before, after = _join(old), _join(new)

    def list_quoted(texts: Iterable[str]) -> list[str]:
        phrases = filter(str.strip, map(_spell, texts))
        return [each for each in phrases if each in after and each not in before]

    numbers = _list_numbers(new) - _list_numbers(old)

    def list_quoted_answers(case: Case) -> Iterator[str]:
        yield from list_quoted(_list_answers(case))
        for wanted in case.assertions.approx if case.assertions else ():
            if _is_met(wanted, numbers):
                yield from map(_spell, _list_values(wanted.value))

    asked = _join(text for case in unsealed for text in _list_said(case))
    answers = [(case.question, _join(_list_answers(case))) for case in (*test, *unsealed)]

    def is_own(answer: str, question: str) -> bool:
        return not any(answer in theirs for other, theirs in answers if other != question)

    found: dict[str, Leak] = {}
    for case in test:
        if any(each not in asked for each in list_quoted(_list_said(case))):
            found[case.id] = "question"
        elif any(is_own(each, case.question) for each in list_quoted_answers(case)):
            found[case.id] = "answer"
    return found


def _list_said(case: Case) -> Iterator[str]:
    yield from (turn.user for turn in case.turns)
    yield from _list_values(case.scenario)


def _list_answers(case: Case) -> Iterator[str]:
    for turn in case.turns:
        yield turn.reference or ""
        yield from _list_values([call.args for call in turn.calls or ()])
    if stated := case.assertions:
        yield from _list_values([stated.equals, stated.contains, [n.value for n in stated.approx]])
        yield from (text for pattern in stated.regex for text in _list_literals(pattern))
        yield from _list_constants(stated.json_schema)
    yield from _list_values([call.args for call in case.calls or ()])
    yield from _list_values([case.changes, case.final_state])


def _list_literals(pattern: str) -> list[str]:
    """The text that each alternative of a regular expression spells out."""
    plain = _SYNTAX.sub(lambda m: " " if m["gap"] else m["escaped"] or m["first"] or "", pattern)
    return plain.split("|")


def _list_constants(schema: object) -> Iterator[str]:
    """The values that a JSON Schema prescribes."""
    parts = (each for each in walk(schema) if isinstance(each, dict))
    return _list_values([[each.get("const"), each.get("enum")] for each in parts])


def _list_numbers(texts: Iterable[str]) -> set[Decimal]:
    """As `judge=assertions` would read them in an answer, but for the sign."""
    return {abs(number) for text in texts for number in list_numbers(text)}


def _is_met(wanted: Approx, numbers: Iterable[Decimal]) -> bool:
    return any(wanted.accepts(each) or wanted.accepts(-each) for each in numbers)


def _list_values(data: object) -> Iterator[str]:
    """The texts and numbers in JSON data, without its keys."""
    for each in walk(data):
        if isinstance(each, str):
            yield each
        elif isinstance(each, int | float) and not isinstance(each, bool):
            yield format(Decimal(str(each)), "f")


def _join(texts: Iterable[str]) -> str:
    return "\n".join(map(_spell, texts))


def _spell(text: str) -> str:
    """Its words with a space around each, so that `in` finds only whole ones."""
    spaced = "".join(" " if _is_separator(each) else each for each in spell_numbers(text))
    return f" {' '.join(_TOKEN.findall(spaced))} "


def _is_separator(character: str) -> bool:
    return character not in ".," and unicodedata.category(character)[0] not in "LMN"
