"""`task=list`: what is installed, and where it came from."""

from evalkit._util import terminal
from evalkit.config import groups
from evalkit.config.settings import Settings
from evalkit.core.registry import installed
from evalkit.store.outcome import Outcome


async def perform(settings: Settings) -> Outcome:
    registry = installed()
    found = []
    for group in groups.GROUPS:
        files = groups.files(group)
        for name in groups.choices(group):
            if offer := registry.offers.get(group, {}).get(name):
                summary, origin = offer.part.summary(), offer.origin
            else:
                ours = files[name].is_relative_to(groups.CONF)
                summary, origin = groups.headline(files[name]), "conf" if ours else str(files[name])
            found.append({"group": group, "name": name, "summary": summary, "origin": origin})
    rows = [[f"{each['group']}={each['name']}", each["summary"], each["origin"]] for each in found]
    terminal.table(["choice", "what it is", "from"], rows)
    return Outcome(report={"installed": found, "broken": registry.broken})
