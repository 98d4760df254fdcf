"""An earlier run's transcripts, made ready to be graded again."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from google.adk.models import BaseLlm

from evalkit._util import terminal
from evalkit._util.errors import BadInput, unknown
from evalkit.adk.agents.fresh_backend import FreshBackend
from evalkit.adk.agents.version import digest_backend, list_edited_files
from evalkit.adk.models import credentials
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.tools.backend_class import BackendClass
from evalkit.config.agent import AgentOptions
from evalkit.config.settings import ModelSettings, Settings
from evalkit.core.case import Case
from evalkit.core.transcript import Transcript
from evalkit.core.usage import Role
from evalkit.core.verdict import Attempt
from evalkit.job.keys import refuse
from evalkit.job.prepare import build_judging_context, offer_backend
from evalkit.job.selection import check_unsealed, keep_tagged
from evalkit.job.todays_cases import TodaysCases, is_of_harvest, read_todays_cases
from evalkit.parts.world import World
from evalkit.reports.console import shortest
from evalkit.runner.context import RunContext
from evalkit.runner.exam import PlannedAttempt, Run
from evalkit.runner.judging import JudgeSet
from evalkit.store.agent_version import AgentVersion
from evalkit.store.earlier import EarlierRun
from evalkit.store.folder import RunFolder
from evalkit.store.records import Exam, ExamRole, Selection


@dataclass(frozen=True)
class StoredAttempts:
    """The attempts of a run's main exam."""

    folder: RunFolder
    exam: Exam
    attempts: dict[tuple[str, int], Attempt]
    selection: Selection | None = None
    today: TodaysCases = field(default_factory=TodaysCases)

    @classmethod
    def of(cls, folder: RunFolder, exam: Exam, attempts: Iterable[Attempt]) -> StoredAttempts:
        return cls(folder, exam, {(each.case.id, each.repeat): each for each in attempts})

    def only(self, ids: Collection[str]) -> StoredAttempts:
        wanted = set(ids)
        kept = [name for name in self.exam.cases if name in wanted]
        exam = self.exam.model_copy(update={"cases": kept, "skipped": {}})
        attempts = (each for each in self.attempts.values() if each.case.id in wanted)
        selection = self.selection and self.selection.model_copy(update={"cases": len(kept)})
        return replace(self.of(self.folder, exam, attempts), selection=selection, today=self.today)

    def tagged(self, tags: list[str]) -> StoredAttempts:
        check_unsealed(self.exam.split)
        total = len(self.exam.cases) + len(self.exam.skipped)
        selection = self.selection or Selection(cases=total, of=total)
        marked = replace(self, selection=selection.model_copy(update={"tags": tags}))
        return marked.only([case.id for case in keep_tagged(self.cases, tags, self.cases)])

    def expecting(self, today: TodaysCases) -> StoredAttempts:
        attempts = {
            key: each.model_copy(update={"case": today.by_stored_id.get(each.case.id, each.case)})
            for key, each in self.attempts.items()
        }
        return replace(self, attempts=attempts, today=today)

    @property
    def cases(self) -> list[Case]:
        return list({each.case.id: each.case for each in self.attempts.values()}.values())

    @property
    def whole(self) -> Exam:
        """The exam before any choice among its cases."""
        return self.folder.history().exams[self.exam.id]

    @property
    def missing(self) -> int:
        """Attempts with no answer to judge, because the run stopped or the agent's model failed."""
        answered = sum(e.graded or not e.transcript.error for e in self.attempts.values())
        return len(self.exam.cases) * self.exam.repeats - answered

    @property
    def identity(self) -> dict[str, object]:
        source, cases = self.folder.manifest.id, sorted(self.exam.cases)
        return {"source run": source, "cases": cases, "expectations": self.today.mark}

    def introduce(self) -> None:
        here = shortest(self.folder.path)
        terminal.say(f"Judging the stored transcripts of {here}. The agent is not called.")
        if self.exam.skipped:
            terminal.say(
                f"Left out, as that run skipped them: {len(self.exam.skipped)} of its cases."
            )
        for note in self.today.notes:
            terminal.warn(note)
        if self.missing:
            terminal.warn(
                f"That run has no answer for {self.missing} of its attempts. Finish it with "
                f"resume={here}, then resume this one."
            )

    def announce(self, run: Run, name: str = "exam", role: ExamRole = "main") -> Exam:
        exam = self.exam
        if self.selection:
            run.note(self.selection)
        return run.announce(
            name, self.cases, exam.instructions, role=role, split=exam.split, repeats=exam.repeats
        )

    async def judge(self, run: Run, exam: Exam, *, fresh: bool = False) -> list[Attempt]:
        async def answer(case: Case, repeat: int) -> Transcript:
            return self.attempts[case.id, repeat].transcript

        held = self.attempts.values()
        planned = [PlannedAttempt(exam, each.case, each.repeat, answer) for each in held]
        await run.run_attempts(exam.name, planned, fresh=fresh)
        return run.history.attempts(exam)


