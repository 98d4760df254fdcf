"""An earlier run's transcripts, laid before other judges with no call to the agent."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from google.adk.models import BaseLlm

from evalkit import terminal
from evalkit.case import Case
from evalkit.comparison.sides import main_exam
from evalkit.config.settings import Settings
from evalkit.errors import BadInput, unknown
from evalkit.exam import Run
from evalkit.folder import RunFolder
from evalkit.judging import Bench
from evalkit.locate import locate
from evalkit.models import credentials
from evalkit.models.access import Models
from evalkit.models.options import Role
from evalkit.records import Exam, ExamRole
from evalkit.reports.closing import shortest
from evalkit.setup import Setup
from evalkit.transcript import Transcript
from evalkit.verdict import Attempt


@dataclass(frozen=True)
class Stored:
    """The attempts of a run's main exam."""

    folder: RunFolder
    exam: Exam
    attempts: dict[tuple[str, int], Attempt]

    @classmethod
    def open(cls, settings: Settings) -> Stored:
        """What `run=` and `cases=` ask for."""
        if not settings.run:
            raise BadInput(f"task={settings.task} needs run=RUN: a run folder or an MLflow run id.")
        for key in ("instruction", "split", "repeats", "loop", "baseline"):
            if key in settings.given:
                raise BadInput(f"{key}= cannot change stored transcripts. Drop it, or run anew.")
        folder = locate(settings.run, settings.runs_dir, "run")
        history = folder.history()
        exam = main_exam(history, "run")
        stored = cls(folder, exam, {(a.case.id, a.repeat): a for a in history.attempts(exam)})
        if settings.cases is None:
            return stored
        if not settings.cases:
            raise BadInput(
                "cases is an empty list. Name a case, or leave it out to judge them all."
            )
        held = dict.fromkeys(case.id for case in stored.cases)
        for name in settings.cases:
            if name not in held:
                raise unknown("stored case", name, held)
        return stored.only(settings.cases)

    def only(self, ids: Collection[str]) -> Stored:
        wanted = set(ids)
        return replace(
            self,
            exam=self.exam.model_copy(
                update={
                    "cases": [name for name in self.exam.cases if name in wanted],
                    "skipped": {},
                }
            ),
            attempts={key: each for key, each in self.attempts.items() if key[0] in wanted},
        )

    @property
    def cases(self) -> list[Case]:
        return list({each.case.id: each.case for each in self.attempts.values()}.values())

    @property
    def missing(self) -> int:
        """Attempts with no answer to judge, because the run stopped or the agent's model failed."""
        answered = sum(not each.transcript.error for each in self.attempts.values())
        return len(self.exam.cases) * self.exam.repeats - answered

    @property
    def identity(self) -> dict[str, object]:
        return {"source run": self.folder.manifest.id, "cases": sorted(self.exam.cases)}

    def introduce(self) -> None:
        here = shortest(self.folder.path)
        terminal.say(f"Judging the stored transcripts of {here}. The agent is not called.")
        if self.exam.skipped:
            terminal.say(
                f"Left out, as that run skipped them: {len(self.exam.skipped)} of its cases."
            )
        if self.missing:
            terminal.warn(
                f"That run has no answer for {self.missing} of its attempts. Finish it with "
                f"resume={here}, then resume this one."
            )

    def announce(self, run: Run, name: str = "exam", role: ExamRole = "main") -> Exam:
        exam = self.exam
        return run.announce(
            name, self.cases, exam.instructions, role=role, split=exam.split, repeats=exam.repeats
        )

    async def judge(self, run: Run, exam: Exam, *, fresh: bool = False) -> list[Attempt]:
        async def answer(case: Case, repeat: int) -> Transcript:
            return self.attempts[case.id, repeat].transcript

        sittings = [(each.case, each.repeat) for each in self.attempts.values()]
        return await run.judge(exam, sittings, answer, fresh=fresh)


def prepare(settings: Settings) -> tuple[Setup, Stored]:
    """Checks all that judging the transcripts of `run=` needs."""
    if not settings.resume and "cases" not in settings.given:
        # The earlier run's `cases` chose what it sat, which for a loop is not its main exam.
        settings = settings.model_copy(update={"cases": None})
    stored = Stored.open(settings)
    setup = _seat(settings)
    # The judges' checks only: no scenario is played, so no model is needed for the user.
    setup.check_cases([case.model_copy(update={"scenario": None}) for case in stored.cases])
    # The answers stay those of the model that gave them: above all, they stay simulated.
    setup.models.in_use[:0] = [
        model.model_copy(update={"credentials": ""})
        for model in stored.folder.manifest.models
        if model.role in ("agent", "user")
    ]
    return setup, stored


class _GraderFollowsAgent(Exception):
    pass


class _WithoutAgent(Models):
    """Serves every model that can be chosen without loading the user's agent."""

    def for_role(self, role: Role, default: str | None = None) -> BaseLlm:
        settings = self._settings
        if (
            settings.agent.path
            and not default
            and (settings.grader or settings.model).kind == "auto"
        ):
            raise _GraderFollowsAgent
        return super().for_role(role, default)


def _seat(settings: Settings) -> Setup:
    world = settings.world.part(settings.world.options)
    if settings.agent.path and Path(settings.agent.path).exists():
        credentials.load_dotenv(
            Path(settings.agent.path).absolute()
        )  # the grader's key may be here
    credentials.load_dotenv(Path.cwd())
    with suppress(_GraderFollowsAgent):
        models = _WithoutAgent(settings, world)
        return Setup(settings, world, models, Bench.seat(settings, world, models))
    try:
        return Setup.for_judging(settings)
    except BadInput as problem:
        raise BadInput(
            f"{problem}\nThe grader follows the agent's model. To do without the agent, choose "
            "one, as in grader=gemini."
        ) from None
