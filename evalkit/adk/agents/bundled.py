"""A world's own agent, with the thinking settings that the world has for the chosen model."""

from google.adk.agents import LlmAgent
from google.genai import types

from evalkit.parts.world import World


def build_agent(world: World, model: str | None) -> object:
    """`model` is the name of the one that will answer, if one is named."""
    agent = world.agent()
    budget = world.thinking_budgets.get(model) if model else None
    if budget is None or not isinstance(agent, LlmAgent):
        return agent
    config = (agent.generate_content_config or types.GenerateContentConfig()).model_copy(
        update={"thinking_config": types.ThinkingConfig(thinking_budget=budget)}
    )
    return agent.clone({"model": model, "generate_content_config": config})
