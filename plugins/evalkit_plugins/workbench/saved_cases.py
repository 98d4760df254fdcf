"""Conversations that were saved as cases. They have been seen, so they join `train` only."""

import json
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from evalkit._util.errors import BadInput
from evalkit._util.files import read_data, read_text, write_text
from evalkit.core.case import Case
from evalkit.evalsets import read_evalset, to_evalset
from evalkit_plugins.workbench.commands import spell
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.jobs import NewJob
from evalkit_plugins.workbench.project import Project

_WHAT = "the saved cases"


@dataclass(frozen=True)
class SavedCases:
    path: Path
    project: Project

    @property
    def join_train(self) -> bool:
        """Not where the project has a file of its own for `world.extra_train`."""
        return self.project.world.options.extra_train in (None, self.path)

    def read(self) -> dict[str, Case]:
        return {case.id: case for case in read_evalset(self.path)} if self.path.exists() else {}

    def add(self, case: Case) -> None:
        cases = self.project.cases
        with FileLock(self.path.with_name(".lock")):
            if case.id in {*self.read(), *cases.unsealed, *cases.sealed.ids}:
                raise Conflict(f"There is a case called {case.id!r} already. Choose another name.")
            evalset = to_evalset("saved", [case])
            if self.path.exists():  # as data, so that whatever was added to it by hand stays
                new, evalset = evalset["eval_cases"], read_data(self.path, _WHAT)
                if not (isinstance(evalset, dict) and "eval_cases" in evalset):
                    raise BadInput(f"{self.path} has no eval_cases to add to. Move it away.")
                evalset["eval_cases"] += new
            write_text(self.path, json.dumps(evalset, ensure_ascii=False, indent=2) + "\n")

    def hand_to(self, job: NewJob) -> list[str]:
        """Gives the job a copy, and returns the override that names it, if there are any."""
        if not (self.join_train and self.path.exists()):
            return []
        return [spell("world.extra_train", job.write(self.path.name, read_text(self.path, _WHAT)))]