def prepare_rejudging(settings: Settings) -> tuple[Settings, RunContext, StoredAttempts]:
    """Checks all that judging the transcripts of `run=` needs."""
    if not settings.resume and "cases" not in settings.given:
        # The earlier run's `cases` chose what it ran, which for a loop is not its main exam.
        settings = settings.model_copy(update={"cases": None})
    if not settings.resume and "tags" not in settings.given:
        settings = settings.model_copy(update={"tags": None})
    stored = _open(settings)
    if stored.selection and stored.selection.failed_in:
        settings = settings.model_copy(update={"only": "failed"})  # which the run's name shows
    context = _build_context(settings, stored.cases)
    source = stored.folder.manifest
    today = read_todays_cases(settings, context.world, source, stored.whole, stored.cases)
    stored = stored.expecting(today)
    then = stored.folder.manifest.agent_version
    if isinstance(backend := context.world.backend, FreshBackend) and then and then.backend:
        backend.check = cache(partial(_refuse_another_backend, settings, then))
    # The judges' checks only: no scenario is played, so no model is needed for the user.
    context.check_cases([case.model_copy(update={"scenario": None}) for case in stored.cases])
    # The answers stay those of the model that gave them: above all, they stay simulated.
    context.models.in_use[:0] = [
        model.model_copy(update={"credentials": ""})
        for model in stored.folder.manifest.models
        if model.role in ("agent", "user")
    ]
    if not is_of_harvest(source):
        # A newly named agent only lends its model. A later `run=` repeats the one that answered.
        answered = AgentOptions.model_validate(source.config["agent"])
        settings = settings.model_copy(update={"agent": answered})
    return settings, context, stored


def _refuse_another_backend(settings: Settings, then: AgentVersion, kind: BackendClass) -> None:
    """The stored changes mean something only beside what the same backend does."""
    assert settings.tools.backend
    now = digest_backend(settings.tools.backend, settings.exam_paths)
    # By content, since a file's name depends on where the command is run.
    changed = [name for name, each in now.items() if each not in then.backend.values()]
    changed = changed or [name for name, each in then.backend.items() if each not in now.values()]
    if kind.is_context_manager and not kind.methods:  # the agent's own tools make the changes
        edited = list_edited_files(then, only_code=True)
        changed += [name for name in edited if then.on_disk[name].path.exists()]
    if changed:
        raise BadInput(
            f"The backend is not that of the stored run. Changed since: "
            f"{', '.join(dict.fromkeys(changed))}. Undo that, run anew, or choose judges that "
            "need no backend."
        )


def _open(settings: Settings) -> StoredAttempts:
    """What `run=` and `cases=` ask for."""
    run = EarlierRun.open(settings.run, settings.runs_dir, "run", settings.task.name)
    why = "{key}= cannot change stored transcripts. Drop it, or run anew."
    refuse(settings, ("instruction", "split", "repeats"), why)
    stored = StoredAttempts.of(run.folder, run.exam, run.attempts)
    stored = replace(stored, selection=run.history.read(Selection))
    if settings.tags is not None:
        stored = stored.tagged(settings.tags)
    if settings.cases is None:
        return stored
    if not settings.cases:
        raise BadInput("cases is an empty list. Name a case, or leave it out to judge them all.")
    held = dict.fromkeys(case.id for case in stored.cases)
    for name in settings.cases:
        if name not in held:
            raise unknown("stored case", name, held)
    return stored.only(settings.cases)


class _GraderFollowsAgent(Exception):
    pass


class _WithoutAgent(ModelAccess):
    """Serves every model that can be chosen without loading the user's agent."""

    def __init__(self, settings: ModelSettings, world: World) -> None:
        super().__init__(settings, world)
        unchosen = (settings.grader or settings.model).kind == "auto"
        self._follows_agent = bool(settings.agent.path) and unchosen

    def for_role(self, role: Role, default: str | None = None) -> BaseLlm:
        if self._follows_agent and not default:
            raise _GraderFollowsAgent
        return super().for_role(role, default)


def _build_context(settings: Settings, cases: Iterable[Case]) -> RunContext:
    world = settings.world.part(settings.world.options)
    if settings.agent.path and Path(settings.agent.path).exists():
        # The grader's key may be beside the agent.
        credentials.load_dotenv(Path(settings.agent.path).absolute())
    credentials.load_dotenv(Path.cwd())
    offer_backend(settings, world)
    with suppress(_GraderFollowsAgent):
        models = _WithoutAgent(settings.models, world)
        judge_set = JudgeSet.build(settings.judge, settings.audit, world, models)
        for case in cases:
            if judge_set.probe:  # which asks for its grader only when a case needs one
                judge_set.probe.check_case(case)
        return RunContext(world, models, judge_set)
    try:
        return build_judging_context(settings)
    except BadInput as problem:
        raise BadInput(
            f"{problem}\nThe grader follows the agent's model. To do without the agent, choose "
            "one, as in grader=gemini."
        ) from None
