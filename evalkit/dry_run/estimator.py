"""From a task's stages to a plan: the calls of each role, and their cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from evalkit._util.phrases import counted
from evalkit.adk.agents.inventory import Inventory
from evalkit.adk.models.managed import ManagedLlm
from evalkit.core.case import Case
from evalkit.core.usage import Role, Usage
from evalkit.dry_run import rates
from evalkit.dry_run.agent import AgentEstimator
from evalkit.dry_run.earlier import list_attempts
from evalkit.dry_run.plan import Estimate
from evalkit.dry_run.rates import Range
from evalkit.dry_run.workload import Stage
from evalkit.runner.context import RunContext
from evalkit.store.history import History
from evalkit.store.records import Manifest

GRADER_CALLS = (1, 10)
"""For one turn, by a judge that does not say. ADK's metrics take five samples by default."""

MARGIN = 1.5
"""On either side of a measured mean. Only totals are stored for these roles, so no spread."""

_REMOTE = Estimate(
    model_calls=None, cost=None, basis=["The agent calls its model from its own server."]
)

_NAMES = {"grader": "The grader", "coach": "The coach", "user": "The simulated user"}


@dataclass(frozen=True)
class Estimator:
    context: RunContext
    planned: Manifest
    earlier: Sequence[History]
    inventory: Inventory | None
    """`None` for a remote agent."""

    def estimate(self, stage: Stage) -> dict[Role, Estimate]:
        """For each role that has a model."""
        if stage.attempts is None:
            unbounded = "The loop does not say how many attempts it makes."
            return {"agent": Estimate(model_calls=None, cost=None, basis=[unbounded])}
        attempts, cases = stage.attempts, stage.cases
        turns = rates.multiply(attempts, _mean([self._count_turns(case) for case in cases]))
        played = _mean([self._count_turns(case) if case.scenario else (0, 0) for case in cases])
        models = stage.models or self.context.models
        llms = {llm.origin.agent: llm for llm in models.handed_out if llm.origin.role == "agent"}
        agent = AgentEstimator(stage, llms, turns)
        said = fmean(map(rates.count_said, cases))
        rewritten = max(map(rates.count_tokens, stage.instructions.values()), default=0)
        steps, inventory = models.tracker.limits.steps, self.inventory
        estimates: dict[Role, Estimate] = {}
        if stage.regrades:
            played = (0, 0)
        else:
            estimates["agent"] = (
                agent.estimate(self.earlier, inventory, steps) if inventory else _REMOTE
            )
        others: dict[Role, tuple[Range, float]] = {
            "grader": (rates.multiply(attempts, self._count_grader_calls(cases)), said),
            "user": (rates.multiply(attempts, played), said),
            "coach": (stage.rewrites, rewritten),
        }
        for role, (calls, known_tokens) in others.items():
            if self._list_models(role):
                estimates[role] = self._price(role, calls, known_tokens)
        return estimates

    def _price(self, role: Role, calls: Range, known_tokens: float) -> Estimate:
        llms, runs = self._list_models(role), self._find_measured(role)
        used = sum((each.usage[role] for each in runs), Usage())
        if not used.input_tokens:
            tokens_in = known_tokens, known_tokens + 2 * rates.TOKENS_ADDED
            guess = f"{_NAMES[role]}: a guess, as no earlier run measures it."
            return rates.price_calls(llms, calls, tokens_in, rates.TOKENS_OUT, guess)
        tokens_in, tokens_out = (
            _widen(tokens / used.calls) for tokens in (used.input_tokens, used.output_tokens)
        )
        basis = f"{counted(used.calls, 'call')} in {counted(len(runs), 'earlier run')}"
        return rates.price_calls(llms, calls, tokens_in, tokens_out, f"{_NAMES[role]}: {basis}.")

    def _count_turns(self, case: Case) -> Range:
        if not case.scenario:
            return len(case.turns), len(case.turns)
        most = self._limit_turns(case)
        low, high = self._played or (1, most)
        return min(low, most), min(high, most)

    def _limit_turns(self, case: Case) -> int:
        own, most = self.context.user_config(case), self.context.models.tracker.limits.turns
        return min(stated, most) if (stated := own.get("max_allowed_invocations", 0)) > 0 else most

    @cached_property
    def _played(self) -> Range | None:
        """The turns of a scenario in earlier runs."""
        played = [
            len(attempt.transcript.turns)
            for history in self.earlier
            for _, attempt in list_attempts(history)
            if attempt.case.scenario
        ]
        return _widen(fmean(played)) if played else None

    def _count_grader_calls(self, cases: Sequence[Case]) -> Range:
        """For one attempt."""
        judge_set = self.context.judge_set
        counting = [
            judge
            for judge in (*judge_set.judges, *judge_set.audit)
            if judge.count_grader_calls(cases[0]) is not None
        ]
        known = fmean(
            sum(j.count_grader_calls(case) or 0 for j in counting if j.is_chosen_for(case))
            for case in cases
        )
        probe = judge_set.probe if judge_set.probe and judge_set.probe.has_grader else None
        most = known + (fmean(map(probe.count_grader_calls, cases)) if probe else 0)
        # Each judge asks for its grader once, so those that are left over belong to the others.
        others = len(self._list_models("grader")) - len(counting) - bool(probe)
        if others <= 0:
            return known, most
        if runs := self._find_measured("grader"):
            calls = sum(each.usage["grader"].calls + each.usage["grader"].reused for each in runs)
            return _widen(calls / sum(1 for each in runs for _ in list_attempts(each)))
        turns = _mean([self._count_turns(case) for case in cases])
        low, high = rates.multiply((others, others * turns[1]), GRADER_CALLS)
        return known + low, most + high

    def _find_measured(self, role: Role) -> list[History]:
        """The earlier runs in which the role did the same work as it would now."""
        same = ("judges", "audit") if role == "grader" else ()
        return [
            each
            for each in self.earlier
            if each.usage.get(role, Usage()).calls
            and all(
                each.manifest.identity.get(key) == self.planned.identity.get(key) for key in same
            )
        ]

    def _list_models(self, role: Role) -> list[ManagedLlm]:
        return [llm for llm in self.context.models.handed_out if llm.origin.role == role]


def _mean(ranges: Sequence[Range]) -> Range:
    return fmean(low for low, _ in ranges), fmean(high for _, high in ranges)


def _widen(mean: float) -> Range:
    return mean / MARGIN, mean * MARGIN
