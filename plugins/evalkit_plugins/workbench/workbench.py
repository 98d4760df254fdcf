"""What every screen works with."""

import threading
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends, Request

from evalkit._util.digest import digest
from evalkit.adk.agents import importing
from evalkit.config.settings import Settings
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit_plugins.workbench.commands import Commands, spell
from evalkit_plugins.workbench.draft import Draft
from evalkit_plugins.workbench.feedback import Feedback
from evalkit_plugins.workbench.guard import NotFound
from evalkit_plugins.workbench.jobs import Job, Jobs
from evalkit_plugins.workbench.progress import Progress
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.rubric import ProjectRubric
from evalkit_plugins.workbench.unsealed import UnsealedRun, read_unsealed


class Workbench:
    def __init__(self, settings: Settings, folder: Path) -> None:
        self.runs_dir = settings.runs_dir
        self.commands = Commands.of(settings)
        self.jobs = Jobs(settings.runs_dir)
        self.feedback = Feedback(settings.runs_dir, enabled=settings.mlflow.enabled)
        self._folder = folder
        self.home = settings.project.path.parent if settings.project.path else Path.cwd()
        self.own_cases = self.home / f"my-{settings.world.name}.evalset.json"
        """Those that a person has added to a world whose own cases are built in."""
        self.old_saved_cases = folder / "saved.evalset.json"
        """Where earlier releases saved a conversation."""
        self.done: dict[str, Any] = {}
        """What each change of the cases did, for the page after it and for undoing it."""
        if self.own_cases.exists() and not settings.world.options.extra_train:
            self.commands.overrides.append(spell("world.extra_train", self.own_cases))
        self._loading = threading.Lock()
        self._project = Project.load(self.commands)
        self._stamp = self._project.stamp_sources()

    @property
    def project(self) -> Project:
        """Read again after an edit, or a page could call a tool stubbed that is now real."""
        with self._loading:
            if self._project.stamp_sources() != self._stamp:
                if self._project.agent_folder:
                    importing.forget_folder(self._project.agent_folder)
                loaded = [each.path for each in self._project.version.on_disk.values()]
                importing.forget_files([*loaded, *self._project.list_version_files()])
                self._project = Project.load(self.commands)
                self._stamp = self._project.stamp_sources()
            return self._project

    def forget_project(self) -> None:
        """Has it read again, though no file that it came from may have changed."""
        with self._loading:
            self._stamp = ""

    @property
    def draft(self) -> Draft:
        return Draft(self._folder / "draft", self.project)

    @property
    def rubric(self) -> ProjectRubric:
        return ProjectRubric(self._folder / "adopted", self.project, self.commands)

    def stamp_inputs(self) -> str:
        """Changes whenever the same command could mean another run."""
        return digest([self.commands.overrides, self.project.stamp_exam()])

    def find_folder(self, name: str) -> RunFolder:
        """By looking through them, so that no request's text becomes a path."""
        for folder in stored_runs(self.runs_dir):
            if folder.path.name == name and not folder.manifest.is_sweep:
                return folder
        raise NotFound("There is no such run. A sweep's jobs are listed one by one under Runs.")

    def open_run(self, name: str) -> UnsealedRun:
        return read_unsealed(self.find_folder(name), self.project.cases.sealed)

    def follow_job(self, job: Job) -> Progress:
        running = job.is_running()  # first, so that a run which ends just now is not missed
        folder = self.jobs.find_run(job)
        return self.follow_run(folder) if folder else Progress(job, None, running)

    def follow_run(self, folder: RunFolder) -> Progress:
        ours = (
            job
            for job in self.jobs.list_all()
            if job.made(folder) or (job.record.kind, job.record.run) == ("resume", folder.path.name)
        )
        job = next(ours, None)
        running = bool(job and job.is_running())
        run = read_unsealed(folder, self.project.cases.sealed)
        if not (running or run.history.end) and folder.is_live():
            return Progress(None, run, running=True)
        return Progress(job, run, running)


def _get_workbench(request: Request) -> Workbench:
    workbench: Workbench = request.app.state.workbench
    return workbench


CurrentWorkbench = Annotated[Workbench, Depends(_get_workbench)]
