"""A loop's run from end to end: the checks, the search, the winner's files and the gate."""

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import ComponentSpec, Settings
from evalkit.core.case import fingerprint
from evalkit.core.loop import Loop
from evalkit.reports import loop as display
from evalkit.reports.closing import shortest
from evalkit.runner.calibration_warnings import cautions
from evalkit.runner.context import RunContext
from evalkit.runner.exam import Run
from evalkit.runner.gate.gate import Gate
from evalkit.runner.study.coach import RunCoach
from evalkit.runner.study.sealed import SealedStudy
from evalkit.runner.study.syllabus import gather
from evalkit.store import lineage
from evalkit.store.lineage import Candidate, LoopReport


class LoopRun:
    def __init__(self, setup: RunContext, chosen: ComponentSpec[Loop]) -> None:
        """Raises `BadInput` for whatever can be known to be wrong before anything is spent."""
        _refuse_what_would_be_ignored(setup.settings)
        self._chosen = chosen
        self._baseline = setup.instructions()
        self._syllabus = gather(setup, chosen.options, self._baseline)
        self._gate = Gate(setup)
        self._loop = chosen.part(chosen.options)
        self._plan = self._loop.plan(self._syllabus)
        self._coach = setup.models.for_role("coach") if self._loop.coached else None
        self._cautions = cautions(setup)

    @property
    def identity(self) -> dict[str, object]:
        """What a resume must find unchanged, since it replays the loop."""
        open_cases = map(fingerprint, (self._syllabus.train, self._syllabus.val))
        return {
            "cases": [*open_cases, self._gate.fingerprint],
            "instruction": self._baseline,
            "loop": [self._chosen.name, self._chosen.options.model_dump(mode="json")],
        }

    async def work(self, run: Run) -> Exit:
        self._introduce()
        winner = await self._search(run)
        for agent, text in winner.instructions.items():
            path = run.folder.write(f"{lineage.WINNER}/{agent}.txt", text + "\n")
            who = f"candidate {winner.number}" if winner.number else "the start, unchanged"
            terminal.say(f"Winner ({who}): {shortest(path)}")
        candidate = self._baseline | winner.instructions
        return (await self._gate.decide(run, self._baseline, candidate)).code

    def _introduce(self) -> None:
        for caution in self._cautions:
            terminal.warn(caution)
        terminal.say(f"Rewriting: {', '.join(self._syllabus.start.instructions)}")
        if self._plan:
            terminal.say(self._plan)
        terminal.say(f"The gate's attempts, up to {self._gate.attempts} on test, come on top.")
        terminal.say()

    async def _search(self, run: Run) -> Candidate:
        size = self._chosen.options.brief_chars
        coach = RunCoach(run, self._coach, self._syllabus.train, size) if self._coach else None
        study = SealedStudy(run, self._syllabus, self._baseline, coach)
        try:
            ending = await self._loop.improve(study)
            winner = study.close(ending.winner)
        except BaseException:
            self._report(run, study, "incomplete", None)
            raise
        report = self._report(run, study, ending.stopped, winner)
        display.climb(
            lineage.candidates(run.history), report, simulated=run.folder.manifest.simulated
        )
        display.ending(report, ending.explanation)
        return winner

    def _report(
        self, run: Run, study: SealedStudy, stopped: str, winner: Candidate | None
    ) -> LoopReport:
        candidates = lineage.candidates(run.history)
        fates = [each.fate for each in candidates if each.number]
        report = LoopReport(
            name=self._chosen.name,
            metric_calls=study.metric_calls,
            stopped=stopped,
            winner=next(iter(winner.instructions.values())) if winner else None,
            winner_number=winner.number if winner else None,
            instructions=winner.instructions if winner else {},
            tried=len(fates),
            kept=fates.count("kept"),
            refused=fates.count("refused"),
            parting=lineage.parting(candidates),
        )
        run.note(lineage.LOOP, report.model_dump(mode="json"))
        return report


def _refuse_what_would_be_ignored(settings: Settings) -> None:
    if settings.cases is not None:
        raise BadInput("cases= belongs to a plain exam. Name a loop's cases with loop.cases.")
    if settings.split is not None:
        raise BadInput("A loop learns on train and ends at the gate on test. Drop split=.")
    # A world may set it for its plain exams, so only one that was typed is a mistake.
    typed = "fail_under" in settings.given
    if typed and settings.fail_under is not None:
        raise BadInput("fail_under= belongs to a plain exam. After a loop, the gate decides.")
