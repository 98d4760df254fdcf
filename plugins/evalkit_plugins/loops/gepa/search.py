"""Drives `gepa.optimize` through a study, as its adapter, sampler, acceptance rule and stopper.

gepa chooses each parent from its Pareto front, and each minibatch. It is given no `run_dir`, as it
would then resume from a pickle whatever the seed instruction, and take over standard output.

With several texts gepa also merges. Right after it has kept a candidate, it looks on its front for
two that changed different texts of a common ancestor, and tries their union on five cases of val.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from random import Random
from typing import Any, Literal, cast

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch, ProposalFn
from gepa.strategies.proposal_sampling import ProposalTask, SingleMutationSampling

from evalkit import Attempt, Case, Ending, Proposal, Study, Trial
from evalkit.plugin import digest
from evalkit_plugins.loops.gepa.bridge import Bridge
from evalkit_plugins.loops.gepa.schedule import Schedule, is_behind, list_gains

PATIENCE = 6
"""Proposals in a row that were refused, or had been made before."""
CLEAN_MINIBATCHES = 3
"""With val all passed, this many without a failure stand for the whole of a large train split."""
IDLE_EPOCHS = 20
"""Passes over train in which gepa chose only parents and cases that are known to pass."""
TIE_BREAK = 1e-9
"""gepa's merge raises at an ancestor that scores 0, and settles a tie between two parents in the
order of a set, which a resume would not repeat. So each candidate gains this on the one before."""

Example = tuple[Literal["train", "val"], Case]
Batch = EvaluationBatch[Attempt, str]


class Search:
    def __init__(self, study: Study, schedule: Schedule, seed: int) -> None:
        self._study = study
        self._schedule = schedule
        self._seed = seed
        self._train: list[Example] = [("train", case) for case in study.syllabus.train]
        # In a random order, since a file is often sorted by topic and a race sees only its head.
        val = study.syllabus.val
        self._val = val if schedule.classic else Random(seed).sample(val, schedule.val)
        self._bridge = Bridge()
        start = study.syllabus.start
        self._proposals = {digest(start.instructions): start}
        self._kept: list[Trial] = []
        self._failed: dict[int, dict[str, bool]] = defaultdict(dict)
        """For each candidate, whether it failed each train case that it was run on."""
        self._parent = self._latest = Trial(start, [])
        self._tried = self._refused = self._fruitless = self._idle = 0
        self._spent = 0
        self._is_short = False
        """A minibatch has been passed over for want of budget."""
        self._merges = len(start.instructions) > 1
        self._merge_is_due = False
        self._merging: list[Trial] = []
        """The two parents, while gepa asks for a merge's first cases."""
        self._merged: Trial | None = None
        self._stop: tuple[str, str] | None = None
        self.propose_new_texts: ProposalFn | None = self._new_texts

    async def run(self) -> Ending:
        val: list[Example] = [("val", case) for case in self._val]
        await self._bridge.run(
            lambda: optimize(
                seed_candidate=dict(self._study.syllabus.start.instructions),
                trainset=self._train,
                valset=val,
                adapter=self,
                module_selector="all",
                reflection_minibatch_size=self._schedule.minibatch,
                sampling_strategy=self,
                skip_perfect_score=False,  # passing is a matter of thresholds, not of scoring 1
                acceptance_criterion=self,
                use_merge=self._merges,
                merge_val_overlap_floor=1,  # every kept candidate runs on the same cases
                callbacks=[cast(Any, self)],
                stop_callbacks=self._should_stop,
                logger=self,
                seed=self._seed,
            )
        )
        assert self._stop, "gepa stops only when it is told to"
        return Ending(self._best.candidate, *self._stop)

    def sample_tasks(
        self, state: Any, candidate_selector: Any, batch_sampler: Any, trainset: Any
    ) -> list[ProposalTask[int, Example]]:
        """gepa's choice, or cases that the parent has run on if new ones cannot be paid for."""
        if self._stop:  # the iteration was begun only for a merge
            return []
        sampling = SingleMutationSampling()
        [task] = sampling.sample_tasks(state, candidate_selector, batch_sampler, trainset)
        known = self._failed[self._proposals[digest(task.parent_candidate)].number]
        if not self._can_pay(len({case.id for _, case in task.minibatch} - known.keys())):
            self._is_short = True
            ids = [n for n, (_, case) in enumerate(self._train) if case.id in known]
            ids.sort(key=lambda n: not known[self._train[n][1].id])
            task.minibatch_ids = ids[: self._schedule.minibatch]
            task.minibatch = [self._train[n] for n in task.minibatch_ids]
        return [task] if task.minibatch else []

    def evaluate(
        self, batch: list[Example], candidate: dict[str, str], capture_traces: bool = False
    ) -> Batch:
        # gepa pads an epoch's last minibatch with a case that may be in it already.
        cases = list({case.id: case for _, case in batch}.values())
        parents, self._merging = self._merging, []
        if parents and not self._propose_merge(candidate, parents):
            return EvaluationBatch(outputs=[""] * len(batch), scores=[-1] * len(batch))
        proposal = self._proposals[digest(candidate)]
        trial = self._bridge.wait(lambda: self._study.examine(proposal, cases))
        if parents:
            self._merged = trial
        elif batch[0][0] == "val":
            self._study.keep(trial)
            self._kept.append(trial)
            self._merge_is_due = self._merges
        else:
            self._latest = trial
            for each in trial.attempts:
                self._failed[proposal.number][each.case.id] = each.status == "failed"
        by_id = {each.case.id: each for each in trial.attempts}
        attempts = [by_id[case.id] for _, case in batch]
        # gepa needs a number for a skipped attempt, and the mean of the others moves nothing.
        scores = [trial.score if each.score is None else each.score for each in attempts]
        first: Example = ("val", self._val[0])
        if self._merges and first in batch:
            scores[batch.index(first)] += TIE_BREAK * (proposal.number + 1)
        outputs = [each.transcript.response for each in attempts]
        return EvaluationBatch(outputs=outputs, scores=scores, trajectories=attempts)

    def on_evaluation_start(self, event: Mapping[str, Any]) -> None:
        """gepa numbers the candidates in the order in which they were kept."""
        if event["candidate_idx"] is None and len(event["parent_ids"]) == 2:
            self._merging = [self._kept[n] for n in event["parent_ids"]]

    def on_merge_rejected(self, event: object) -> None:
        if self._merged:
            self._study.drop(self._merged, "behind one of its parents on part of val")

    def _propose_merge(self, texts: dict[str, str], parents: Sequence[Trial]) -> bool:
        """False for a union that is no new candidate."""
        self._merged = None
        if digest(texts) in self._proposals:
            return False
        other, better = (each.candidate for each in sorted(parents, key=lambda each: each.score))
        remark = f"Combines candidates {better.number} and {other.number}."
        if child := self._study.propose(Trial(better, []), texts, remarks=[remark]):
            self._proposals[digest(texts)] = child
        return child is not None

    def make_reflective_dataset(
        self, candidate: dict[str, str], eval_batch: Batch, components_to_update: list[str]
    ) -> Mapping[str, Sequence[Mapping[str, Any]]]:
        """Empty, because the coach is briefed from the parent's trial itself."""
        self._parent = self._latest
        return {}

    def _new_texts(
        self,
        candidate: dict[str, str],
        reflective_dataset: Mapping[str, Sequence[Mapping[str, Any]]],
        components_to_update: list[str],
    ) -> dict[str, str]:
        """With no texts, gepa runs nothing and goes on to its next minibatch."""
        child = self._bridge.wait(self._propose) if self._parent.failures else None
        return dict(child.instructions) if child else {}

    def should_accept(self, proposal: object, state: object) -> bool:
        """gepa's rule of strict improvement, and then a race with the parent on val."""
        if sum(list_gains(self._parent, self._latest)) <= 1e-9:
            self._study.drop(self._latest, f"no better than its parent's {self._parent.score:.2f}")
            return False
        return self._bridge.wait(self._race)

    def log(self, message: str) -> None:
        """The study says all that gepa would."""

    async def _race(self) -> bool:
        """Whether the child is worth the rest of val. What it has run on is not paid for twice."""
        for count in self._schedule.stages:
            parent = await self._study.examine(self._parent.candidate, self._val[:count])
            child = await self._study.examine(self._latest.candidate, self._val[:count])
            if is_behind(list_gains(parent, child)):
                self._study.drop(child, f"behind its parent's {parent.score:.2f} on part of val")
                return False
        return True

    async def _propose(self) -> Proposal | None:
        if self._schedule.classic:
            texts = await self._study.coach.rewrite(self._parent)
        else:
            # A case's right answer teaches the coach as much whether or not it was paid for.
            run = {each.case.id for each in self._parent.attempts}
            others = [case for _, case in self._train if case.id not in run]
            texts = await self._study.coach.rewrite(self._parent, others)
        child = self._study.propose(self._parent, texts)
        self._tried += 1
        self._refused += child is None
        self._idle = 0
        if child is None or digest(child.instructions) in self._proposals:
            self._fruitless += 1
        else:
            self._fruitless = 0
        if child:
            self._proposals[digest(child.instructions)] = child
        return child

    @property
    def _best(self) -> Trial:
        """A tie on val goes to the later candidate, which beat its parent on train."""
        return max(reversed(self._kept), key=lambda each: round(each.score, 9))

    def _should_stop(self, gepa_state: object) -> bool:
        spent = self._study.metric_calls
        self._idle, self._spent = self._idle + 1 if spent == self._spent else 0, spent
        self._stop = self._reason_to_stop()
        is_due, self._merge_is_due = self._merge_is_due, False
        # A merge takes no minibatch, so it may still be paid for where a proposal cannot.
        may_merge = is_due and self._can_pay(-self._schedule.minibatch)
        return self._stop is not None and (self._stop[0] == "passed" or not may_merge)

    def _reason_to_stop(self) -> tuple[str, str] | None:
        train, minibatch = len(self._train), self._schedule.minibatch
        failed = self._failed[self._best.candidate.number]
        if not any(failed.values()):
            if not self._best.failures and len(failed) >= min(train, CLEAN_MINIBATCHES * minibatch):
                return "passed", "nothing fails any more"
            if len(failed) == train:
                return "passed", "nothing in train fails any more, so there is no more to learn"
        if self._fruitless >= PATIENCE and self._refused == self._tried:
            return "refused", f"all {self._tried} of the coach's proposals were refused"
        if self._fruitless >= PATIENCE:
            return "stalled", f"the coach's last {PATIENCE} proposals were refused or not new"
        is_idle = self._idle * minibatch >= IDLE_EPOCHS * train
        if is_idle and not self._is_short:
            return "stalled", "the best candidates fail nothing in train"
        # gepa looks at a budget only between iterations, so one is begun only if it can be paid.
        if is_idle or not self._can_pay(minibatch if self._schedule.classic or not failed else 0):
            budget = self._schedule.budget
            return (
                "budget",
                f"what is left of its {budget} attempts cannot pay for one more rewrite",
            )
        return None

    def _can_pay(self, parents_attempts: int) -> bool:
        """For these, and for a child that is kept."""
        schedule = self._schedule
        cost = parents_attempts + schedule.minibatch + schedule.val
        # Until a candidate beats the start there is nothing to prune.
        reserve = schedule.reserve if self._best.candidate.number else 0
        return self._spent + cost <= schedule.budget - reserve
