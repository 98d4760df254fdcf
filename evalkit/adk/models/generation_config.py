"""Replaces settings that a model is known to refuse with the nearest that it takes."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.genai import types

from evalkit.adk.models import model_table
from evalkit.adk.models.adk_private import is_a

BUDGETS = {"MINIMAL": 1024, "LOW": 1024, "MEDIUM": 8192, "HIGH": 24576}
"""The thinking budget that stands for each level, on a model that takes no level."""

LEAST_PRO_BUDGET = 128
"""Gemini 2.5 Pro cannot stop thinking."""

_OPENAI_REASONING = re.compile(r"(^|/)(o\d+|gpt-[56](?!.*-chat))([.-]|$)")


def adapt_config(config: types.GenerateContentConfig, llm: BaseLlm) -> list[str]:
    """Edits `config` for the model, and returns a sentence for each change."""
    changes = list(_drop_sampling(config, llm))
    if isinstance(llm, Gemini) and (asked := config.thinking_config):
        config.thinking_config = taken = _thinking(asked, llm.model)
        if taken != asked:
            changes.append(
                f"{llm.model} does not take {_describe(asked)}, so it gets {_describe(taken)}."
            )
    return changes


def _drop_sampling(config: types.GenerateContentConfig, llm: BaseLlm) -> Iterator[str]:
    for name in ("temperature", "top_p"):
        value = getattr(config, name)
        if value is not None and _refuses(llm, name, value):
            setattr(config, name, None)
            yield f"{llm.model} does not take {name}={value:g}, so it runs at its own default."


def _refuses(llm: BaseLlm, name: str, value: float) -> bool:
    if is_a(llm, "LiteLlm"):
        return _litellm_refuses(llm.model, name, value)
    return is_a(llm, "OpenAILlm") and value != 1 and bool(_OPENAI_REASONING.search(llm.model))


@cache
def _litellm_refuses(model: str, name: str, value: float) -> bool:
    import litellm

    try:
        bare, provider, *_ = litellm.get_llm_provider(model)
        setting: dict[str, Any] = {name: value}
        litellm.utils.get_optional_params(bare, custom_llm_provider=provider, **setting)
    except litellm.exceptions.BadRequestError as error:  # also raised for a provider unknown to it
        return isinstance(error, litellm.exceptions.UnsupportedParamsError)
    return False


def _thinking(asked: types.ThinkingConfig, model: str) -> types.ThinkingConfig:
    if not (version := re.search(r"gemini-(\d+)", model)):
        return asked
    level, budget = asked.thinking_level, asked.thinking_budget
    if int(version[1]) < 3:
        if level:
            budget, level = BUDGETS.get(level.name, -1), None
        elif budget == 0 and "pro" in model:
            budget = LEAST_PRO_BUDGET
    elif budget == 0 or level == types.ThinkingLevel.MINIMAL:
        lowest = "MINIMAL" if model_table.takes_minimal_thinking(model) else "LOW"
        level, budget = types.ThinkingLevel(lowest), None
    return asked.model_copy(update={"thinking_level": level, "thinking_budget": budget})


def _describe(thinking: types.ThinkingConfig) -> str:
    if thinking.thinking_level:
        return f"thinking_level={thinking.thinking_level.name.lower()}"
    return f"thinking_budget={thinking.thinking_budget}"
