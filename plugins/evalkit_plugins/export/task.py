"""`task=export`, and `report.adk_web` for every other task."""

from collections.abc import Awaitable, Callable

from evalkit._util.options import UserPath
from evalkit.job.job import Job
from evalkit.parts.hooks import hookimpl
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome


class Export(Task):
    """Write the world as a folder for `adk eval` and `adk web`, and save run= in its history."""

    name = "export"
    needs_code = True
    reads = (
        "run", "instruction", "split", "cases", "judge", "audit", "grader", "limits", "prices",
        "currency", "seed", "user",
    )  # fmt: skip
    example = "run=last"

    class Options(Task.Options):
        out: UserPath | None = None

    async def perform(self, job: Job) -> Outcome:
        from evalkit_plugins.export.perform import perform

        return await perform(job.settings, self.options.out)


@hookimpl
def evalkit_tasks() -> list[type[Task]]:
    return [Export]


@hookimpl
def evalkit_before_task(job: Job) -> Callable[[Outcome], Awaitable[object]] | None:
    # An export saves run= by itself.
    if not job.settings.report.adk_web or job.settings.task.part is Export:
        return None
    from evalkit_plugins.export.perform import prepare_web_report

    report = prepare_web_report(job.settings, job.agent)
    return lambda outcome: report.write(outcome.history)
