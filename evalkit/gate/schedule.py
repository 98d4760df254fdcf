"""Which attempts the gate makes next, and when a sequential gate has seen enough."""

from collections.abc import Callable, Mapping, Sequence

from evalkit.core.case import Case
from evalkit.core.verdict import Attempt
from evalkit.gate import permanent, rule, wording
from evalkit.gate.order import Step, order_steps
from evalkit.gate.policy import Policy
from evalkit.gate.record import Decision, Leak
from evalkit.stats.bounds import ALPHA, Evidence
from evalkit.stats.figures import Guarded, Metric, has_error
from evalkit.stats.paired import Pairs

LEAST_CASES = 30
"""Distinct ones, before the first look. They miss a harm to one case in ten 4% of the time."""

LEAST_BATCH = 5


class Schedule:
    """Ask for `next_steps` and `record` their attempts until there are none, and then `decide`.

    It depends on nothing but its arguments and the attempts, so a resumed run retraces it.
    """

    def __init__(
        self,
        cases: Sequence[Case],
        repeats: int,
        guarded: Guarded,
        seed: int,
        policy: Policy,
        leaked: Mapping[str, Leak] | None = None,
        outside: Sequence[Case] = (),
        can_block: Callable[[Case], bool] = lambda case: case.critical,
    ) -> None:
        """Of the `leaked` cases, only those that `can_block` are run. So are all `outside` test."""
        self._cases, self._guarded, self._seed, self._policy = cases, guarded, seed, policy
        self._leaked = leaked or {}
        self._outside = [case.id for case in outside]
        self._order = order_steps([c for c in cases if c.id not in self._leaked], repeats, seed)
        unweighed = [case for case in cases if case.id in self._leaked and can_block(case)]
        self._unweighed = order_steps([*unweighed, *outside], repeats, seed)
        self._reached = self._weighed = 0
        self._by_case: dict[str, tuple[list[Attempt], list[Attempt]]] = {}
        self._trends: dict[tuple[str | None, str, str], _Trend] = {}
        self._critical_broke = False

    def next_steps(self) -> list[Step]:
        total = len(self._order)
        if self._reached == total or (self._reached and self._is_settled()):
            return []
        if not self._policy.sequential:
            size = total
        else:
            size = max(LEAST_BATCH, self._reached // 10) if self._reached else LEAST_CASES
        start, self._reached = self._reached, min(total, self._reached + size)
        due = self._order[start : self._reached]
        if start == 0:
            due += [group for group in self._order[size:] if any(s.case.critical for s in group)]
            due += self._unweighed
        return [step for group in due for step in group if step.case.id not in self._by_case]

    def record(self, baseline: Sequence[Attempt], candidate: Sequence[Attempt]) -> None:
        """Takes the attempts of the latest steps, all of them and no others."""
        for side, attempts in enumerate((baseline, candidate)):
            for attempt in attempts:
                self._by_case.setdefault(attempt.case.id, ([], []))[side].append(attempt)
        if self._policy.sequential:
            broken = permanent.find_broken_critical(baseline, candidate, self._policy.is_permanent)
            self._critical_broke |= bool(broken)
            self._weigh()

    def list_unrun(self) -> list[str]:
        return [case.id for case in self._cases if case.id not in self._by_case]

    def decide(self) -> Decision:
        found = self._apply_rule(set(self._by_case))
        found.unseen = [name for name in self.list_unrun() if name not in self._leaked]
        if found.unseen:
            seen = len(self._by_case.keys() - self._outside)
            found.reasons.append(wording.stopped_early(seen, len(found.unseen)))
        return found

    def _weigh(self) -> None:
        # A critical case is evidence only from its turn on, or the cases so far would be no
        # random sample of the split.
        due, self._weighed = self._order[self._weighed : self._reached], self._reached
        firsts = {step.case.id: group[0].case.id for group in due for step in group}
        sides = permanent.resolve(*self._select(list(firsts)), self._policy.is_permanent)
        for metric in rule.list_tested([*sides.baseline, *sides.candidate], self._guarded):
            if (key := (metric.judge, metric.kind, metric.name)) not in self._trends:
                audit = any(metric.judge in each.audit for each in sides.candidate)
                self._trends[key] = _Trend(metric, self._policy.allowance(metric), audit)
            for each in Pairs.of(metric, sides.baseline, sides.candidate, firsts).differences:
                self._trends[key].add(each)

    def _is_settled(self) -> bool:
        if self._critical_broke:
            return True
        overall, *_ = trends = list(self._trends.values())
        if any(each.harm.p <= rule.EARLY_ALPHA / len(trends) for each in trends):
            return self._foresee() == "reject"
        # What can veto is given the whole split, unless it plainly has no objection.
        clear = all(each.is_clear for each in trends if each.can_veto)
        return overall.gain.p <= ALPHA and clear and self._foresee() == "ship"

    def _foresee(self) -> str:
        """The decision but for passing errors, which a resume mends and more cases would not."""
        attempts = (a for old, new in self._by_case.values() for a in (*old, *new))
        erred = {a.case.id for a in attempts if has_error(a) and not self._policy.is_permanent(a)}
        return self._apply_rule(self._by_case.keys() - erred).decision

    def _apply_rule(self, ids: set[str]) -> Decision:
        every = [*(case.id for case in self._cases), *self._outside]
        sides = self._select([name for name in every if name in ids])
        early = {step.case.id for group in self._order[self._reached :] for step in group}
        return rule.decide(
            *sides,
            self._guarded,
            self._seed,
            self._policy,
            out_of_turn=early,
            leaked=self._leaked,
            outside=self._outside,
        )

    def _select(self, ids: Sequence[str]) -> tuple[list[Attempt], list[Attempt]]:
        found = [self._by_case[each] for each in ids if each in self._by_case]
        return [a for old, _ in found for a in old], [a for _, new in found for a in new]


class _Trend:
    """The evidence so far that a metric is within what it is allowed, and that it is not."""

    def __init__(self, metric: Metric, allowed: float, audit: bool) -> None:
        self._metric, self._allowed = metric, min(allowed, 0.99)
        self.can_veto = audit or metric.guarded
        self.gain, self.harm = Evidence(-self._allowed), Evidence(self._allowed)
        self._ever_worse = False

    def add(self, difference: float) -> None:
        gain = max(-1.0, min(1.0, self._metric.direction * difference))
        if self._metric.kind == "score" and gain and not self._allowed:
            gain /= abs(gain)  # by its sign, since a bet on a few hundredths wins next to nothing
        self._ever_worse |= gain < 0
        self.gain.add(gain)
        self.harm.add(-gain)

    @property
    def is_clear(self) -> bool:
        return not self._ever_worse or self.gain.p <= ALPHA
