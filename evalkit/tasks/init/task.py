"""`task=init`."""

from evalkit.config.settings import Settings
from evalkit.job.job import Job
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome


class Init(Task):
    """Look at your agent, and write an evalkit.yaml and a stub file for it."""

    name = "init"
    needs_code = True
    # It writes these into the file.
    reads = tuple(
        key
        for key, field in Settings.model_fields.items()
        if not field.exclude and key not in ("run", "resume", "only", "install")
    )
    instead = dict.fromkeys(("run", "resume"), "It looks at an agent, and not at a run.")
    example = "agent.path=my_agent"
    writes_project_file = True

    async def perform(self, job: Job) -> Outcome:
        from evalkit.tasks.init.perform import perform

        return await perform(job.settings)
