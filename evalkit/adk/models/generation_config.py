"""Replaces settings that a model is known to refuse or ignore with the nearest that it takes."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from google.adk.models import BaseLlm, Gemini
from google.genai import types

from evalkit.adk.models.adk_private import is_a

BUDGETS = {"MINIMAL": 1024, "LOW": 1024, "MEDIUM": 8192, "HIGH": 24576}
"""The thinking budget that stands for each level, on a model that takes no level."""

LEAST_PRO_BUDGET = 128
"""Gemini 2.5 Pro cannot stop thinking."""

_SAMPLING = ("temperature", "top_p", "top_k")

_GEMINI = re.compile(r"gemini-(\d+)(?:\.(\d+))?(?:-|$)")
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


def list_ignored(config: types.GenerateContentConfig, model: str) -> list[str]:
    """A sentence for each setting in `config` that the model accepts to no effect."""
    values = {name: getattr(config, name) for name in _SAMPLING if ignores_sampling(model)}
    return [
        f"{model} ignores {name}={value:g}, and samples at its own default."
        for name, value in values.items()
        if value is not None
    ]


def ignores_sampling(model: str) -> bool:
    """True of Gemini from 3.6 Flash and 3.5 Flash-Lite on, through whichever client."""
    return _gemini_version(model) >= ((3, 5) if "flash-lite" in model else (3, 6))


def takes_minimal_thinking(model: str) -> bool:
    return "flash" in model and _gemini_version(model) < (3, 7)


def takes_thinking_budget(model: str) -> bool:
    """False from Gemini 4 on, and for an alias of the newest."""
    version = _gemini_version(model)
    return version < (4, 0) if any(version) else not re.search("gemini-.*latest", model)


def takes(llm: BaseLlm, name: str, value: float) -> bool:
    """False where the model is known to refuse this sampling setting, or to ignore it."""
    if ignores_sampling(llm.model):
        return False
    if is_a(llm, "LiteLlm"):
        return not _litellm_refuses(llm.model, name, value)
    return not (is_a(llm, "OpenAILlm") and value != 1 and _OPENAI_REASONING.search(llm.model))


def _drop_sampling(config: types.GenerateContentConfig, llm: BaseLlm) -> Iterator[str]:
    for name in _SAMPLING:
        value = getattr(config, name)
        if value is not None and not takes(llm, name, value):
            setattr(config, name, None)
            yield f"{llm.model} does not take {name}={value:g}, so it runs at its own default."


def _gemini_version(model: str) -> tuple[int, int]:
    """Zeros for another model, and for an alias such as `gemini-flash-latest`."""
    found = _GEMINI.search(model)
    return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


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
    generation, _ = _gemini_version(model)
    if not generation:
        return asked
    level, budget = asked.thinking_level, asked.thinking_budget
    if generation < 3:
        if level:
            budget, level = BUDGETS.get(level.name, -1), None
        elif budget == 0 and "pro" in model:
            budget = LEAST_PRO_BUDGET
    elif budget == 0 or level == types.ThinkingLevel.MINIMAL:
        lowest = "MINIMAL" if takes_minimal_thinking(model) else "LOW"
        level, budget = types.ThinkingLevel(lowest), None
    return asked.model_copy(update={"thinking_level": level, "thinking_budget": budget})


def _describe(thinking: types.ThinkingConfig) -> str:
    if thinking.thinking_level:
        return f"thinking_level={thinking.thinking_level.name.lower()}"
    return f"thinking_budget={thinking.thinking_budget}"
