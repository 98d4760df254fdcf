"""Keeps the sealed test split, and examines a baseline and a candidate on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evalkit._util import terminal
from evalkit.adk.agents.digests import digest_instructions
from evalkit.core.error_kinds import is_permanent
from evalkit.core.usage_change import compare_usage
from evalkit.core.verdict import Attempt
from evalkit.evalsets import splits
from evalkit.reports import gate, gate_wording, scoreboard
from evalkit.runner.context import RunContext
from evalkit.runner.estimate.workload import Stage
from evalkit.runner.exam import Job, Run
from evalkit.runner.gate import rule
from evalkit.runner.gate.order import Step
from evalkit.runner.gate.policy import Policy
from evalkit.runner.gate.schedule import Schedule
from evalkit.runner.gate.seal import Seal
from evalkit.store import holdout_usage, own_instructions
from evalkit.store.gate import Decision, Leak, ModelChange
from evalkit.store.own_instructions import OwnInstructions
from evalkit.store.records import Exam, ExamRole, Instructions

BASELINE, CANDIDATE = "baseline", "candidate"
"""The names of the two exams."""

_NOTHING_TO_SHIP = "The candidate is the baseline, so there is nothing to ship."


class Gate:
    def __init__(
        self,
        context: RunContext,
        other: RunContext | None,
        policy: Policy,
        *,
        repeats: int,
        seed: int,
        runs_dir: Path,
    ) -> None:
        """Raises `BadInput` for whatever would spoil the decision, before anything is spent.

        `other` is the context of the baseline's side, where that has another model.
        """
        policy.check(context.judge_set.guarded)
        self._context, self._judge_set, self._policy = context, context.judge_set, policy
        self._other = other
        self._repeats, self._seed, self._runs_dir = repeats, seed, runs_dir
        self.cases = splits.cases_of(context.world, "test")
        self._seal = Seal(context.world, self.cases, uses_recorded=context.tools.options.recorded)
        context.check_cases(self.cases, "the test cases")
        self._gradable = [case for case in self.cases if not context.judge_set.skips(case)]
        self.attempts = 2 * len(self._gradable) * repeats
        """Of both sides together. Half as many if the candidate turns out to be the baseline."""

    def list_stages(self, baseline: Instructions, candidate: Instructions | None) -> list[Stage]:
        """For a dry run. `candidate` is `None` where a loop has yet to find it."""
        most = self.attempts // 2
        if candidate is not None and not self.has_change(baseline, candidate):
            return [Stage("main", self._gradable, candidate, (most, most), fresh=True)]
        may_be_held = candidate is None and not self._other
        fewest = 0 if may_be_held else len(self._schedule().next_steps()) // 2
        stage = Stage("main", self._gradable, candidate or baseline, (fewest, most), fresh=True)
        models = self._other.models if self._other else None
        return [
            replace(stage, role="compared", instructions=baseline, models=models),
            replace(stage, rewritten=candidate is None),
        ]

    def has_change(self, baseline: Instructions, candidate: Instructions) -> bool:
        return candidate != baseline or self._other is not None

    async def decide(self, run: Run, baseline: Instructions, candidate: Instructions) -> Decision:
        """Examines both afresh, shows the decision and keeps it in the run."""
        # Before the first attempt, because a gate that is stopped half way has still looked.
        uses = holdout_usage.consult(run.folder, self._runs_dir, self.cases)
        own = OwnInstructions(digests=digest_instructions(self._context.agent))
        run.note(own, own_instructions.KEY)
        terminal.say()
        if self.has_change(baseline, candidate):
            decision = await self._compare(run, baseline, candidate)
        else:
            decision = await self._examine_once(run, candidate)
        return _conclude(run, decision, uses)

    def hold_unseen(self, run: Run, start: Instructions) -> Decision:
        """For a loop that kept its start, which is not worth a look at the test split."""
        exam = run.announce(CANDIDATE, [], start, split="test")
        decision = Decision(
            decision="hold",
            reasons=[_NOTHING_TO_SHIP, "No test case was run, so this is no look at the split."],
            pass_rate=None,
            unseen=[case.id for case in self._gradable],
            baseline_exam=exam.id,
            candidate_exam=exam.id,
        )
        terminal.say()
        uses = holdout_usage.count_others(run.folder, self._runs_dir, self.cases)
        return _conclude(run, decision, uses)

    async def _compare(self, run: Run, baseline: Instructions, candidate: Instructions) -> Decision:
        first = self._announce(run, BASELINE, baseline, "compared")
        second = self._announce(run, CANDIDATE, candidate, "main")
        own = self._context.agent.list_texts()
        texts = ((own | side).values() for side in (baseline, candidate))
        leaked = self._seal.find_leaks(run.folder, self._runs_dir, *texts)
        models = self._name_models()
        up_to = "up to " if self._policy.sequential or leaked else ""
        terminal.say(
            f"The gate examines both {'sides' if models else 'instructions'} afresh on "
            f"{len(second.cases)} test cases: {up_to}{self.attempts} attempts."
        )
        if models:
            terminal.say(gate_wording.models(models))
        exams = {BASELINE: first, CANDIDATE: second}
        answers = {
            BASELINE: run.prepare_agent(baseline, self._other),
            CANDIDATE: run.prepare_agent(candidate),
        }
        schedule, whole = self._schedule(leaked), {case.id: case for case in self.cases}
        # A batch is finished before it is weighed, so it cannot matter which attempts end first.
        while steps := schedule.next_steps():
            jobs = [Job(exams[s.side], whole[s.case.id], s.repeat, answers[s.side]) for s in steps]
            await run.run_jobs("gate", jobs, fresh=True)
            schedule.record(*(_collect(run, exams[side], side, steps) for side in exams))

        decision = schedule.decide()
        if unrun := set(schedule.list_unrun()):  # or the reports would call them unfinished
            seen = {"cases": [name for name in second.cases if name not in unrun]}
            first, second = first.model_copy(update=seen), second.model_copy(update=seen)
            run.store(first, [])
            run.store(second, [])
        if second.cases:
            decision.usage = compare_usage(*map(run.history.attempts, (first, second)))
        decision.models = models
        decision.baseline_exam, decision.candidate_exam = first.id, second.id
        return decision

    async def _examine_once(self, run: Run, instructions: Instructions) -> Decision:
        exam = self._announce(run, CANDIDATE, instructions, "main")
        terminal.say(
            f"The gate examines the one instruction afresh on {len(exam.cases)} test cases: "
            f"{self.attempts // 2} attempts."
        )
        attempts = await run.examine(exam, self.cases, instructions, fresh=True)
        summary = run.history.totals(exam).summary
        scoreboard.show_totals(summary, simulated=run.folder.manifest.simulated)
        policy = Policy(is_permanent=is_permanent)
        decision = rule.decide(attempts, attempts, self._judge_set.guarded, self._seed, policy)
        decision.errors //= 2  # each attempt stood for both sides
        decision.cases_needed = None
        decision.reasons = [
            _NOTHING_TO_SHIP,
            *gate_wording.incomplete(decision),
            *gate_wording.notes(decision),
        ]
        decision.baseline_exam = decision.candidate_exam = exam.id
        return decision

    def _schedule(self, leaked: Mapping[str, Leak] | None = None) -> Schedule:
        cases, guarded = list(map(self._seal.as_given, self._gradable)), self._judge_set.guarded
        return Schedule(cases, self._repeats, guarded, self._seed, self._policy, leaked)

    def _announce(self, run: Run, name: str, instructions: Instructions, role: ExamRole) -> Exam:
        return run.announce(
            name, self.cases, instructions, role=role, split="test", repeats=self._repeats
        )

    def _name_models(self) -> ModelChange | None:
        if self._other is None:
            return None
        before, after = self._other.models, self._context.models
        return ModelChange(baseline=before.agent_models, candidate=after.agent_models)


def _collect(run: Run, exam: Exam, side: str, steps: Sequence[Step]) -> list[Attempt]:
    """With the split's own cases, since a stored one differs wherever it is masked."""
    return [
        attempt.model_copy(update={"case": step.case})
        for step in steps
        if step.side == side and (attempt := run.history.attempt(exam, step.case.id, step.repeat))
    ]


def _conclude(run: Run, decision: Decision, uses: holdout_usage.Uses) -> Decision:
    decision.consulted, decision.shown = uses
    decision.worn_out = uses.looks >= holdout_usage.OVERUSED
    run.note(decision)
    gate.show(decision, run.history, run.folder)
    return decision
