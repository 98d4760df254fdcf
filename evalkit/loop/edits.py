"""Works out a rewrite's edits, sentence by sentence, and writes the text with only some of them."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import product

from rapidfuzz.distance import LCSseq

CHANGED = 0.6
"""The share of words in common from which a new sentence is a change of one that is gone."""
REPLACED = 0.3
"""From here to `CHANGED` it may stand for that sentence or not, so each is an edit of its own."""

# Fenced blocks and braces come first, so that the ends of sentences inside them are passed over.
_BOUNDARY = re.compile(
    r"""
    ```.*?``` | \{(?:[^{}]|\{[^{}]*\})*\}
    | (?<=[\w,])[ ]*\n[ ]*(?=[a-z])(?![\w ]{1,60}:|[a-z][.)]\s)      # a wrapped line goes on
    | \([^()\n]*\) | "[^"\n]*[^"\n.!?]" | (?<=[(\s])"[^"\n]*"(?=[,;)]|[ ][a-z])
    | (?:^|(?<=\s))(?:e\.g|i\.e|vs)\.[ ]
    | (?P<gap>\s*\n\s* | (?<=[.!?])[ \t]+ | (?<=[\u3002\uff01\uff1f])[ \t]*)
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_SPEAKER = re.compile(r"^\w[\w ]{0,20}:", re.MULTILINE)
_NUMBERED = re.compile(r"(\d{1,2}|[a-zA-Z])\.")
# Chinese and Japanese set no space between words, so each character counts as one.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")


@dataclass(frozen=True, eq=False)
class Edit:
    """Adds, removes, changes or moves one sentence or line of the text `name`."""

    name: str
    old: str
    new: str
    overrides: bool
    """It takes a sentence of the user's away, or seems to stand in for one."""


@dataclass(frozen=True)
class _Sentence:
    text: str
    before: str
    after: str
    """The white space around it."""


@dataclass(frozen=True)
class _Row:
    """A sentence by its place in the old text, in the new one, or in both if it has no edit."""

    old: int | None
    new: int | None
    edit: Edit | None = None


class Rewrite:
    def __init__(self, name: str, old: str, new: str) -> None:
        self._texts = old, new
        self._old, self._new = _split(old), _split(new)
        self._rows = list(self._align(name))
        self.edits = list(dict.fromkeys(row.edit for row in self._rows if row.edit))

    def write(self, kept: Collection[Edit]) -> str:
        """The old text with those of its edits that are in `kept`."""
        applied = [edit in kept for edit in self.edits]
        if not any(applied) or all(applied):
            return self._texts[any(applied)]
        rows = [r for r in self._rows if not r.edit or (r.edit in kept) == (r.old is None)]
        pieces = []
        for n, row in enumerate(rows):
            pieces += [self._separate(rows[n - 1], row) if n else "", self._read(row).text]
        return "".join(pieces)

    def _read(self, row: _Row) -> _Sentence:
        return self._new[row.new or 0] if row.old is None else self._old[row.old]

    def _separate(self, first: _Row, second: _Row) -> str:
        """As in a text where they are neighbours. Otherwise the wider of their own gaps."""
        if first.old is not None and second.old == first.old + 1:
            return self._old[first.old].after
        if first.new is not None and second.new == first.new + 1:
            return self._new[first.new].after
        gaps = [self._read(second).before, self._read(first).after]
        if second.new is not None:
            gaps.append(self._new[second.new].before)
        return max(gaps, key=lambda gap: (gap.count("\n"), bool(gap))) or "\n"

    def _align(self, name: str) -> Iterator[_Row]:
        old, new = ([" ".join(s.text.split()) for s in side] for side in (self._old, self._new))
        blocks = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
        spans = [(tag == "equal", range(a, b), range(c, d)) for tag, a, b, c, d in blocks]
        gone = {i: old[i] for same, olds, _ in spans if not same for i in olds}
        come = {j: new[j] for same, _, news in spans if not same for j in news}
        pairs = _pair(gone, come)
        removals = {i: Edit(name, self._old[i].text, "", True) for i in gone}
        additions = {j: Edit(name, "", self._new[j].text, j in pairs) for j in come}
        for j, (i, likeness) in pairs.items():
            if likeness >= CHANGED:
                removals[i] = additions[j] = Edit(name, removals[i].old, additions[j].new, True)
        for same, olds, news in spans:
            if same:
                yield from map(_Row, olds, news)
                continue
            # An old sentence goes back just before its successor, or else after its old neighbour.
            places = {i: j for j, (i, _) in pairs.items() if i in olds and j in news}
            rows = [((j, 1), _Row(None, j, additions[j])) for j in news]
            place = (news.start, 0)
            for i in olds:
                place = max(place, (places.get(i, 0), 0))
                rows.append((place, _Row(i, None, removals[i])))
                place = max(place, (places.get(i, -1), 2))
            yield from (row for _, row in sorted(rows, key=lambda each: each[0]))


def list_sentences(text: str) -> list[str]:
    return [each.text for each in _split(text)]


def list_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def measure_likeness(first: str, second: str) -> float:
    """The share of their words that both have, in the same order."""
    a, b = list_words(first), list_words(second)
    return 2 * LCSseq.similarity(a, b) / (len(a) + len(b)) if a and b else float(first == second)


def _pair(gone: dict[int, str], come: dict[int, str]) -> dict[int, tuple[int, float]]:
    """For new sentences, the old one that each is most like, and how like it."""
    scored = []
    for (i, old), (j, new) in product(gone.items(), come.items()):
        likeness, words = measure_likeness(old, new), list_words(old)
        if len(words) > 1 and list_words(new)[: len(words)] == words:  # with one more clause
            likeness = max(likeness, CHANGED)
        if _abridges(list_words(new), words):
            scored.append((-max(likeness, REPLACED), i, j))
        elif likeness >= REPLACED and 3 * len(new) > len(old):
            scored.append((-likeness, i, j))
    pairs: dict[int, tuple[int, float]] = {}
    taken = set()
    for unlikeness, i, j in sorted(scored):
        if j not in pairs and i not in taken:
            pairs[j] = i, -unlikeness
            taken.add(i)
    return pairs


def _abridges(new: list[str], old: list[str]) -> bool:
    """Whether a sentence is a piece of a long one, which it would repeat if that came back."""
    return len(new) > 3 and 4 * LCSseq.similarity(new, old) >= 3 * len(new)


def _find_examples(text: str) -> list[tuple[int, int]]:
    """Runs of lines such as "User: ..." and "You: ...", of which one alone would mislead."""
    speakers = [re.escape(each) for each, n in Counter(_SPEAKER.findall(text)).items() if n > 1]
    if len(speakers) < 2:
        return []
    example = rf"^{speakers[0]}.*(?:\n(?:{'|'.join(speakers[1:])}).*)+(?<!\s)"
    return [found.span() for found in re.finditer(example, text, re.MULTILINE)]


def _split(text: str) -> list[_Sentence]:
    text, sentences, begin, before = text.strip(), [], 0, ""
    examples = _find_examples(text)
    for found in _BOUNDARY.finditer(text):
        piece = text[begin : found.start()]
        if any(start < found.start() < end for start, end in examples):
            continue
        if found["gap"] is not None and piece and not _NUMBERED.fullmatch(piece):
            sentences.append(_Sentence(piece, before, found["gap"]))
            begin, before = found.end(), found["gap"]
    return [*sentences, _Sentence(text[begin:], before, "")] if text[begin:] else sentences
