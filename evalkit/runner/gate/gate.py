"""Keeps the sealed test split, and examines a baseline and a candidate on it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit.core.case import Case, fingerprint, fingerprint_columns
from evalkit.core.figures import count_errors
from evalkit.core.verdict import Attempt
from evalkit.core.world import World
from evalkit.evalsets import splits
from evalkit.evalsets.overlap import find_overlaps
from evalkit.reports import gate, gate_wording, scoreboard
from evalkit.runner.context import RunContext
from evalkit.runner.estimate.workload import Stage
from evalkit.runner.exam import Run
from evalkit.runner.gate import rule
from evalkit.store import holdout_usage
from evalkit.store.gate import Decision
from evalkit.store.history import summarise_exam
from evalkit.store.records import Instructions

BASELINE, CANDIDATE = "baseline", "candidate"
"""The names of the two exams."""


class Gate:
    def __init__(self, context: RunContext, *, repeats: int, seed: int, runs_dir: Path) -> None:
        """Raises `BadInput` for whatever would spoil the decision, before anything is spent."""
        self._judge_set = context.judge_set
        self._repeats, self._seed, self._runs_dir = repeats, seed, runs_dir
        self._cases = splits.cases_of(context.world, "test")
        _check_sealed(context.world, self._cases)
        context.check_cases(self._cases, "the test cases")
        self.fingerprint = fingerprint(self._cases)
        self.columns_fingerprint = fingerprint_columns(self._cases)
        gradable = sum(not context.judge_set.skips(case) for case in self._cases)
        self.attempts = 2 * gradable * repeats
        """Of both sides together. Half as many if the candidate turns out to be the baseline."""

    def list_stages(self, baseline: Instructions, candidate: Instructions | None) -> list[Stage]:
        """For a dry run. `candidate` is `None` where a loop has yet to find it."""
        cases = [case for case in self._cases if not self._judge_set.skips(case)]
        each = len(cases) * self._repeats
        first = Stage("compared", cases, baseline, (each, each), fresh=True)
        if candidate is None:  # it may turn out to be the baseline, which is then examined once
            return [replace(first, attempts=(0, each)), replace(first, role="main", rewritten=True)]
        second = replace(first, role="main", instructions=candidate)
        return [second] if candidate == baseline else [first, second]

    async def decide(self, run: Run, baseline: Instructions, candidate: Instructions) -> Decision:
        """Examines both afresh, shows the decision and keeps it in the run."""
        same = candidate == baseline
        # Before the first attempt, because a gate that is stopped half way has still looked.
        consulted = holdout_usage.consult(run.folder, self._runs_dir, self._cases)
        announce = partial(run.announce, split="test", repeats=self._repeats)
        first = None if same else announce(BASELINE, self._cases, baseline, role="compared")
        second = announce(CANDIDATE, self._cases, candidate)
        terminal.say()
        terminal.say(
            f"The gate examines {'the one instruction' if same else 'both instructions'} afresh on "
            f"{len(second.cases)} test cases: {self.attempts // (2 if same else 1)} attempts."
        )
        before = await run.examine(first, self._cases, baseline, fresh=True) if first else []
        after = await run.examine(second, self._cases, candidate, fresh=True)

        decision = self._unchanged(after) if same else self._rule(before, after)
        decision.consulted, decision.worn_out = consulted, consulted >= holdout_usage.OVERUSED
        decision.baseline_exam, decision.candidate_exam = (first or second).id, second.id
        run.note(decision)
        if same:
            summary = summarise_exam(second, after)
            scoreboard.show_totals(summary, simulated=run.folder.manifest.simulated)
        gate.show(decision, simulated=run.folder.manifest.simulated)
        return decision

    def _rule(self, before: Sequence[Attempt], after: Sequence[Attempt]) -> Decision:
        guarded: dict[str, list[str]] = {}
        for judge in (*self._judge_set.judges, *self._judge_set.audit):
            guarded.setdefault(judge.label, []).extend(judge.guarded)
        return rule.decide(before, after, guarded, self._seed)

    def _unchanged(self, attempts: Sequence[Attempt]) -> Decision:
        errors = count_errors(attempts)
        reasons = ["The candidate is the baseline, so there is nothing to ship."]
        reasons += [gate_wording.errors(errors)] if errors else []
        return self._rule(attempts, attempts).model_copy(
            update={"reasons": reasons, "errors": errors, "cases_needed": None}
        )


def _check_sealed(world: World, test: Sequence[Case]) -> None:
    unsealed = {s: splits.cases_of(world, s) for s in splits.available(world, ("train", "val"))}
    for each in find_overlaps({**unsealed, "test": test}, lambda case: [case.question]):
        if each.later == "test":
            raise BadInput(
                f"The splits overlap: {each.original!r} in {each.earlier} and {each.repeat!r} in "
                "test ask the same thing, so the test split is not sealed. Remove one."
            )
