"""Turns a choice of model into a real client, and says where its credentials came from."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.request import getproxies

from google.adk.models import BaseLlm, Gemini, LLMRegistry, LlmRequest
from google.genai import types

from evalkit._util.errors import BadInput, describe
from evalkit._util.redaction import MASK
from evalkit.adk.models import adk_private, credentials
from evalkit.config.models import GeminiOptions, ModelOptions, NamedModel, ServerOptions


@dataclass(frozen=True)
class Endpoint:
    llm: BaseLlm
    options: ModelOptions
    address: str = ""
    """The server, where it is not the provider's usual one."""
    credentials: str = ""
    close: Callable[[], Awaitable[None]] | None = None
    before_call: Callable[[], Awaitable[None]] | None = None

    @property
    def simulated(self) -> bool:
        return self.options.kind == "simulated"

    @property
    def as_shipped(self) -> bool:
        """The model is the one that the user's own code names, and no option overrides it."""
        return self.options.kind == "auto"

    def adapt(self, request: LlmRequest) -> None:
        """Applies the user's model options over the agent's own."""
        options, config = self.options, request.config
        if self.as_shipped:  # a callback or a tool may have chosen another model
            request.model = request.model or self.llm.model
            return
        request.model = self.llm.model
        if not isinstance(self.llm, Gemini):
            _restore_call_ids(request.contents)
        if isinstance(options, NamedModel):
            if options.temperature is not None:
                config.temperature = options.temperature
            config.max_output_tokens = options.max_tokens or config.max_output_tokens
        if isinstance(options, GeminiOptions):
            if options.thinking_level:
                level = types.ThinkingLevel(options.thinking_level.upper())
                config.thinking_config = types.ThinkingConfig(thinking_level=level)
            elif options.thinking_budget is not None:
                budget = options.thinking_budget
                config.thinking_config = types.ThinkingConfig(thinking_budget=budget)


def connect(options: ModelOptions, key: str, *, replay: bool) -> Endpoint:
    """The endpoint chosen at config key `key`. A replay calls nothing, so it needs no key."""
    if isinstance(options, GeminiOptions):
        return adopt(options.name, options, replay=replay)
    assert isinstance(options, ServerOptions)
    if not options.name:
        raise BadInput(f"{key}={options.kind} needs the model's name. Set {key}.name.")
    if MASK in (options.base_url or ""):
        raise BadInput(
            f"The password in {key}.base_url is never stored. "
            f"Give {key}={options.kind} and {key}.base_url again."
        )
    if options.base_url and not options.base_url.startswith(("http://", "https://")):
        raise BadInput(f"{key}.base_url must be a URL, such as http://localhost:11434/v1.")
    build = _openai if options.kind == "openai" else _litellm
    return build(options.name, options, key, replay)


def adopt(model: str | BaseLlm, options: ModelOptions, *, replay: bool) -> Endpoint:
    """The endpoint for a model as an agent names it."""
    llm = model if isinstance(model, BaseLlm) else _named(model, options)
    for fallback in adk_private.fallbacks(llm):
        adopt(fallback, options, replay=replay)  # checks its credentials
    if not isinstance(llm, Gemini):
        return Endpoint(llm, options, getattr(llm, "base_url", None) or "")
    vertex = credentials.vertex_switch()
    address = llm.base_url or os.environ.get(
        "GOOGLE_VERTEX_BASE_URL" if vertex else "GOOGLE_GEMINI_BASE_URL", ""
    )
    if replay or not adk_private.reads_gemini_credentials(llm):
        return Endpoint(llm, options, address)

    async def close() -> None:
        await llm.api_client.aio.aclose()

    found = credentials.for_gemini()
    if llm is model:  # the user's own, which may be in use elsewhere
        return Endpoint(llm, options, address, found)
    before_call = None if _has_proxy_or_netrc() else partial(adk_private.skip_proxy_lookups, llm)
    return Endpoint(llm, options, address, found, close, before_call)


def _has_proxy_or_netrc() -> bool:
    home = Path(os.path.expanduser("~"))  # noqa: PTH111  # `Path.home` raises where there is none
    has_netrc = "NETRC" in os.environ or any(home.glob("[._]netrc"))
    return has_netrc or bool(getproxies().keys() - {"no"})


def _named(name: str, options: ModelOptions) -> BaseLlm:
    try:
        llm = Gemini(model=name) if options.kind == "gemini" else LLMRegistry.new_llm(name)
    except (ValueError, ImportError) as error:
        cause = describe(error).partition("\n")[0]
        raise BadInput(f"ADK cannot use the model {name!r} ({cause}). Set model=.") from None
    if isinstance(llm, Gemini):
        # Left without options, the client sleeps up to ten seconds after a reset and tries again.
        llm.retry_options = types.HttpRetryOptions(attempts=1)
    return llm


def _openai(name: str, options: ServerOptions, key: str, replay: bool) -> Endpoint:
    from google.adk.integrations.openai import OpenAILlm
    from openai import NOT_GIVEN, AsyncOpenAI

    address = options.base_url or os.environ.get("OPENAI_BASE_URL")
    found = credentials.origin("OPENAI_API_KEY")
    if not (address or found or replay):
        raise BadInput(f"{key}=openai needs {key}.base_url for your server, or OPENAI_API_KEY.")
    # Retries and timeouts belong to `ManagedLlm`. The client demands a key even for a local server.
    client = AsyncOpenAI(
        base_url=address,
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
        max_retries=0,
        timeout=None,
    )
    # ADK would cap every reply at 4,096 tokens, which a reasoning model can spend on thought.
    llm = OpenAILlm(model=name, client=client).model_copy(update={"max_tokens": NOT_GIVEN})
    return Endpoint(llm, options, address or "", found or "", client.close)


def _litellm(name: str, options: ServerOptions, key: str, replay: bool) -> Endpoint:
    import litellm
    from google.adk.models.lite_llm import LiteLlm

    litellm.suppress_debug_info = True
    try:
        provider = litellm.get_llm_provider(name, api_base=options.base_url)[1]
    except litellm.exceptions.BadRequestError:
        raise BadInput(f"LiteLLM does not know {name!r}. Set {key}.name=PROVIDER/MODEL.") from None
    missing = litellm.utils.validate_environment(name, api_base=options.base_url)["missing_keys"]
    if missing and not (replay or options.base_url):
        raise BadInput(f"{name} needs credentials. Set {' and '.join(missing)}.")
    server = {"api_base": options.base_url} if options.base_url else {}
    llm = LiteLlm(model=name, max_retries=0, **server)
    found = credentials.origin(f"{provider.upper()}_API_KEY")
    return Endpoint(llm, options, options.base_url or "", found or "")


def _restore_call_ids(contents: list[types.Content]) -> None:
    """Pairs calls with their results by id, as every provider but Gemini demands.

    ADK drops the ids that it made up, unless it knows that the model's class needs them.
    """
    waiting: dict[str | None, list[str]] = {}
    for position, part in enumerate(part for each in contents for part in each.parts or []):
        if (call := part.function_call) and not call.id:
            call.id = f"call_{position}"
            waiting.setdefault(call.name, []).append(call.id)
        elif (result := part.function_response) and not result.id and waiting.get(result.name):
            result.id = waiting[result.name].pop(0)
