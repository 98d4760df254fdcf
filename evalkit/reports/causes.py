"""Failures grouped by cause, for the terminal and the page alike.

A cause is a crash's type and site, a part of a judge's count, a rubric's criterion, a tool call
that went wrong, or else a kind of reason: those that read alike once their particulars are gone.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple, Self

from evalkit.core.verdict import Attempt, Verdict
from evalkit.reports.word_diff import split_words
from evalkit.store.history import History
from evalkit.store.records import Exam

MOST_SHOWN = 5
"""Of the judges' causes, and as many of the audit's."""
MOST_KINDS = 100
"""Of one judge's reasons. Each new reason is compared with them all."""

_LEAST_ALIKE = 0.5
"""Two reasons are of one kind if they have more than this share of their words in common."""
_STEM = 5
_LONGEST_NAME = 120
_FILLER = {"a", "agent", "an", "and", "in", "is", "it", "of", "that", "the", "to", "was"}
_NO_REASON = "A score under the threshold"

_CALL = re.compile(r"(Missing|Surplus|Forbidden|Differs|Out of order): ([\w.:-]+)\(")
_CALL_NAMES = {"Differs": "Wrong arguments", "Out of order": "Call out of order"}
_CRITERION = re.compile(r"Not met: (.{1,80}?)(@\d+)?\.(\s|$)")
_LABEL = re.compile(r"[^:\n]{1,30}: ")
_PARTICULARS = re.compile(r"""["“][^"”]*["”]?|(?<!\w)'[^']*'|[^\s(;]*\d(\S*\w)?%?""")
_DETAILS = re.compile(r"[(;\n。]|\.(\s|$)")


class _Finding(NamedTuple):
    name: str
    reason: str
    exact: bool = True
    """Whether only the same name is the same cause."""


@dataclass(eq=False)
class Cause:
    judge: str
    """Empty where the attempt broke down, which fails it with every judge."""
    audit: bool
    name: str
    example: str
    attempts: int = 0
    varied: bool = False
    """Whether it holds other wordings than its name."""
    uniform: bool = False
    """Whether it is a kind of reason that was the same to the letter each time."""
    tags: Counter[str] = field(default_factory=Counter)

    @property
    def title(self) -> str:
        if self.uniform and len(self.example) <= _LONGEST_NAME:
            return self.example.removesuffix(".")
        return f"{self.name} (and the like)" if self.varied else self.name

    @property
    def illustration(self) -> str:
        """A whole reason, where that says more than the title."""
        return "" if self.example.removesuffix(".") == self.title else self.example

    @property
    def source(self) -> str:
        return f"{self.judge} (audit)" if self.audit else self.judge


class Causes:
    """A tally that is given each attempt once, and keeps none."""

    def __init__(self, attempts: Iterable[Attempt] = ()) -> None:
        self._named: dict[tuple[str, str], Cause] = {}
        self._kinds: dict[str, list[tuple[frozenset[str], Cause]]] = defaultdict(list)
        self._combinations: Counter[frozenset[Cause]] = Counter()
        self._attempts = 0
        self._tags: Counter[str] = Counter()
        for attempt in attempts:
            self.add(attempt)

    @classmethod
    def of(cls, history: History, exam: Exam) -> Self:
        """Reads only the attempts that some judge failed."""
        causes = cls()
        for each in history.totals(exam).outlines:
            failed = any(verdict.status == "failed" for verdict in each.verdicts)
            if failed and (attempt := history.attempt(exam, each.case, each.repeat)):
                causes.add(attempt)
            else:
                causes._count(each.tags)
        return causes

    def add(self, attempt: Attempt) -> None:
        tags = self._count(attempt.case.tags)
        if found := self.find(attempt):
            self._combinations[found] += 1
            for cause in found:
                cause.attempts += 1
                cause.tags.update(tags)

    def find(self, attempt: Attempt) -> frozenset[Cause]:
        """The same causes whenever it is asked."""
        return frozenset(
            self._place(judge, judge in attempt.audit, finding)
            for judge, finding in _read_attempt(attempt)
        )

    @property
    def failures(self) -> int:
        """The attempts that a judge or an audit judge failed."""
        return self._combinations.total()

    def list_commonest(self) -> list[Cause]:
        """Largest first, and the judges' before the audit's."""
        ranked = sorted(self._named.values(), key=lambda cause: -cause.attempts)
        sides = ([each for each in ranked if each.audit == audit] for audit in (False, True))
        return [cause for side in sides for cause in side[:MOST_SHOWN]]

    def count_rest(self) -> int:
        """The failures that have none of the commonest causes."""
        shown = self.list_commonest()
        return sum(n for found, n in self._combinations.items() if found.isdisjoint(shown))

    def describe_tag(self, cause: Cause) -> str:
        """The tag that most of its attempts have, where that says more than the tag's size does."""
        for tag, n in sorted(cause.tags.items(), key=lambda each: (-each[1], each[0])):
            share, usual = n / cause.attempts, self._tags[tag] / self._attempts
            if n > 1 and share > 0.5 and share >= usual + 0.25:
                return f"{'all' if n == cause.attempts else f'{n:,}'} tagged {tag}"
        return ""

    def _count(self, written: Iterable[str]) -> set[str]:
        """Counts an attempt that has these tags, and gives them as they are counted."""
        self._attempts += 1
        if tags := {tag.casefold() for tag in written}:
            self._tags.update(tags)
        return tags

    def _place(self, judge: str, audit: bool, finding: _Finding) -> Cause:
        if known := self._named.get((judge, finding.name)):
            known.uniform &= finding.reason == known.example
            return known
        cause = Cause(judge, audit, finding.name, finding.reason[:300], uniform=not finding.exact)
        if not finding.exact:
            words, kinds = _stem_words(finding.name), self._kinds[judge]
            for others, kind in kinds:
                if len(words & others) > _LEAST_ALIKE * len(words | others):
                    kind.varied, kind.uniform = True, False
                    return kind
            if len(kinds) == MOST_KINDS:
                return self._place(judge, audit, _Finding("Other reasons", finding.reason))
            kinds.append((words, cause))
        self._named[judge, finding.name] = cause
        return cause


