"""The jobs of the Exam screen: their commands, their cost, and whether their results still hold."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, get_args

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact, redact_data
from evalkit.config.trees import without
from evalkit.core.case import Case
from evalkit.core.text_ids import TextId
from evalkit.job.judge_version import is_current
from evalkit.parts.task import CASE_KEYS
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.estimates import DRY_RUN, Estimate, Spending
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import Job
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import Workbench

Name = Literal["examine", "verify", "probe", "generate"]
NAMES: tuple[Name, ...] = get_args(Name)

DRAFTS = 10

_NO_PART_OF_A_RESULT = (
    *("name", "run", "resume", "runs_dir", "report", "mlflow", "fail_under", "skip_sealed"),
    *("limits", "concurrency", "cache", "cache_dir", "prices", "currency", "gate", "margin"),
    "baseline_model",
)


@dataclass(frozen=True)
class Result:
    """Of a check's latest job, or of a later exam from a terminal."""

    progress: Progress
    changes: list[str]
    """What has changed since it began. With any, the result is old."""

    @property
    def run(self) -> UnsealedRun | None:
        """Once it has stopped with answers to show."""
        run = self.progress.run
        return run if run and run.made and not self.progress.running else None

    @property
    def is_whole(self) -> bool:
        """It reached its end, if perhaps with errors."""
        end = self.run and self.run.history.end
        return bool(end and not end.message)

    @property
    def report(self) -> dict[str, Any] | None:
        job = self.progress.job
        return job.read_report() if job and not self.progress.running else None


class Checks:
    """For one request, which sees the project as it was at one moment."""

    def __init__(self, workbench: Workbench) -> None:
        self._workbench, self._jobs = workbench, workbench.jobs
        self.project, self._stamp = workbench.project, workbench.stamp_inputs()
        self.cases = _list_open_cases(self.project)
        self.results = {name: self._find_result(name) for name in NAMES}

    def find_estimate(self, name: Name) -> Estimate | None:
        """One of the command as it would be now, which has not been started yet."""
        inputs = self._stamp_command(name)
        jobs = (job for job in self._jobs.list_all("estimate") if job.record.inputs == inputs)
        latest = next((Estimate.of(self._workbench, job) for job in jobs), None)
        return None if not latest or latest.find_started() else latest

    def estimate(self, name: Name) -> None:
        if name == "verify":
            raise BadInput("That check calls no model, and costs nothing.")
        with self._jobs.prepare("estimate") as job:
            job.start([*self._build(name), DRY_RUN], inputs=self._stamp_command(name))

    def start(self, name: Name, spending: Spending | None) -> None:
        if name == "verify":
            with self._jobs.prepare(name) as job:
                job.start(self._build(name), inputs=self._stamp)
        elif estimate := self.find_estimate(name):
            estimate.start(name, self._stamp_command(name), spending)
        else:
            raise Conflict("The project has changed. Reload the page to see what this costs now.")

    @property
    def current_exam(self) -> UnsealedRun | None:
        """The latest, if it is whole and not old, and no sealed case could reach a draft by it."""
        exam = self.results["examine"]
        run = exam.run if exam and exam.is_whole and not exam.changes else None
        return None if not run or run.hidden else run

    def _find_result(self, name: Name) -> Result | None:
        job = self._jobs.find_latest(name)
        if name == "examine" and (folder := self._find_later_exam(job)):
            progress = self._workbench.follow_run(folder)
            return Result(progress, self._list_changes(progress.run, is_same=False))
        if not job:
            return None
        progress, is_same = (
            self._workbench.follow_job(job),
            job.record.inputs.startswith(self._stamp),
        )
        changes = self._list_changes(progress.run, is_same=is_same)
        return Result(progress, changes or ([] if is_same else ["the project"]))

    def _find_later_exam(self, job: Job | None) -> RunFolder | None:
        """The latest since the job that ran every case with the project's present settings."""
        ours = redact_data(self.project.settings.stored()) | dict.fromkeys(CASE_KEYS)
        ours = without(ours, _NO_PART_OF_A_RESULT)
        for folder in reversed(stored_runs(self._workbench.runs_dir)):
            with suppress(BadInput):  # another run's folder is damaged
                run = folder.manifest
                is_later = not job or (job.began_before(run.created) and not job.made(folder))
                if is_later and run.agent_version and ours.items() <= run.config.items():
                    return folder
        return None

    def _stamp_command(self, name: Name) -> str:
        """Each exam measures the agent, and so narrows the next estimate."""
        exam = self.results["examine"]
        measured = exam and exam.is_whole and exam.run and exam.run.name
        return f"{self._stamp} {digest([name, measured, self._name_exam(name)])}"

    def _name_exam(self, name: Name) -> list[str]:
        """For its answers or its gaps. An old one would bring back its old config too."""
        exam = self.current_exam if name in ("probe", "generate") else None
        return [spell("run", exam.folder.path)] if exam else []

    def _build(self, name: Name) -> list[str]:
        if not self.cases:
            raise BadInput("There is no case to run that is not sealed. Add one under Cases.")
        match name:
            case "examine":
                own = ["task=run", "name=exam", *self.project.select_unsealed()]
            case "verify":
                own = ["task=verify", "skip_sealed=true"]
            case "probe":
                own = ["task=probe", "name=probes", *self.project.select_unsealed()]
            case "generate":
                # Beside the project's file, where Cases finds drafts.
                out = self._workbench.home / f"drafts-{datetime.now():%Y%m%d-%H%M%S}.csv"
                own = ["task=generate", f"generate.count={DRAFTS}", spell("generate.out", out)]
        return self._workbench.commands.build_plain(*own, *self._name_exam(name))

    def _list_changes(self, run: UnsealedRun | None, *, is_same: bool) -> list[str]:
        """`is_same` says that no file of the project has changed since."""
        judges = run and run.history.judge_version
        found = [] if not judges or is_current(judges) else ["a judge"]
        if is_same:
            return found
        if run and (then := run.history.manifest.agent_version) and (exam := run.history.main):
            live = self.project.live
            found += then.list_changes(self.project.version)
            found += [
                TextId.parse(name).describe()
                for name, text in exam.instructions.items()
                if text.strip() != live.get(name, text).strip()
            ]
            asked = run.history.totals(exam).contents
            now = {case.id: case.grading_key for case in self.cases}
            if {*exam.cases, *exam.skipped} != now.keys() or not asked.items() <= now.items():
                found.append("the cases")
        return list(dict.fromkeys(found))


def _list_open_cases(project: Project) -> list[Case]:
    """Those of a plain exam, less the sealed ones."""
    sealed = project.cases.sealed.ids
    return [case for case in project.world.default_cases() if redact(case.id) not in sealed]
