"""Where an edit's words come from: a case, the coach's worked example, or the user's advice."""

import re
from collections.abc import Iterable, Sequence

from evalkit._util.pii.stand_ins import StandIns
from evalkit.core.case import Case
from evalkit.loop import coach_examples, coach_reply
from evalkit.loop.edits import REPLACED, Edit, list_sentences, list_words, measure_likeness
from evalkit.store.records import Instructions

QUOTED_WORDS = 5
"""In a row. A shorter message counts if it is quoted whole, and has at least two."""
COPIED = 0.85
"""The likeness from which a sentence is the worked example's."""
TRANSLATED = 0.25
"""A translation shares less of its words with the original: names, and what both languages use."""

# These only narrow what is spared: an edit that they miss is tried like any other.
_ENGLISH = re.compile(r"(?i)\b(the|and|with|be|it|you|always|never|not|every|each)\b")
_NEGATED = re.compile(r"(?i)\b(never|no|not|avoid|stop)\b|n['\u2019]t\b")
_REMOVING = re.compile(r"(?i)(remove|drop|delete)\b")
_TRANSLATING = re.compile(r"\b(?i:write|translate)\b[^.]* (in|into|to) [A-Z]")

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
    return any(_copies(edit.new, line) and not _copies(edit.old, line) for line in lines)


def _copies(sentence: str, line: str) -> bool:
    """A coach may also quote a line whole, and go on to say that it does not apply."""
    words = list_words(line)
    is_quoted = len(words) >= QUOTED_WORDS and " ".join(words) in " ".join(list_words(sentence))
    return is_quoted or measure_likeness(line, sentence) >= COPIED


def find_rivals(edits: Sequence[Edit], start: Instructions, cases: Iterable[Case]) -> list[Edit]:
    """Additions that say something new in the words of a sentence of the user's, and so may
    overrule it. A line about a label that is one of the right answers is none."""
    labels = {_spell(turn.reference) for case in cases for turn in case.turns if turn.reference}

    def is_rival(new: str, own: str) -> bool:
        words, sentences = _spell(new), list_sentences(own)
        is_repeat = any(_spell(each).startswith(words) for each in sentences)
        if is_repeat or labels & _list_named(new):
            return False
        alike = (each for each in sentences if list_stems(new) & list_stems(each))
        return any(measure_likeness(each, new) >= REPLACED for each in alike)

    return [each for each in edits if not each.overrides and is_rival(each.new, start[each.name])]


def _list_named(line: str) -> set[str]:
    """What it defines or spells as a name. A label such as "no" is otherwise just a word."""
    head, colon, _ = line.partition(":")
    names = [word for word in list_words(line) if "_" in word]
    return {_spell(each) for each in ([head, *names] if colon else names)}


def find_advised(
    edits: Sequence[Edit], advice: str, start: Instructions, winner: Instructions
) -> list[Edit]:
    """Those that the advice asks for. They ship untried, so one that is in doubt is not listed."""
    advised = set()
    for wish in list_sentences(advice):
        if _REMOVING.match(wish):  # other advice that names a rule mostly insists on it
            advised |= {e for e in edits if _names_what_goes(wish, e, winner[e.name])}
            continue
        echoes = {e: _count_echoes(wish, e, start[e.name]) for e in edits}
        # One word is weak evidence, which counts only if no edit has more.
        advised |= {e for e in edits if echoes[e] > 1} or {e for e in edits if echoes[e]}
    if not advised and _TRANSLATING.search(advice):
        return [e for e in edits if _is_translated(start[e.name], winner[e.name])]
    return [e for e in edits if e in advised]


def _count_echoes(wish: str, edit: Edit, start: str) -> int:
    """The wish's words that the edit brings, unless it may use them to say something else."""
    if _spell(wish) == _spell(edit.new):
        return len(list_words(wish))
    # In another language a "not" would go unseen.
    is_english = _ENGLISH.search(edit.new if _spell(wish) in _spell(edit.new) else wish)
    if not is_english or bool(_NEGATED.search(wish)) != bool(_NEGATED.search(edit.new)):
        return 0
    shared = list_stems(_ENGLISH.sub("", wish)) & (list_stems(edit.new) - list_stems(edit.old))
    return len(shared) if shared - list_stems(start) else 0


def _names_what_goes(wish: str, edit: Edit, winner: str) -> bool:
    """Whether the edit only takes words away, and the wish names half of them or quotes it."""
    old, new = list_stems(edit.old), list_stems(edit.new)
    if not edit.old or new - old:
        return False
    named = len((old - list_stems(winner)) & list_stems(wish))
    return (named > 1 and 2 * named >= len(old - new)) or _spell(edit.old) in _spell(wish)


def _is_translated(old: str, new: str) -> bool:
    """In other words throughout, and with no sentence fewer."""
    if len(list_sentences(new)) < len(list_sentences(old)):
        return False
    a, b = ({word for word in list_words(text) if list_stems(word)} for text in (old, new))
    return len(a & b) < TRANSLATED * min(len(a), len(b))


def _spell(text: str) -> str:
    return f" {' '.join(list_words(text))} "


def find_quoted(edit: Edit, cases: Iterable[Case]) -> list[str]:
    """The cases whose user's message the edit quotes."""
    old, new = _spell(edit.old), _spell(edit.new)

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
