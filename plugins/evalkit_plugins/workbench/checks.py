"""The jobs of the Exam screen: their commands, their cost, and whether their results still hold."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, get_args

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact
from evalkit.core.case import Case
from evalkit.core.text_ids import TextId
from evalkit.dry_run.plan import Plan
from evalkit.job.judge_version import is_current
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import Job
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import Workbench

Name = Literal["examine", "verify", "probe", "generate"]
NAMES: tuple[Name, ...] = get_args(Name)

DRAFTS = 10


@dataclass(frozen=True)
class Result:
    """Of a check's latest job."""

    job: Job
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
        return None if self.progress.running else self.job.read_report()


@dataclass(frozen=True)
class Estimate:
    job: Job
    running: bool

    @property
    def plan(self) -> Plan | None:
        """`None` also if the command was refused."""
        report = None if self.running else self.job.read_report()
        return Plan.model_validate(report["plan"]) if report else None


class Checks:
    """For one request, which sees the project as it was at one moment."""

    def __init__(self, workbench: Workbench) -> None:
        self._workbench, self._jobs = workbench, workbench.jobs
        self.project, self._stamp = workbench.project, workbench.stamp_inputs()
        self.cases = _list_open_cases(self.project)
        self.results = {name: self._find_result(name) for name in NAMES}

    def find_estimate(self, name: Name) -> Estimate | None:
        """One of the command as it would be now."""
        inputs = self._stamp_command(name)
        jobs = (job for job in self._jobs.list_all("estimate") if job.record.inputs == inputs)
        return next((Estimate(job, job.is_running()) for job in jobs), None)

    def estimate(self, name: Name) -> None:
        if name == "verify":
            raise BadInput("That check calls no model, and costs nothing.")
        with self._jobs.prepare("estimate") as job:
            job.start([*self._build(name), "dry_run=true"], inputs=self._stamp_command(name))

    def start(self, name: Name) -> None:
        if name != "verify" and not ((estimate := self.find_estimate(name)) and estimate.plan):
            raise Conflict("The project has changed. Reload the page to see what this costs now.")
        with self._jobs.prepare(name) as job:
            job.start(self._build(name), inputs=self._stamp)

    @property
    def current_exam(self) -> UnsealedRun | None:
        """The latest, if it is whole and not old."""
        exam = self.results["examine"]
        return exam.run if exam and exam.is_whole and not exam.changes else None

    def _find_result(self, name: Name) -> Result | None:
        if not (job := self._jobs.find_latest(name)):
            return None
        progress = self._workbench.follow_job(job)
        return Result(job, progress, self._list_changes(job, progress.run))

    def _stamp_command(self, name: Name) -> str:
        """Each exam measures the agent, and so narrows the next estimate."""
        exam = self.results["examine"]
        return digest([self._stamp, name, exam and exam.is_whole and exam.job.id])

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
                home = (self.project.settings.project.path or Path()).parent
                out = spell("generate.out", home / f"drafts-{datetime.now():%Y%m%d-%H%M%S}.csv")
                own = ["task=generate", f"generate.count={DRAFTS}", out]
        return self._workbench.commands.build_plain(*own, *self._name_exam(name))

    def _list_changes(self, job: Job, run: UnsealedRun | None) -> list[str]:
        judges = run and run.history.judge_version
        found = [] if not judges or is_current(judges) else ["a judge"]
        if job.record.inputs == self._stamp:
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
        return list(dict.fromkeys(found)) or ["the project"]


def _list_open_cases(project: Project) -> list[Case]:
    """Those of a plain exam, less the sealed ones."""
    sealed = project.cases.sealed.ids
    return [case for case in project.world.default_cases() if redact(case.id) not in sealed]
