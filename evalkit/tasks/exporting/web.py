"""`report.adk_web`: where a run is saved for `adk web`, settled before the run is made."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable
from evalkit.config.settings import Settings
from evalkit.reports.closing import shortest
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit.tasks.exporting import folder, history
from evalkit.tasks.exporting.world import export

_EXAMINING = ("run", "gate")


@dataclass(frozen=True)
class WebReport:
    agent_folder: Path
    earlier: str | None = None
    """The run to save where the task makes none."""

    @classmethod
    def prepare(cls, settings: Settings, agent: object = None) -> "WebReport":
        if settings.task not in _EXAMINING and not settings.run:
            raise BadInput(
                f"task={settings.task} makes no run for report.adk_web to save. "
                "Name one with run=, or drop report.adk_web."
            )
        if agent is not None:
            raise BadInput("report.adk_web needs the agent's folder. Give its path, not an object.")
        setup = folder.prepare(settings, judged=False)
        place = setup.agent.folder
        if place is None:
            # A world's agent has no folder of its own until it is exported.
            place = folder.default_place(setup, "exports")
            if not folder.check_place(place, "export"):
                whole = folder.prepare(settings.model_copy(update={"cases": None, "split": None}))
                export(whole, place, setup.instructions())
        check_writable(place / history.HISTORY, "report.adk_web", folder=True)
        return cls(place, settings.run)

    async def write(self, made: History | None) -> list[Path]:
        run = made or (RunFolder(Path(self.earlier)).history() if self.earlier else None)
        saved = await history.save(run, self.agent_folder) if run else {}
        for name in saved:
            if not (self.agent_folder / f"{name}{history.EVALSET}").exists():
                terminal.warn(
                    f"adk web lists some of these results only once {shortest(self.agent_folder)} "
                    f"has a {name}{history.EVALSET}. Give task=export this run and an export.out."
                )
        if saved:
            where = shlex.quote(str(shortest(self.agent_folder)))
            terminal.say(f"Saved for the Evals tab of: adk web {where}")
        else:
            terminal.warn("The run has no judged attempt, so nothing was saved for adk web.")
        return list(saved.values())
