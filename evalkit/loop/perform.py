"""A loop's run from end to end: the search, the winner's files and the gate."""

from dataclasses import dataclass, replace

from google.adk.models import BaseLlm

from evalkit._util.errors import Exit
from evalkit._util.phrases import listed
from evalkit.core.route import Team
from evalkit.dry_run.workload import Stage
from evalkit.evalsets import splits
from evalkit.gate.gate import Gate
from evalkit.loop import display, edit_display, record
from evalkit.loop.coach import RunCoach
from evalkit.loop.guidance import Guidance
from evalkit.loop.record import LoopReport
from evalkit.loop.start_check import FutileLoop
from evalkit.loop.study import NoCasesLeft, RunStudy
from evalkit.loop.text_choice import MOST_TEXTS, TextChoice
from evalkit.loop.winner import Pruned
from evalkit.parts.loop import Loop, Syllabus
from evalkit.runner.exam import Run
from evalkit.store.records import Instructions

LEAST_FOR_PRUNING = 100
"""The default cap on pruning's attempts, where the loop has no budget and few cases."""


@dataclass(frozen=True)
class LoopRun:
    name: str
    options: Loop.Options
    loop: Loop
    plan: str
    """The loop's own words for what it will do."""
    baseline: Instructions
    syllabus: Syllabus
    gate: Gate
    coach: BaseLlm | None
    warnings: list[str]
    guidance: Guidance
    cases_identity: dict[str, object]

    @property
    def identity(self) -> dict[str, object]:
        """What a resume must find unchanged, since it replays the loop."""
        # What steers the loop counts by its texts, and `loop.tools` shows in the baseline.
        options = self.options.model_dump(mode="json", exclude={"advice", "keep", "tools"})
        return {
            **self.cases_identity,
            **self.gate.identity,
            "instruction": self.baseline,
            "loop": [self.name, options | self.guidance.identity],
        }

    @property
    def _is_auto(self) -> bool:
        return self.options.agents == "auto"

    def list_stages(self) -> list[Stage]:
        """For a dry run."""
        cases = [*self.syllabus.train, *self.syllabus.val]
        search = Stage("working", cases, self.baseline, None, rewritten=True)
        if bounds := self.loop.bound_work(self.syllabus):
            fewest, most, proposals = bounds
            most += self._allow_pruning(most)
            texts = len(self.syllabus.start.instructions)
            rewrites = proposals * (min(texts, MOST_TEXTS) if self._is_auto else texts)
            search = replace(search, attempts=(fewest, most), rewrites=(0, rewrites))
        return [search, *self.gate.list_stages(self.baseline, None)]

    async def work(self, run: Run) -> Exit:
        splits.record_use(run.context.world, run.folder, ("train", "val"))
        plan = self.plan
        if self.loop.total_budget() is None:
            plan = f"{plan} Pruning the winner takes up to {self._allow_pruning(0)} more.".strip()
        start = self.syllabus.start.instructions
        texts = [f"what the failures point to, among {listed(list(start), 12)}"]
        display.show_plan(
            texts if self._is_auto else start, plan, self.gate.attempts, self.warnings
        )
        try:
            winner = await self._search(run)
        except NoCasesLeft as stop:  # not a halt, after which a resume would be advised
            display.show_stop(str(stop))
            return Exit.INCOMPLETE
        changed = {name: text for name, text in winner.instructions.items() if text != start[name]}
        if self._is_auto and not changed:
            display.show_unchanged()
        for agent, text in (changed if self._is_auto else winner.instructions).items():
            path = run.folder.write(f"{record.WINNER}/{agent}.txt", text + "\n")
            display.show_winner(winner, path)
        candidate = self.baseline | winner.instructions
        # A resumed run that has looked already finishes its exam.
        if not (self.gate.has_change(self.baseline, candidate) or run.folder.has_consulted_test()):
            self.gate.hold_unseen(run, candidate)
            return Exit.DONE
        return (await self.gate.decide(run, self.baseline, candidate)).code

    def _allow_pruning(self, spent: int) -> int:
        if (budget := self.loop.total_budget()) is not None:
            return max(0, budget - spent)
        cases = len(self.syllabus.train) + len(self.syllabus.val)
        return self.options.prune_budget or max(LEAST_FOR_PRUNING, 2 * cases)

    async def _search(self, run: Run) -> LoopReport:
        train, size = self.syllabus.train, self.options.brief_chars
        team = Team(self.guidance.texts)
        choice = TextChoice(self.syllabus.start.instructions, team, auto=self._is_auto)
        coach = (
            RunCoach(run, self.coach, train, size, self.guidance, choice) if self.coach else None
        )
        study = RunStudy(run, self.syllabus, self.baseline, coach, self.guidance.keep, choice)
        try:
            ending = await self.loop.improve(study)
            best = study.close(ending.winner)
            winner = Pruned(best.instructions, [])
            if best.number:
                budget = self._allow_pruning(study.metric_calls)
                edit_display.show_opening(best.number, budget)
                winner = await study.prune(best, self.guidance, budget)
        except FutileLoop as stop:
            self._report(run, study, stop.stopped, None)
            raise
        except BaseException:
            self._report(run, study, "incomplete", None)
            raise
        report = self._report(
            run,
            study,
            ending.stopped,
            winner,
            best.number if winner.edits else 0,
            ending.explanation,
        )
        display.show_kept(
            record.candidates(run.history), report, simulated=run.folder.manifest.simulated
        )
        display.show_ending(report)
        edit_display.show_edits(report)
        return report

    def _report(
        self,
        run: Run,
        study: RunStudy,
        stopped: str,
        winner: Pruned | None,
        number: int | None = None,
        explanation: str = "",
    ) -> LoopReport:
        candidates = record.candidates(run.history)
        fates = [each.fate for each in candidates if each.number]
        report = LoopReport(
            name=self.name,
            metric_calls=study.metric_calls,
            stopped=stopped,
            explanation=explanation,
            winner=next(iter(winner.instructions.values())) if winner else None,
            winner_number=number,
            instructions=winner.instructions if winner else {},
            edits=winner.edits if winner else [],
            pruning=winner.pruning if winner else None,
            tried=len(fates),
            kept=fates.count("kept"),
            refused=fates.count("refused"),
            parting=record.find_divergence(candidates),
            left_out=study.left_out,
        )
        run.note(report)
        return report
