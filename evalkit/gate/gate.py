"""Keeps the sealed test split, and examines a baseline and a candidate on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from evalkit.adk.agents.version import digest_instructions
from evalkit.core.case import Case, Split, fingerprint
from evalkit.core.error_kinds import is_permanent
from evalkit.core.verdict import Attempt
from evalkit.dry_run.workload import Stage
from evalkit.evalsets import splits
from evalkit.gate import display, finding, holdout_usage, rule, wording
from evalkit.gate.gated_cases import GatedCases
from evalkit.gate.leaks import LeakCheck
from evalkit.gate.order import Step
from evalkit.gate.outside import find_outside, is_binding
from evalkit.gate.policy import Policy
from evalkit.gate.record import Decision, Leak, ModelChange, OwnInstructions
from evalkit.gate.schedule import Schedule
from evalkit.reports import scoreboard
from evalkit.runner.context import RunContext
from evalkit.runner.exam import PlannedAttempt, Run
from evalkit.stats.usage_change import compare_usage
from evalkit.store.records import BASELINE, CANDIDATE, Exam, ExamRole, Instructions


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

        `other` is the context of the baseline's side, where that has another model or address.
        """
        policy.check(context.judge_set.guarded)
        self._context, self._judge_set, self._policy = context, context.judge_set, policy
        self._other = other
        self._repeats, self._seed, self._runs_dir = repeats, seed, runs_dir
        self.cases = splits.cases_of(context.world, "test")
        self._leak_check = LeakCheck(
            context.world, self.cases, uses_recorded=context.tools.options.recorded
        )
        context.check_cases(self.cases, "the test cases")
        self._gradable = [case for case in self.cases if not context.judge_set.skips(case)]
        self._outside = find_outside(context.world, self.cases, self._can_block)
        self._others = [each.case for each in self._outside.values()]
        context.admit(self._others)
        self.attempts = 2 * (len(self._gradable) + len(self._others)) * repeats
        """The most, of both sides together."""

    @property
    def identity(self) -> dict[str, object]:
        """What a resume must find unchanged, besides the test cases."""
        critical = [case for case in self._others if case.critical]
        marks = [fingerprint(critical), self._context.tools.identify(critical)]
        return {"critical cases": marks} if critical else {}

    def list_stages(self, baseline: Instructions, candidate: Instructions | None) -> list[Stage]:
        """For a dry run. `candidate` is `None` where a loop has yet to find it."""
        if candidate is not None and not self.has_change(baseline, candidate):
            once = Stage.of_exam(self._context, self.cases, candidate, self._repeats)
            return [replace(once, fresh=True)]
        may_be_held = candidate is None and not self._other
        fewest = 0 if may_be_held else len(self._schedule().next_steps()) // 2
        cases, attempts = [*self._gradable, *self._others], (fewest, self.attempts // 2)
        stage = Stage("main", cases, candidate or baseline, attempts, fresh=True)
        models = self._other.models if self._other else None
        old, new = (
            [side, *(_name_exam(side, each.split) for each in self._outside.values())]
            for side in (BASELINE, CANDIDATE)
        )
        return [
            replace(stage, role="compared", instructions=baseline, models=models, exams=old),
            replace(stage, rewritten=candidate is None, exams=new),
        ]

    def has_change(self, baseline: Instructions, candidate: Instructions) -> bool:
        return candidate != baseline or self._other is not None

    async def decide(self, run: Run, baseline: Instructions, candidate: Instructions) -> Decision:
        """Examines both afresh, shows the decision and keeps it in the run."""
        # Before the first attempt, because a gate that is stopped half way has still looked.
        uses = holdout_usage.consult(run.folder, self._runs_dir, self.cases)
        if agent := self._context.under_test:
            run.note(OwnInstructions(digests=digest_instructions(agent)), OwnInstructions.key)
        gated = GatedCases.of(self._context.world, guards_changes=self._judge_set.guards_changes)
        run.note(gated, GatedCases.key)
        display.show_opening()
        if self.has_change(baseline, candidate):
            decision = await self._compare(run, baseline, candidate)
        else:
            decision = await self._examine_once(run, candidate)
        return self._conclude(run, decision, uses)

    def hold_unseen(self, run: Run, start: Instructions) -> Decision:
        """For a loop that kept its start, which is not worth a look at the test split."""
        exam = run.announce(CANDIDATE, [], start, split="test")
        decision = Decision(
            decision="hold",
            reasons=["The loop kept the text that it started from, so no test case was run."],
            pass_rate=None,
            unseen=[case.id for case in self._gradable],
            baseline_exam=exam.id,
            candidate_exam=exam.id,
        )
        uses = holdout_usage.count_others(run.folder, self._runs_dir, self.cases)
        display.show_opening()
        return self._conclude(run, decision, uses)

    def _conclude(self, run: Run, decision: Decision, uses: holdout_usage.Uses) -> Decision:
        finding.add_headline(decision, run.history, self._policy)
        decision.consulted, decision.shown = uses
        decision.worn_out = uses.looks >= holdout_usage.OVERUSED
        run.note(decision)
        display.show(decision, run.history, run.folder)
        return decision

    async def _compare(self, run: Run, baseline: Instructions, candidate: Instructions) -> Decision:
        first = self._announce(run, BASELINE, baseline, "compared")
        second = self._announce(run, CANDIDATE, candidate, "main")
        sides = ((self._other or self._context, baseline), (self._context, candidate))
        texts = ((context.list_texts() | given).values() for context, given in sides)
        leaked = self._leak_check.find_leaks(run.folder, self._runs_dir, *texts)
        models = self._name_models()
        at_most = self._policy.sequential or bool(leaked)
        display.show_plan(second, len(self._others), self.attempts, models, at_most=at_most)
        exams = {
            BASELINE: self._place_cases(run, first, baseline),
            CANDIDATE: self._place_cases(run, second, candidate),
        }
        answers = {
            BASELINE: run.prepare_agent(baseline, self._other),
            CANDIDATE: run.prepare_agent(candidate),
        }
        schedule, whole = self._schedule(leaked), {case.id: case for case in self.cases}
        whole |= {name: each.case for name, each in self._outside.items()}
        # A batch is finished before it is weighed, so it cannot matter which attempts end first.
        while steps := schedule.next_steps():
            planned = [
                PlannedAttempt(
                    exams[s.side][s.case.id], whole[s.case.id], s.repeat, answers[s.side]
                )
                for s in steps
            ]
            await run.run_attempts("gate", planned, fresh=True)
            schedule.record(*(_collect(run, side, steps, planned) for side in exams))

        decision = schedule.decide()
        if unrun := set(schedule.list_unrun()):  # or the reports would call them unfinished
            seen = {"cases": [name for name in second.cases if name not in unrun]}
            first, second = first.model_copy(update=seen), second.model_copy(update=seen)
            run.store(first, [])
            run.store(second, [])
        if second.cases:
            before, after = map(run.history.attempts, (first, second))
            decision.usage = compare_usage(before, after, [run.history.total_usage.currency])
        decision.models = models
        decision.baseline_exam, decision.candidate_exam = first.id, second.id
        return decision

    async def _examine_once(self, run: Run, instructions: Instructions) -> Decision:
        exam = self._announce(run, CANDIDATE, instructions, "main")
        display.show_single_plan(exam)
        await run.run_cases(exam, self.cases, instructions, fresh=True)
        attempts = run.history.attempts(exam)
        summary = run.history.totals(exam).summary
        scoreboard.show_totals(summary, simulated=run.folder.manifest.simulated)
        policy = Policy(is_permanent=is_permanent)
        decision = rule.decide(attempts, attempts, self._judge_set.guarded, self._seed, policy)
        decision.errors //= 2  # each attempt stood for both sides
        decision.cases_needed = None
        decision.reasons = [*wording.incomplete(decision), *wording.notes(decision)]
        decision.baseline_exam = decision.candidate_exam = exam.id
        return decision

    def _can_block(self, case: Case) -> bool:
        """What a case forbids can only where a judge guards a count."""
        judges = self._judge_set
        guards = any(judges.guarded.values()) and not judges.skips(case)
        return case.critical or (guards and is_binding(case, guards_changes=judges.guards_changes))

    def _schedule(self, leaked: Mapping[str, Leak] | None = None) -> Schedule:
        cases, guarded = (
            list(map(self._leak_check.as_given, self._gradable)),
            self._judge_set.guarded,
        )
        outside = [e.case.model_copy(update={"id": name}) for name, e in self._outside.items()]
        return Schedule(
            cases,
            self._repeats,
            guarded,
            self._seed,
            self._policy,
            leaked,
            outside,
            self._can_block,
        )

    def _place_cases(self, run: Run, test: Exam, texts: Instructions) -> dict[str, Exam]:
        """Each case's exam on one side. Those outside `test` get their own, out of its counts."""
        found = {case.id: test for case in self.cases}
        for split in dict.fromkeys(each.split for each in self._outside.values()):
            cases = {n: e.case for n, e in self._outside.items() if e.split == split}
            name, repeats = _name_exam(test.name, split), self._repeats
            exam = run.announce(
                name, [*cases.values()], texts, role="working", split=split, repeats=repeats
            )
            found |= dict.fromkeys(cases, exam)
        return found

    def _announce(self, run: Run, name: str, instructions: Instructions, role: ExamRole) -> Exam:
        return run.announce(
            name, self.cases, instructions, role=role, split="test", repeats=self._repeats
        )

    def _name_models(self) -> ModelChange | None:
        if self._other is None:
            return None
        if (old := self._other.remote) and (new := self._context.remote):
            return ModelChange(baseline=[old.url], candidate=[new.url])
        before, after = self._other.models, self._context.models
        return ModelChange(baseline=before.agent_models, candidate=after.agent_models)


def _name_exam(side: str, split: Split | None) -> str:
    return f"{side}, on {split or 'cases of no split'}"


def _collect(
    run: Run, side: str, steps: Sequence[Step], planned: Sequence[PlannedAttempt]
) -> list[Attempt]:
    """With the schedule's own cases, since a stored one differs wherever it is masked."""
    return [
        attempt.model_copy(update={"case": step.case})
        for step, each in zip(steps, planned, strict=True)
        if step.side == side
        and (attempt := run.history.attempt(each.exam, each.case.id, each.repeat))
    ]
