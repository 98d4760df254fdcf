"""`task=serve`."""

from typing import Annotated

from pydantic import Field

from evalkit._util.options import UserPath
from evalkit.job.job import Job
from evalkit.parts.hooks import hookimpl
from evalkit.parts.task import CALL_KEYS, Task
from evalkit.store.outcome import Outcome


class Serve(Task):
    """Open the workbench: try, edit, improve and review the agent in a browser."""

    name = "serve"
    needs_code = True
    # It hands these on to the commands that it starts.
    reads = (
        "instruction", "repeats", "judge", "audit", "grader", "user", "coach", "loop", "gate",
        "margin", "baseline_model", *CALL_KEYS,
    )  # fmt: skip
    instead = dict.fromkeys(("run", "resume"), "The workbench shows every run, under Runs.")
    example = "agent.path=my_agent world=evalset world.path=cases.csv"

    class Options(Task.Options):
        port: Annotated[int, Field(ge=0, le=65535)] = 8700
        folder: UserPath | None = None

    async def perform(self, job: Job) -> Outcome:
        from evalkit_plugins.workbench.perform import perform

        return await perform(job.settings, self.options.port, self.options.folder)


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [Serve]
