"""Tries the winner with only some of its edits, within a budget of attempts."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Protocol

from evalkit._util.values import list_leaves, spell
from evalkit.core.verdict import Attempt
from evalkit.loop.edits import Edit, Rewrite
from evalkit.loop.provenance import list_stems
from evalkit.store.records import Instructions

Key = tuple[str, str]
"""A case's split and id."""
Marks = dict[Key, float]
"""By case, its score, plus 1 if it passed."""
Kept = frozenset[Edit]


class Examiner(Protocol):
    @property
    def metric_calls(self) -> int: ...

    def recall(self, texts: Instructions) -> dict[Key, Attempt]:
        """The attempts that have been made under these texts."""

    def recall_all(self) -> Iterable[Attempt]:
        """Those made under any texts."""

    async def attempt(self, texts: Instructions, cases: Sequence[Key]) -> None: ...


class Ablation:
    def __init__(
        self, examiner: Examiner, start: Instructions, winner: Instructions, budget: int
    ) -> None:
        self._examiner = examiner
        self._start, self._winner = start, winner
        self._cap = examiner.metric_calls + budget
        self._rewrites = {name: Rewrite(name, start[name], text) for name, text in winner.items()}
        self.edits = [edit for each in self._rewrites.values() for edit in each.edits]
        self.critical: set[Key] = set()
        self._stems: dict[Key, set[str]] = {}
        self._spread: Counter[str] = Counter()
        self._as_winner: Kept | None = None

    @property
    def left(self) -> int:
        return max(0, self._cap - self._examiner.metric_calls)

    def write(self, kept: Collection[Edit]) -> Instructions:
        return {name: each.write(kept) for name, each in self._rewrites.items()}

    def equate(self, kept: Kept) -> None:
        """Lets the winner's attempts stand for these edits, as the rest reached no model."""
        self._as_winner = kept

    def marks(self, kept: Kept) -> Marks:
        attempts = self._examiner.recall(self._choose_texts(kept))
        return {
            key: each.score + (each.status == "passed")
            for key, each in attempts.items()
            if each.score is not None
        }

    def list_due(self, kept: Kept, cases: Iterable[Key]) -> list[Key]:
        made = self._examiner.recall(self._choose_texts(kept))
        return [key for key in cases if key not in made]

    async def run(
        self,
        kept: Kept,
        cases: Iterable[Key],
        *,
        until: Callable[[Marks], object] = lambda _: False,
        first: int | None = None,
        spare: int = 0,
    ) -> Marks:
        """Runs `first` cases, then ever more at once, until `spare` attempts are left."""
        due, done = self.list_due(kept, cases), 0
        due = due[: max(0, self.left - spare)]
        while done < len(due) and not until(self.marks(kept)):
            batch = due[done : done + max(first or len(due), done)]
            await self._examiner.attempt(self._choose_texts(kept), batch)
            done += len(batch)
        return self.marks(kept)

    def index(self) -> None:
        """Reads the cases that the winner has run on."""
        for key, attempt in self._examiner.recall(self._winner).items():
            values = _list_values(attempt.case.model_dump(mode="json", exclude={"id", "tags"}))
            self.critical |= {key} if attempt.case.critical else set()
            self._stems[key] = list_stems(" ".join(values))
        self._spread = Counter(stem for stems in self._stems.values() for stem in stems)

    def relate(self, edits: Iterable[Edit], case: Key) -> float:
        """How much wording they share, rare words counting most."""
        stems = set().union(*(list_stems(e.old) ^ list_stems(e.new) for e in edits))
        return sum(1 / self._spread[stem] for stem in sorted(stems & self._stems[case]))

    def touches(self, edit: Edit) -> bool:
        """Whether it has a word that sets some cases apart from most, as a label's name does."""
        return any(0 < 2 * self._spread[stem] <= len(self._stems) for stem in list_stems(edit.new))

    def rank(self, edits: Collection[Edit], cases: Iterable[Key]) -> list[Key]:
        """Those that seem to need the edits come first."""
        return sorted(cases, key=lambda key: -self.relate(edits, key))

    def _choose_texts(self, kept: Kept) -> Instructions:
        return self._winner if kept and kept == self._as_winner else self.write(kept)


def _list_values(data: object) -> Iterable[str]:
    return map(spell, filter(None, list_leaves(data)))
