"""`report.adk_web`: where a run is saved for `adk web`, settled before the run is made."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from evalkit._util import terminal
from evalkit.reports.console import shortest
from evalkit.store.folder import RunFolder
from evalkit.store.history import History
from evalkit_plugins.export import history


@dataclass(frozen=True)
class WebReport:
    agent_folder: Path
    earlier: str | None = None
    """The run to save where the task makes none."""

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