def list_objections(attempts: Iterable[Attempt]) -> list[str]:
    """Why these failed, without any praise. Each case has its say before any has a second."""
    said = (
        dict.fromkeys(f"{each.case.id}: {found.reason}" for _, found in _read_attempt(each))
        for each in attempts
    )
    return [why for turn in zip_longest(*said) for why in turn if why]


def _read_attempt(attempt: Attempt) -> Iterator[tuple[str, _Finding]]:
    failed = {name: v for name, v in attempt.every_verdict.items() if v.status == "failed"}
    if not failed or attempt.status == "error":
        return
    crash, fault = attempt.transcript.crash, attempt.transcript.fault
    if fault and attempt.status == "failed":
        if crash and not _CALL.match(fault):
            yield "", _Finding(f"{crash.type} in {crash.site or crash.file or 'the agent'}", fault)
        else:
            yield "", _read_reason(fault)
        return
    for judge, verdict in failed.items():
        yield from ((judge, finding) for finding in _read_verdict(verdict))


def _read_verdict(verdict: Verdict) -> list[_Finding]:
    first = verdict.reasons[0] if verdict.reasons else ""
    parts = []
    for key, count in verdict.counts.items():
        whole, _, part = key.partition("/")
        if part and count:
            reason = next((why for why in verdict.reasons if part in why), first)
            parts.append(_Finding(f"{whole}: {part}".replace("_", " ").capitalize(), reason))
    if parts:
        return parts
    # The first reason is the worst. The others may be praise, unless they open as it does.
    label = _LABEL.match(first)
    alike = [why for why in verdict.reasons if why.startswith(label[0])] if label else [first]
    return list(map(_read_reason, alike))


@lru_cache(maxsize=1024)
def _read_reason(reason: str) -> _Finding:
    if call := _CALL.match(reason):
        return _Finding(f"{_CALL_NAMES.get(call[1], f'{call[1]} call')}: {call[2]}", reason)
    if criterion := _CRITERION.match(reason):
        return _Finding(f"Not met: {criterion[1]}", reason)
    gist = _DETAILS.split(_PARTICULARS.sub("…", reason[:300]), maxsplit=1)[0].strip()
    if not _stem_words(gist):
        return _Finding(_NO_REASON, reason)
    return _Finding(gist[:_LONGEST_NAME] + "…" * (len(gist) > _LONGEST_NAME), reason, exact=False)


@lru_cache(maxsize=1024)
def _stem_words(text: str) -> frozenset[str]:
    """Without the capitalised ones, which are mostly names, where enough others remain."""
    words = [w for each in text.split() for w in ([each] if each.isascii() else split_words(each))]
    words = [word for word in words if any(map(str.isalpha, word))]
    common = [word for word in words if not word[0].isupper() or word.endswith(":")]
    return _stem(common) if len(_stem(common)) > 1 else _stem(words)


def _stem(words: Iterable[str]) -> frozenset[str]:
    bare = {word.casefold().strip("….,:!?'") for word in words} - _FILLER
    return frozenset(word if "_" in word else word[:_STEM] for word in bare)
