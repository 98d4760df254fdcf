"""The agent as it is now, which may no longer be the one that the gate examined."""

from collections.abc import Iterator

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit.adk.agents import tree
from evalkit.adk.agents.digests import digest_instruction, digest_instructions
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.config.settings import Settings
from evalkit.core.targets import Target
from evalkit.core.world import World
from evalkit.runner import instructions
from evalkit.tasks.installation.winner import Winner


def load(settings: Settings) -> tuple[World, AgentUnderTest]:
    """Needs no key, and calls no model. Raises `BadInput` if the agent cannot be had."""
    if settings.agent.kind != "default" and not settings.agent.path:
        raise BadInput("It was handed over in Python. Name it with agent.path.")
    world = settings.world.part(settings.world.options)
    return world, AgentUnderTest.load(settings.agent, world, settings.default_model)


def object_to(
    winner: Winner, settings: Settings, world: World, agent: AgentUnderTest
) -> Iterator[str]:
    """Why the gate's decision does not hold for this agent."""
    if changed := _find_edited(winner, agent) or _find_reinstalled(winner, settings, world, agent):
        texts = [Target.parse(name).describe() for name in changed]
        yield (
            f"{listed(texts, 5)} has changed since the gate measured its "
            "baseline, so the winner was never compared with it. Run the gate again."
        )
    if agent.folder and winner.decision and (models := winner.decision.models):
        owns = (tree.own_model(each) for each in agent.agents.values())
        names = {each if isinstance(each, str) else each.model for each in owns}
        if others := sorted(n for n in names if _bare(n) not in map(_bare, models.candidate)):
            yield (
                f"the winner was measured on {', '.join(models.candidate)}, but the agent is on "
                f"{', '.join(others)}. Change the model in its code, then install again."
            )


def _find_edited(winner: Winner, agent: AgentUnderTest) -> list[str]:
    now = digest_instructions(agent)
    measured = [
        {name: digest_instruction(text) for name, text in side.items()}
        for side in (winner.baseline, winner.texts)
    ]
    if winner.own is not None:
        then = winner.own
    elif winner.decision and winner.baseline_name is None:
        # Older runs have no such note, but this one's baseline was the agent's own texts.
        then = {name: now[name] for name in agent.agents.keys() - agent.instructions} | measured[0]
    else:
        return []
    return [
        name
        for name in then | now
        if _was_measured(name, winner)
        and (name not in now or now[name] not in (side.get(name) for side in (then, *measured)))
    ]


def _was_measured(name: str, winner: Winner) -> bool:
    """Every instruction was. Any other text counts only where the gate was given it."""
    return Target.parse(name).kind == "instruction" or name in winner.baseline | winner.texts


def _find_reinstalled(
    winner: Winner, settings: Settings, world: World, agent: AgentUnderTest
) -> list[str]:
    """Where the baseline was what is installed, those whose file has changed since."""
    if not winner.decision or winner.baseline_name != "installed":
        return []
    try:
        now = instructions.resolve("installed", "baseline", world, agent, settings.install.path)
    except BadInput:  # nothing is installed at this place, so nothing would be replaced
        return []
    return [
        name
        for name, text in now.items()
        if digest_instruction(text)
        not in (digest_instruction(side.get(name, "")) for side in (winner.baseline, winner.texts))
    ]


def _bare(model: str) -> str:
    """Without the provider or the project that may stand before a model's name."""
    return model.rpartition("/")[2]
