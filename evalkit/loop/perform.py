"""A loop's run from end to end: the search, the winner's files and the gate."""

from dataclasses import dataclass, replace

from google.adk.models import BaseLlm

from evalkit._util.errors import Exit
from evalkit.dry_run.workload import Stage
from evalkit.evalsets import splits
from evalkit.gate.gate import Gate
from evalkit.loop import display, record
from evalkit.loop.coach import RunCoach
from evalkit.loop.guidance import Guidance
from evalkit.loop.record import Candidate, LoopReport
from evalkit.loop.start_check import FutileLoop
from evalkit.loop.study import NoCasesLeft, RunStudy
from evalkit.parts.loop import Loop, Syllabus
from evalkit.runner.exam import Run
from evalkit.store.records import Instructions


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

    def list_stages(self) -> list[Stage]:
        """For a dry run."""
        cases = [*self.syllabus.train, *self.syllabus.val]
        search = Stage("working", cases, self.baseline, None, rewritten=True)
        if bounds := self.loop.bound_work(self.syllabus):
            fewest, most, proposals = bounds
            rewrites = proposals * len(self.syllabus.start.instructions)
            search = replace(search, attempts=(fewest, most), rewrites=(0, rewrites))
        return [search, *self.gate.list_stages(self.baseline, None)]

    async def work(self, run: Run) -> Exit:
        splits.record_use(run.context.world, run.folder, ("train", "val"))
        display.show_plan(
            self.syllabus.start.instructions, self.plan, self.gate.attempts, self.warnings
        )
        try:
            winner = await self._search(run)
        except NoCasesLeft as stop:  # not a halt, after which a resume would be advised
            display.show_stop(str(stop))
            return Exit.INCOMPLETE
        for agent, text in winner.instructions.items():
            path = run.folder.write(f"{record.WINNER}/{agent}.txt", text + "\n")
            display.show_winner(winner, path)
        candidate = self.baseline | winner.instructions
        # A resumed run that has looked already finishes its exam.
        if not (self.gate.has_change(self.baseline, candidate) or run.folder.has_consulted_test()):
            self.gate.hold_unseen(run, candidate)
            return Exit.DONE
        return (await self.gate.decide(run, self.baseline, candidate)).code

    async def _search(self, run: Run) -> Candidate:
        train, size = self.syllabus.train, self.options.brief_chars
        coach = RunCoach(run, self.coach, train, size, self.guidance) if self.coach else None
        study = RunStudy(run, self.syllabus, self.baseline, coach, self.guidance.keep)
        try:
            ending = await self.loop.improve(study)
            winner = study.close(ending.winner)
        except FutileLoop as stop:
            self._report(run, study, stop.stopped, None)
            raise
        except BaseException:
            self._report(run, study, "incomplete", None)
            raise
        report = self._report(run, study, ending.stopped, winner)
        display.show_kept(
            record.candidates(run.history), report, simulated=run.folder.manifest.simulated
        )
        display.show_ending(report, ending.explanation)
        return winner

    def _report(
        self, run: Run, study: RunStudy, stopped: str, winner: Candidate | None
    ) -> LoopReport:
        candidates = record.candidates(run.history)
        fates = [each.fate for each in candidates if each.number]
        report = LoopReport(
            name=self.name,
            metric_calls=study.metric_calls,
            stopped=stopped,
            winner=next(iter(winner.instructions.values())) if winner else None,
            winner_number=winner.number if winner else None,
            instructions=winner.instructions if winner else {},
            tried=len(fates),
            kept=fates.count("kept"),
            refused=fates.count("refused"),
            parting=record.find_divergence(candidates),
            left_out=study.left_out,
        )
        run.note(report)
        return report
