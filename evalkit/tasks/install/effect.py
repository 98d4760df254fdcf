"""Whether an install took effect, which only loading the agent afresh can show."""

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.settings import Settings
from evalkit.core.text_ids import TextId
from evalkit.runner import instructions
from evalkit.store.records import Instructions
from evalkit.tasks.install import live
from evalkit.tasks.install.spots import get_owner
from evalkit.tasks.install.winner import Winner


async def check(
    winner: Winner,
    settings: Settings,
    before: AgentUnderTest | None,
    others: Instructions | None = None,
) -> str:
    """What is wrong, or nothing. `others` are its texts before, of which no other may change."""
    if settings.agent.path:
        live.forget(winner.version, before)
    try:
        agent = live.load(settings)
        texts = await live.read_texts(agent, winner.texts)
        if not agent.folder:  # a world's agent has no code of the user's, and is given its texts
            world, path = settings.world.part(settings.world.options), settings.install.path
            texts |= instructions.resolve("installed", "instruction", world, agent, path)
    except BadInput as error:
        return f"the agent could not be loaded to see its texts. {error}"
    if missing := live.list_missing(winner.texts, texts):
        return f"the agent does not use the winner as {_describe(missing)}."
    owners = set(map(get_owner, winner.texts))
    kept = {name: text for name, text in (others or {}).items() if get_owner(name) not in owners}
    if changed := live.list_missing(kept, texts):
        return f"it changed {_describe(changed)} as well."
    if others and before and before.list_global_instructions() != agent.list_global_instructions():
        return "it changed a global instruction as well."
    return ""


def _describe(names: list[str]) -> str:
    return listed([TextId.parse(name).describe() for name in names], 5)
