"""`task=list`: what is installed, and where it came from."""

from evalkit._util import terminal
from evalkit.job.job import Job
from evalkit.parts.registry import installed
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome


class List(Task):
    """Show what is installed and where it came from."""

    name = "list"
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        from evalkit.config import groups  # with Hydra, which the MLflow writer does without

        found = [
            _describe(group, name) for group in groups.GROUPS for name in groups.choices(group)
        ]
        rows = [[f"{e['group']}={e['name']}", e["summary"], e["origin"]] for e in found]
        terminal.table(["choice", "what it is", "from"], rows)
        return Outcome(report={"installed": found, "broken": installed().broken})


def _describe(group: str, name: str) -> dict[str, str]:
    from evalkit.config import groups

    if offer := installed().offers.get(group, {}).get(name):
        summary, origin = offer.part.summary(), offer.origin
    else:
        file = groups.files(group)[name]
        summary = groups.headline(file)
        origin = "conf" if file.is_relative_to(groups.CONF) else str(file)
    return {"group": group, "name": name, "summary": summary, "origin": origin}
