"""Finds copies of a case, which are one piece of evidence however many there are."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from statistics import fmean

from evalkit.core.case import Case, Turn

Copies = Mapping[str, str]
"""The id of each copy, with that of the first case that asks the same."""

# Here punctuation is part of what is asked: 1.50 is not 150, -5 is not 5, and 5% is not 5.
_IN_A_NUMBER = re.compile(r"((?<=\d)[\W_]+(?=\d)|(?<!\w)[-.](?=\d)|%)")


def find_copies(cases: Iterable[Case]) -> dict[str, str]:
    """Copies differ at most in case, spacing and punctuation, and in what is expected of them."""
    by_words = defaultdict(list)
    for case in {case.id: case for case in cases}.values():
        if case.turns or case.scenario:
            by_words[tuple(_normalise(turn.user) for turn in case.turns)].append(case)
    copies: dict[str, str] = {}
    for alike in by_words.values():
        firsts: dict[str, str] = {}
        for case in alike if len(alike) > 1 else ():
            if (first := firsts.setdefault(hash_question(case), case.id)) != case.id:
                copies[case.id] = first
    return copies


def fold(values: Mapping[str, float], copies: Copies) -> Mapping[str, float]:
    """From a number for each case to one for each distinct case: the mean over its copies."""
    if not copies:
        return values
    groups = defaultdict(list)
    for case, value in values.items():
        groups[copies.get(case, case)].append(value)
    return {case: fmean(group) for case, group in groups.items()}


def hash_question(case: Case) -> str:
    """Equal for copies, and for no other cases."""
    turns = list(map(_normalise_turn, case.turns))
    # With `extra_columns`, the question would leave out the stubs that a table gave.
    return case.model_copy(update={"turns": turns, "extra_columns": False}).question


def _normalise_turn(turn: Turn) -> Turn:
    parts = [
        part | {"text": _normalise(part["text"])} if part.get("text") else part
        for part in turn.parts or ()
    ]
    return Turn(user=_normalise(turn.user), parts=parts)


@lru_cache(maxsize=4096)
def _normalise(text: str) -> str:
    pieces = _IN_A_NUMBER.split(unicodedata.normalize("NFC", text).casefold())
    filler = dict.fromkeys(ord(each) for each in set(text) if _is_filler(each))
    pieces[::2] = [words.translate(filler) for words in pieces[::2]]
    pieces[1::2] = ["".join(marks.split()) or " " for marks in pieces[1::2]]
    return "".join(pieces)


def _is_filler(character: str) -> bool:
    """Spacing, punctuation and invisible marks, but no symbol such as $ or +."""
    return character.isspace() or unicodedata.category(character).startswith(("P", "Cf"))
