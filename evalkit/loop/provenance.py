"""Where an edit's words come from: a case, the coach's worked example, or the user's advice."""

from collections.abc import Iterable, Sequence

from evalkit._util.pii.stand_ins import StandIns
from evalkit.core.case import Case
from evalkit.loop import coach_examples, coach_reply
from evalkit.loop.edits import Edit, list_sentences, list_words, measure_likeness

QUOTED_WORDS = 5
"""In a row. A shorter message counts if it is quoted whole, and has at least two."""
COPIED = 0.85
"""The likeness from which a sentence is the worked example's."""

_EXAMPLES = (
    coach_examples.CHOICE,
    coach_examples.RULES,
    coach_examples.DESCRIPTION,
    coach_examples.HAND_OFF,
)


def find_personal(edits: Sequence[Edit], data: object, own: str) -> list[Edit]:
    """Those with personal data from the cases' `data` that the user's `own` words lack."""
    personal = StandIns()
    personal.learn(data)
    allowed = personal.list_in(own).keys()
    return [edit for edit in edits if personal.list_in(edit.new).keys() - allowed]


def copies_example(edit: Edit, known: str) -> bool:
    """`known` is all else that the coach may have read, which may have the same names."""
    replies = [coach_reply.read(reply) for _, reply in _EXAMPLES]
    names = {word for reply in replies for word in list_words(reply) if "_" in word}
    if any(name not in known for name in names.intersection(list_words(edit.new))):
        return True
    lines = (line for reply in replies for line in list_sentences(reply))
    return any(
        measure_likeness(line, edit.new) >= COPIED > measure_likeness(line, edit.old)
        for line in lines
    )


def find_advised(edits: Sequence[Edit], advice: str) -> list[Edit]:
    """Those that echo the advice. If none does, it may be about the whole text, as "Write in
    French" is, and then any edit may follow it."""
    changed = {edit: list_stems(edit.old) ^ list_stems(edit.new) for edit in edits}
    advised = set()
    for wish in map(list_stems, list_sentences(advice)):
        shared = {edit: len(wish & stems) for edit, stems in changed.items()}
        enough = 2 if max(shared.values(), default=0) > 1 else 1
        advised |= {edit for edit in edits if shared[edit] >= enough}
    return [edit for edit in edits if advice and (edit in advised or not advised)]


def find_quoted(edit: Edit, cases: Iterable[Case]) -> list[str]:
    """The cases whose user's message the edit quotes."""
    old, new = (f" {' '.join(list_words(text))} " for text in (edit.old, edit.new))

    def is_quoted(message: str) -> bool:
        words = list_words(message)
        starts = range(max(1, len(words) - QUOTED_WORDS + 1))
        runs = (f" {' '.join(words[n : n + QUOTED_WORDS])} " for n in starts)
        return len(words) > 1 and any(run in new and run not in old for run in runs)

    return list(dict.fromkeys(c.id for c in cases if any(is_quoted(t.user) for t in c.turns)))


def list_stems(text: str) -> set[str]:
    """Without the shortest words, which say little in any language that spaces its words."""
    words = list_words(text.replace("_", " "))
    return {word[:5] for word in words if len(word) > 3 or word.isdigit() or word >= "\u3040"}
