"""Where a run's winner stands with the agent, as that is loaded now."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from evalkit._util.digest import digest
from evalkit._util.errors import BadInput
from evalkit.core.text_ids import TextId
from evalkit.store.install_path import Place
from evalkit.store.ledger import Ledger
from evalkit.tasks.install import code_edits
from evalkit.tasks.install.code_edits import CodeEdit
from evalkit.tasks.install.live import list_missing
from evalkit.tasks.install.project import object_to
from evalkit.tasks.install.winner import Winner
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.jobs import Job
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.unsealed import UnsealedRun
from evalkit_plugins.workbench.workbench import Workbench


@dataclass(frozen=True)
class Installation:
    winner: Winner | None
    workbench: Workbench
    job: Job | None
    """The run's latest install or rollback."""
    changing: bool

    @classmethod
    def of(cls, workbench: Workbench, run: UnsealedRun) -> Self:
        changes = workbench.jobs.list_all("install", "rollback")
        job = next((each for each in changes if each.record.run == run.name), None)
        changing, winner = bool(job and job.is_running()), None
        with suppress(BadInput):  # it has none yet
            winner = Winner.of(run.folder, run.history) if run.is_gated else None
        return cls(winner, workbench, job, changing)

    @cached_property
    def project(self) -> Project:
        return self.workbench.project

    @property
    def may_ship(self) -> bool:
        return bool(self.winner and self.winner.texts and not self.winner.objection)

    @cached_property
    def outdated(self) -> str:
        """Why the gate's decision no longer holds for the project's cases and judges."""
        if not self.winner:
            return ""
        commands, run = self.workbench.commands, spell("run", self.winner.run.path)
        try:
            settings = commands.compose(commands.build_on_run("task=install", run))
        except BadInput as error:
            return str(error)
        return "\nAlso, ".join(object_to(self.winner, settings))

    @cached_property
    def place(self) -> Place:
        stored = self.winner and self.winner.run.manifest.config.get("install", {}).get("path")
        return Place.at(Path(stored) if stored else self.project.settings.install.path)

    @property
    def is_recorded(self) -> bool:
        """Whether there is something to roll back."""
        entries = Ledger(self.place.folder).active_installs().values()
        return any(self.winner and each.run_id == self.winner.run.manifest.id for each in entries)

    @property
    def is_in_use(self) -> bool:
        """By the workbench's exams and, if it is the user's, by the agent's own code."""
        if not (self.winner and self.winner.texts):
            return False
        own, wanted = self.project.own, self.winner.texts
        # The workbench starts no toolset, so of its tools only the command can tell.
        seen = wanted if self.report.get("installed") else {}
        own = {name: text for name, text in seen.items() if TextId.parse(name).tool} | own
        sides = [own | self.project.live, *[own] * bool(self.project.agent_folder)]
        return not any(list_missing(wanted, texts) for texts in sides)

    @cached_property
    def edit(self) -> CodeEdit:
        if not (self.winner and self.project.agent_folder):
            return CodeEdit()
        own, files = self.winner.baseline | self.project.own, self.project.list_agent_files()
        folder = self.project.agent_folder
        return code_edits.plan(self.winner.texts, own, files.values(), self.place, folder)

    @property
    def edit_id(self) -> str:
        """By which a request says which edit it agrees to."""
        return digest(self.edit.diff)

    @cached_property
    def report(self) -> dict[str, Any]:
        """What the latest command said."""
        whole = self.job and not self.changing and self.job.read_report()
        return dict(whole.get(self.job.record.kind, {})) if whole and self.job else {}

    @property
    def refusal(self) -> str:
        """Why the latest command changed nothing, or not all that it should."""
        if not self.job or self.changing or "advice" in self.report:
            return ""
        reason: str = self.report.get("reason", "")
        if reason and self.job.record.kind == "install":
            is_current = self.job.record.inputs == self.workbench.stamp_inputs()
            return f"Not installed: {reason}" if is_current else ""
        return reason if self.report else self.job.read_errors()
