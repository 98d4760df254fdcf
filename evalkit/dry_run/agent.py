"""The agent's calls in one stage: measured on earlier attempts if there are any, else guessed."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from evalkit._util.phrases import counted
from evalkit.adk.agents.inventory import Inventory
from evalkit.adk.models.managed import ManagedLlm
from evalkit.core.transcript import ModelCall
from evalkit.core.usage import Usage, add_costs
from evalkit.core.verdict import Attempt
from evalkit.dry_run import rates
from evalkit.dry_run.earlier import list_agent_models, list_attempts
from evalkit.dry_run.plan import Estimate
from evalkit.dry_run.rates import Range
from evalkit.dry_run.workload import Stage
from evalkit.store.history import History
from evalkit.store.records import BASELINE, Exam

TOOL_ROUNDS = 3
"""In one turn of one agent that has tools, unless the case expects more calls than that."""

LEAST_MARGIN = 0.2
FEW_ATTEMPTS = 5
"""Fewer say too little of the spread."""


@dataclass(frozen=True)
class Sample:
    history: History
    exam: Exam
    attempt: Attempt

    @property
    def is_usable(self) -> bool:
        manifest = self.history.manifest
        # The calls of a gate's other model would be taken for calls that the agent routed there.
        if self.exam.name.startswith(BASELINE) and manifest.config.get("baseline_model"):
            return False
        calls = self.attempt.transcript.model_calls
        return manifest.simulated or all(call.input_tokens for call in calls)

    @property
    def turns(self) -> int:
        return len(self.attempt.case.turns) or len(self.attempt.transcript.turns) or 1


@dataclass(frozen=True)
class AgentEstimator:
    stage: Stage
    llms: Mapping[str, ManagedLlm]
    """By the agent's name."""
    turns: Range
    """Of all the stage's attempts together."""

    def estimate(self, earlier: Sequence[History], inventory: Inventory, steps: int) -> Estimate:
        if not (self.llms and self.turns[1]):
            return Estimate()
        samples = [
            Sample(history, exam, attempt)
            for history in earlier
            for exam, attempt in list_attempts(history)
        ]
        samples = [each for each in samples if each.is_usable]
        return self._extrapolate(samples) if samples else self._guess(inventory, steps)

    def _extrapolate(self, samples: list[Sample]) -> Estimate:
        models = {each.model for each in self.llms.values()}
        same_models = [s for s in samples if list_agent_models(s.history.manifest) == models]
        samples = same_models or samples
        questions = {case.question for case in self.stage.cases}
        own = [each for each in samples if each.attempt.case.question in questions]
        same_cases = 2 * len({each.attempt.case.question for each in own}) >= len(questions)
        samples = own if same_cases else samples
        alike = bool(same_models) and same_cases and len(samples) >= FEW_ATTEMPTS

        def scale(values: Sequence[float]) -> Range:
            return rates.multiply(self.turns, self._per_turn(samples, values, alike=alike))

        counts = [len(each.attempt.transcript.model_calls) for each in samples]
        low, high = scale(counts)
        # A turn takes one call at least, unless callbacks have been seen to answer for the model.
        if all(count >= each.turns for count, each in zip(counts, samples, strict=True)):
            low = max(low, self.turns[0])
        unpriced = rates.list_unpriced(list(self.llms.values()))
        added = rates.TOKENS_REWRITTEN if self.stage.rewritten else 0
        costs = [[self._reprice(each, extra, unpriced) for each in samples] for extra in (0, added)]
        least, most = ([cost or 0 for cost in each] for each in costs)
        runs = counted(len({each.history.manifest.id for each in samples}), "earlier run")
        where = ", in the loop's search" if self.stage.role == "working" else ""
        return Estimate(
            model_calls=rates.round_out((low, high)),
            cost=None if unpriced else (scale(least)[0], scale(most)[1]),
            unpriced=unpriced,
            basis=[
                f"The agent{where}: {counted(len(samples), 'attempt')} in {runs}"
                f"{'' if same_cases else ', mostly at other cases'}"
                f"{'' if same_models else ', on another model'}."
            ],
        )

    def _per_turn(self, samples: list[Sample], values: Sequence[float], *, alike: bool) -> Range:
        """The mean, widened by two standard errors of its difference from the new run's mean."""
        mean = sum(values) / sum(each.turns for each in samples)
        margin = LEAST_MARGIN if alike else 1
        if mean and len(samples) > 1:
            spread = stdev(value / each.turns for value, each in zip(values, samples, strict=True))
            attempts = max(1, fmean(self.stage.attempts or [1]))
            margin = max(margin, 2 * spread / mean * math.sqrt(1 / len(samples) + 1 / attempts))
        return mean / (1 + margin), mean * (1 + margin)

    def _reprice(self, sample: Sample, added: int, unpriced: list[str]) -> float | None:
        """What the attempt would cost at today's prices, with today's instructions."""
        costs = []
        for call in sample.attempt.transcript.model_calls:
            llm = self.llms.get(call.agent) or next(iter(self.llms.values()))
            name = _find_model(llm, call, sample.history)
            if price := llm.pricer.find(name):
                costs.append(price.cost(self._resize(call, sample, added)))
            elif not llm.endpoint.simulated and name not in unpriced:
                unpriced.append(name)
        return add_costs(costs)

    def _resize(self, call: ModelCall, sample: Sample, added: int) -> Usage:
        now, then = (
            rates.count_tokens(each.get(call.agent, ""))
            for each in (self.stage.instructions, sample.exam.instructions)
        )
        whole = sample.history.usage["agent"]
        tokens_in = max(0, call.input_tokens + now - then) + added
        cached = tokens_in * whole.cached_tokens // (whole.input_tokens or 1)
        return Usage(input_tokens=tokens_in, cached_tokens=cached, output_tokens=call.output_tokens)

    def _guess(self, inventory: Inventory, steps: int) -> Estimate:
        cases = self.stage.cases
        expected = max((len(turn.calls or ()) for case in cases for turn in case.turns), default=0)
        with_tools = {each.agent for each in inventory.tools}
        with_tools |= {each.agent for each in inventory.toolsets}
        most = min(steps, len(self.llms) + max(expected, TOOL_ROUNDS * len(with_tools)))
        prompts = [
            rates.count_tokens(
                self.stage.instructions.get(agent, ""),
                *(tool.declaration for tool in inventory.tools if tool.agent == agent),
            )
            for agent in self.llms
        ]
        said = fmean(map(rates.count_said, cases))
        added = rates.TOKENS_ADDED + rates.TOKENS_REWRITTEN * self.stage.rewritten
        return rates.price_calls(
            list(self.llms.values()),
            rates.multiply(self.turns, (1, most)),
            (min(prompts) + said, max(prompts) + said + added),
            rates.TOKENS_OUT,
            f"The agent: a guess, as no earlier run measures it. A turn takes "
            f"{'one call' if most == 1 else f'1 to {most} calls'}, "
            "and a reply {:,} to {:,} tokens.".format(*rates.TOKENS_OUT),
        )


def _find_model(llm: ManagedLlm, call: ModelCall, history: History) -> str:
    """Today's model for an earlier call: the agent's own, unless that call was routed elsewhere."""
    unchanged = llm.endpoint.as_shipped and llm.model in list_agent_models(history.manifest)
    if not unchanged or call.model.startswith(llm.model.rpartition("/")[2]):
        return llm.model
    # A server may answer under a name of its own, such as that of an alias's model.
    was_priced = call.cost is not None and not llm.pricer.find(call.model)
    return llm.model if was_priced else call.model
