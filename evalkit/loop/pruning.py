"""Undoes, by trial, the winner's edits that its gain does not need.

Small changes flip a few of a model's answers at random, so one lost case is weak evidence. The
doubt goes to the user's sentence, which returns unless that clearly loses cases, and to an
addition, which stays unless every case that might need it holds without it.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from math import ceil, sqrt

from evalkit.loop.ablation import Ablation, Kept, Key, Marks
from evalkit.loop.edits import Edit

TOLERANCE = 0.01
"""A smaller difference in a case's score is none."""
CLEAR = 3
"""Lost cases that chance seldom explains."""
SMALL_GROUP = 4
"""Up to this many additions that cannot go together are tried alone next, and more in halves."""


class Pruner:
    def __init__(
        self, trials: Ablation, whole: Kept, spared: Kept, is_valid: Callable[[Kept], bool]
    ) -> None:
        """`whole` are the edits of the winner as it was examined. The `spared` are never undone."""
        self._trials = trials
        self._spared = spared
        self._is_valid = is_valid
        self._winner, self._start = trials.marks(whole), trials.marks(frozenset())
        gained = (k for k, mark in self._winner.items() if mark > self._start.get(k, 0) + TOLERANCE)
        self._watched = sorted(gained, key=lambda key: key not in self._start)
        """The cases that might need an edit. The start has not run on the last of them."""
        self.needed_by: dict[Edit, list[Key]] = {}
        """For each edit that was tried alone, the cases that did worse without it."""
        self.untried: set[Edit] = set()
        """Those that gave way to the user's sentences for want of budget."""

    async def prune(self, edits: Kept, rivals: Kept) -> Kept:
        """`rivals` are the additions that may overrule a sentence of the user's."""
        # What may not ship is out already, and no other edit is to answer for its cases.
        self._winner |= await self._trials.run(edits, self._watched)
        self._watched = [k for k in self._watched if self._winner[k] > self._start.get(k, 0)]
        while True:
            restored = await self._drop_rivals(await self._restore(edits), rivals)
            kept = await self._drop_additions(restored, rivals)
            # An edit may also guard cases that the start passed, against another edit's harm.
            marks = await self._trials.run(kept, self._winner) if kept else {}
            lost = [key for key in _list_worse(self._winner, marks) if key not in self._watched]
            if not lost or not self._is_behind(marks):
                await self._explain(kept)
                return kept
            self._watched += lost

    async def _restore(self, kept: Kept) -> Kept:
        """Puts the user's sentences back together, but for those that are found to lose cases."""
        edits = self._order(each for each in kept if each.overrides)
        self.untried = set()
        while edits:
            back = kept.difference(edits)
            cases = self._trials.rank(edits, self._watched)
            marks = await self._trials.run(back, cases, until=self._has_collapsed, first=CLEAR)
            if self._is_behind(marks) and not self._has_collapsed(marks):
                # The watched cases can only be lost, so the others get a chance to make up for it.
                failed = [key for key, mark in self._winner.items() if mark < 1]
                spare = CLEAR * (len(edits) - 1).bit_length()  # to bisect
                marks = await self._trials.run(back, failed, spare=spare)
            if not (self._has_collapsed(marks) or self._is_behind(marks)):
                self.untried = set(edits) if self._trials.list_due(back, cases) else set()
                return back
            lost = self._trials.rank(edits, self._list_lost(marks))
            lost = [key for key in lost if key in self._trials.critical] or lost
            if (needed := await self._bisect(kept, edits, lost[:CLEAR])) is None:
                self.untried = set(edits)
                return back
            edits.remove(needed)
        return kept

    async def _bisect(self, kept: Kept, edits: Sequence[Edit], cases: list[Key]) -> Edit | None:
        """The edit with whose undoing, after those before it, most of these cases are lost."""
        holds, loses = 0, len(edits)
        while loses - holds > 1:
            middle = (holds + loses) // 2
            back = kept.difference(edits[:middle])
            marks = await self._trials.run(back, cases)
            if self._trials.list_due(back, cases):
                return None
            if 2 * len(set(self._list_lost(marks)).intersection(cases)) > len(cases):
                loses = middle
            else:
                holds = middle
        return edits[holds]

    async def _drop_rivals(self, kept: Kept, rivals: Kept) -> Kept:
        """Each stays only once a case is seen to need it, so the likeliest are tried first."""
        before = self._winner | self._trials.marks(kept)
        list_worse = partial(_list_worse, {key: before[key] for key in self._watched})
        for edit in reversed(self._order(kept & rivals)):
            without, cases = kept - {edit}, self._trials.rank([edit], self._watched)
            if not self._is_valid(without):
                continue
            marks = await self._trials.run(without, cases, until=list_worse, first=1)
            if worse := list_worse(marks):
                self.needed_by[edit] = worse
                continue
            kept = without
            if self._trials.list_due(without, cases):
                self.untried.add(edit)
        return kept

    async def _drop_additions(self, kept: Kept, rivals: Kept) -> Kept:
        edits = self._order(each for each in kept - rivals if not each.overrides)
        idle = [each for each in edits if not self._trials.touches(each)]
        groups = [idle, [each for each in edits if each not in idle]]
        before = self._winner | self._trials.marks(kept)
        scored = [key for key in dict.fromkeys([*self._watched, *before]) if before[key]]
        spare = min(len(self._winner) - len(self._watched), self._trials.left // 3)
        while groups:
            if not (group := groups.pop(0)):
                continue
            # What speaks of some cases likely helps new ones like them, so it needs more proof.
            cases = self._trials.rank(group, self._watched if group[0] in idle else scored)
            without = kept.difference(group)
            due = self._trials.list_due(without, cases)
            if self._is_valid(without) and len(due) <= max(0, self._trials.left - spare):
                list_worse = partial(_list_worse, {key: before[key] for key in cases})
                marks = await self._trials.run(without, cases, until=list_worse, first=1)
                if not (worse := list_worse(marks)):
                    kept = without
                    continue
                if len(group) == 1:
                    self.needed_by[group[0]] = worse
            if len(group) > 1:
                size = 1 if len(group) <= SMALL_GROUP else ceil(len(group) / 2)
                groups[:0] = (group[n : n + size] for n in range(0, len(group), size))
        return kept

    async def _explain(self, kept: Kept) -> None:
        """Finds the cases that need each edit: one for every edit first, and then the rest."""
        marks = self._winner | self._trials.marks(kept)
        before = {key: marks[key] for key in [*self._watched, *marks]}
        list_worse = partial(_list_worse, {key: before[key] for key in self._watched})
        edits = [e for e in self._trials.edits if e in kept and self._is_valid(kept - {e})]
        for thorough in (False, True):
            for edit in edits:
                without, cases = kept - {edit}, self._trials.rank([edit], self._watched)
                if thorough and edit not in self._spared:
                    await self._trials.run(without, cases)
                elif edit not in self._spared and edit not in self.needed_by:
                    await self._trials.run(without, cases[:CLEAR], until=list_worse, first=1)
                # Also cases that the start passed, which the edit guards against another's harm.
                worse = _list_worse(before, self._trials.marks(without))
                if worse or not self._trials.list_due(without, cases):
                    self.needed_by[edit] = worse

    def _order(self, edits: Iterable[Edit]) -> list[Edit]:
        """Those that seem to have least to do with the gain come first."""
        chosen = set(edits) - self._spared
        return sorted((each for each in self._trials.edits if each in chosen), key=self._relate)

    def _relate(self, edit: Edit) -> float:
        return max((self._trials.relate([edit], key) for key in self._watched), default=0)

    def _list_lost(self, marks: Marks) -> list[Key]:
        """The cases that fail now, or give up most of what the winner gained on them."""
        return [
            key
            for key in _list_worse(self._winner, marks)
            if marks[key] < 1 <= self._winner[key]
            or 0
            < self._winner[key] - self._start.get(key, 0)
            < 2 * (self._winner[key] - marks[key])
        ]

    def _has_collapsed(self, marks: Marks) -> bool:
        """Whether most of the gain is gone, as far as it has been tried."""
        lost = len(set(self._list_lost(marks)).intersection(self._watched))
        tried = len(marks.keys() & self._watched)
        return 2 * lost > len(self._watched) or (lost >= CLEAR and 3 * lost > 2 * tried)

    def _is_behind(self, marks: Marks) -> bool:
        """By more than one standard error, and by `CLEAR` cases, or two of a small gain."""
        if self._trials.critical.intersection(self._list_lost(marks)):  # the gate would hold it
            return True
        lost, won = len(self._list_lost(marks)), len(_list_worse(marks, self._winner))
        least = 2 if len(self._watched) < CLEAR**2 else CLEAR
        return lost - won >= least and lost - won > sqrt(lost + won)


def _list_worse(before: Marks, after: Marks) -> list[Key]:
    return [key for key, mark in before.items() if after.get(key, mark) < mark - TOLERANCE]
