"""What changed between two instructions, word by word. The terminal and the pages both show it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Literal, NamedTuple

from evalkit._util.redaction import redact

CONTEXT_LINES = 1
CONTEXT_CHARACTERS = 80

# Thai, Lao, Tibetan, Myanmar, Khmer, Chinese and Japanese, in which each character is compared.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_MARKS = "".join(c for c in map(chr, range(0xE00, 0x1800)) if unicodedata.category(c)[0] == "M")
_PUNCTUATION = r"!-/:-@\[-`{-~"
_SPACED_WORD = rf"[^\s{_UNSPACED}{_PUNCTUATION}]+[{_PUNCTUATION}]*"
_WORD = re.compile(rf"([{_UNSPACED}][{_MARKS}、。]*|{_SPACED_WORD}|.)([^\S\n]*)", re.DOTALL)
"""A word, and the space that follows it."""

Kind = Literal["same", "removed", "added"]
_KINDS: dict[int, Kind] = {-1: "removed", 0: "same", 1: "added"}


class Piece(NamedTuple):
    kind: Kind
    text: str


class Line(NamedTuple):
    kind: Kind | Literal["edited", "gap"]
    pieces: list[Piece]


Changes = dict[str, list[Line]]
"""By agent, for those whose instruction changed."""


def find_changes(before: Mapping[str, str], after: Mapping[str, str]) -> Changes:
    # Masked first, as a secret would no longer be recognised once it is in pieces.
    return {
        agent: list(_shorten(compare(redact(before.get(agent, "")), redact(after.get(agent, "")))))
        for agent in {**before, **after}
        if before.get(agent, "") != after.get(agent, "")
    }


def compare(before: str, after: str) -> Iterator[Line]:
    """Every line of both texts. Lines are matched first, and then the words of the rest."""
    lines = _diff(*([f"{line}\n" for line in text.splitlines()] for text in (before, after)))
    for same, run in groupby(lines, lambda piece: piece.kind == "same"):
        texts = dict(run)
        if same or len(texts) == 1:
            yield from _whole_lines(*texts.popitem())
        else:
            yield from _break_into_lines(list(_diff_words(texts["removed"], texts["added"])))


def split_words(text: str) -> list[str]:
    return [word for word, _ in _WORD.findall(text)]


def _split_with_spaces(text: str) -> list[str]:
    return list(filter(None, chain(*_WORD.findall(text))))


def _diff_words(old: str, new: str) -> Iterator[Piece]:
    """A line break counts as a space, unless the wrapping is all that changed."""
    sides = [text[:-1].replace("\n", " ") + "\n" for text in (old, new)]
    before, after = map(_split_with_spaces, (old, new) if sides[0] == sides[1] else sides)
    at = 0
    for kind, text in _diff(before, after, tidy=True):
        if kind != "removed":
            text, at = new[at : at + len(text)], at + len(text)
        yield Piece(kind, text)


def _diff(old: list[str], new: list[str], *, tidy: bool = False) -> list[Piece]:
    """`tidy` joins changes that only a word or a space parts, shared by chance."""
    from diff_match_patch import diff_match_patch  # not at the top: a plain exam shows no diff

    # The library compares characters, so each distinct token is given one.
    codes = {token: chr(n) for n, token in enumerate(dict.fromkeys(old + new))}
    tokens, differ = list(codes), diff_match_patch()
    found = differ.diff_main(*("".join(map(codes.__getitem__, side)) for side in (old, new)), False)
    if tidy:
        differ.diff_cleanupEfficiency(found)
    return [Piece(_KINDS[op], "".join(tokens[ord(code)] for code in text)) for op, text in found]


def _whole_lines(kind: Kind, text: str) -> Iterator[Line]:
    return (Line(kind, [Piece(kind, line)]) for line in text.splitlines())


def _break_into_lines(pieces: Sequence[Piece]) -> Iterator[Line]:
    line: list[Piece] = []
    for kind, text in pieces:
        *ended, rest = text.split("\n")
        for each in ended:
            # A line break that is all of a change would otherwise leave no trace.
            shown = f"{each}↵" if kind != "same" and text.isspace() else each
            yield from _classify([*line, Piece(kind, shown)])
            line = []
        line.append(Piece(kind, rest))
    if any(text for _, text in line):
        yield from _classify(line)


def _classify(pieces: list[Piece]) -> Iterator[Line]:
    """A line that keeps none of its words shows as one line out and one in."""
    runs = groupby((each for each in pieces if each.text), lambda each: each.kind)
    filled = [Piece(kind, "".join(each.text for each in run)) for kind, run in runs] or pieces[-1:]
    if all(kind == "same" for kind, _ in filled):
        yield Line("same", filled)
    elif any(kind == "same" and text.strip() for kind, text in filled):
        yield Line("edited", filled)
    else:
        for side in dict.fromkeys(kind for kind, _ in filled if kind != "same"):
            text = "".join(text for kind, text in filled if kind in (side, "same"))
            yield Line(side, [Piece(side, text)])


def _shorten(lines: Iterator[Line]) -> Iterator[Line]:
    """Leaves out the unchanged text that is far from any change."""
    runs = [list(run) for _, run in groupby(lines, lambda line: line.kind == "same")]
    for n, run in enumerate(runs):
        head, tail = CONTEXT_LINES * (n > 0), CONTEXT_LINES * (n < len(runs) - 1)
        if run[0].kind == "same" and len(run) > head + tail + 1:
            run = [*run[:head], Line("gap", [Piece("same", "⋯")]), *run[len(run) - tail :]]
        for kind, pieces in run:
            last = len(pieces) - 1
            yield Line(kind, [_trim(p, k > 0 or not last, k < last) for k, p in enumerate(pieces)])


def _trim(piece: Piece, keep_start: bool, keep_end: bool) -> Piece:
    if piece.kind != "same" or len(piece.text) <= 3 * CONTEXT_CHARACTERS:
        return piece
    start = "".join(chain(*_WORD.findall(piece.text[:CONTEXT_CHARACTERS])[:-1])).rstrip()
    end = "".join(chain(*_WORD.findall(piece.text[-CONTEXT_CHARACTERS:])[1:]))
    return Piece("same", f"{start} " * keep_start + "…" + f" {end}" * keep_end)
