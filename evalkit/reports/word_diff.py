"""What changed between two instructions, word by word. The terminal and the pages both show it."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import Literal, NamedTuple

from evalkit._util.redaction import redact

CONTEXT_LINES = 1
CONTEXT_CHARACTERS = 80

_LARGEST_TABLE = 400_000_000
"""In bits, one for each pair of words. Longer passages get a rougher alignment that needs none."""
_MOST_EDITS = 10_000
"""In one such long passage. Past this it shows as replaced, since aligning it would be slow."""
_LEAST_SHARED = 0.3
"""Of the shorter of two passages. With less in common, they read better one after the other."""
_LONGEST_COINCIDENCE = 10

# Thai, Lao, Tibetan, Myanmar, Khmer, Chinese and Japanese, in which each character is compared.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_MARKS = "".join(c for c in map(chr, range(0xE00, 0x1800)) if unicodedata.category(c)[0] == "M")
_PUNCTUATION = r"!-/:-@\[-`{-~"
_SPACED_WORD = rf"[^\s{_UNSPACED}{_PUNCTUATION}]+[{_PUNCTUATION}]*"
_WORD = re.compile(rf"([{_UNSPACED}][{_MARKS}、。]*|{_SPACED_WORD}|.)([^\S\n]*)", re.DOTALL)
"""A word, and the space that follows it."""

Kind = Literal["same", "removed", "added"]
Block = tuple[str, str]
"""A stretch of text, before and after."""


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
    from rapidfuzz.distance import Indel  # not at the top: a plain exam shows no diff

    old, new = ([f"{line}\n" for line in text.splitlines()] for text in (before, after))
    opcodes = Indel.opcodes(old, new).as_list()
    blocks = [("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in opcodes]
    for removed, added in _join_changes(blocks, lambda same, _: same.isspace()):
        if removed == added:
            yield from _whole_lines("same", removed)
        elif pieces := _compare_words(removed, added):
            yield from _break_into_lines(pieces)
        else:
            yield from _whole_lines("removed", removed)
            yield from _whole_lines("added", added)


def split_words(text: str) -> list[str]:
    return [word for word, _ in _WORD.findall(text)]


def _compare_words(before: str, after: str) -> list[Piece]:
    """Empty if the two passages have too little in common."""
    pieces: list[Piece] = []
    for removed, added in _join_changes(_align_words(before, after), _is_coincidence):
        if removed == added:
            pieces.append(Piece("same", removed))
        else:
            space = " " if removed.endswith(" ") and added.endswith(" ") else ""
            old, new = removed.removesuffix(space), added.removesuffix(space)
            pieces += [Piece("removed", old), Piece("added", new), Piece("same", space)]
    shared = sum(len(text.strip()) for kind, text in pieces if kind == "same")
    return pieces if shared > _LEAST_SHARED * min(len(before), len(after)) else []


def _align_words(before: str, after: str) -> Iterator[Block]:
    from rapidfuzz.distance import Indel, Levenshtein

    old, new = _WORD.findall(before), _WORD.findall(after)
    words = [word for word, _ in old], [word for word, _ in new]
    if len(old) * len(new) <= _LARGEST_TABLE:
        opcodes = Indel.opcodes(*words)
    elif (edits := Levenshtein.distance(*words, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        opcodes = Levenshtein.opcodes(*words, score_hint=edits)
    else:
        yield before, after
        return
    for change, a, b, c, d in opcodes.as_list():
        if change == "equal":  # but perhaps not in the spaces
            yield from zip(chain(*old[a:b]), chain(*new[c:d]), strict=True)
        else:
            yield "".join(chain(*old[a:b])), "".join(chain(*new[c:d]))


def _join_changes(blocks: Iterable[Block], is_slight: Callable[[str, int], bool]) -> list[Block]:
    """Two changes become one where what parts them is slight, given the size of the smaller."""
    blocks = _merge([block for block in blocks if any(block)])
    sizes = [max(map(len, block)) for block in blocks]
    inner = range(1, len(blocks) - 1)
    slight = {n for n in inner if is_slight(blocks[n][0], min(sizes[n - 1], sizes[n + 1]))}
    return _merge(blocks, slight)


def _is_coincidence(same: str, change: int) -> bool:
    """A space or a small word that two rewritten phrases happen to share."""
    return "\n" not in same and len(same.strip()) < min(_LONGEST_COINCIDENCE, change)


def _merge(blocks: list[Block], changed: Collection[int] = ()) -> list[Block]:
    """Joins neighbouring changes. The blocks numbered in `changed` count as such."""
    runs = groupby(enumerate(blocks), lambda each: each[0] in changed or each[1][0] != each[1][1])
    groups = ([block for _, block in run] for _, run in runs)
    return [("".join(old for old, _ in g), "".join(new for _, new in g)) for g in groups]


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
