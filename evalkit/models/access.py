"""Decides which model answers in each role, and hands out the doors to them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from google.adk.models import BaseLlm, LlmRequest
from google.genai import types
from pydantic import BaseModel

from evalkit.errors import BadInput
from evalkit.models import credentials, endpoints, sitting
from evalkit.models.cache import ReplyCache
from evalkit.models.calls import spoken
from evalkit.models.door import Door
from evalkit.models.endpoints import Endpoint
from evalkit.models.meter import Meter
from evalkit.models.options import GeminiOptions, ModelOptions, Role
from evalkit.models.pacing import Pacer
from evalkit.records import ModelInUse

if TYPE_CHECKING:
    from evalkit.config.settings import Settings
    from evalkit.world import World

CALLS_PER_ATTEMPT = 4
"""Near a cap on calls, fewer attempts are begun, so that those begun can finish."""


class Models:
    """The models of one run. Asking for one checks its credentials, so ask before spending."""

    def __init__(
        self, settings: Settings, world: World, users_model: str | BaseLlm | None = None
    ) -> None:
        """`users_model` is that of the root agent, where the agent is the user's own."""
        self.meter = Meter(settings.limits)
        self.in_use: list[ModelInUse] = []
        self.default_model = settings.default_model
        self._settings = settings
        self._world = world
        self._users_model = users_model
        self._replay = settings.cache == "replay"
        self._cache = (
            ReplyCache(settings.cache_folder, replay=self._replay) if settings.cache else None
        )
        self._endpoints: dict[tuple[ModelOptions, str | int | None], Endpoint] = {}
        self._pacers: dict[tuple[str, str], Pacer] = {}

    def for_role(self, role: Role, default: str | None = None) -> BaseLlm:
        """The coach, the grader or the simulated user. `default` serves under `model=auto`."""
        key = "coach" if role == "coach" else "grader"
        options = getattr(self._settings, key)
        if options is None:
            key, options = "model", self._settings.model
        return self._door(role, self._endpoint(options, key, default or self._users_model))

    def for_agent(self, name: str, own: str | BaseLlm) -> BaseLlm:
        """What answers for the agent of that name, which was written for the model `own`."""
        if self._settings.model.kind == "simulated" and self._settings.agent.kind != "default":
            raise BadInput(
                "The simulator never stands in for your own agent. "
                "Drop model=simulated, or choose model=gemini, openai or litellm."
            )
        endpoint = self._endpoint(self._settings.model, "model", own)
        swapped = endpoint.llm.model != (own if isinstance(own, str) else own.model)
        return self._door("agent", endpoint, agent=name, swapped=swapped)

    def room(self) -> int:
        """How many attempts are worth having in flight just now."""
        room = max((each.room for each in self._pacers.values()), default=None)
        if (left := self.meter.calls_left) is not None:
            room = min(room or left, left // CALLS_PER_ATTEMPT)
        return self._settings.concurrency if room is None else max(1, room)

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            if endpoint.close:
                with suppress(Exception):  # the results are in; a socket must not spoil them
                    await endpoint.close()

    def _endpoint(self, options: ModelOptions, key: str, own: str | BaseLlm | None) -> Endpoint:
        if options.kind == "auto" and (self._settings.agent.kind == "default" or own is None):
            options = self._choose(options)
        if options.kind != "auto":
            own = None
        identity = (options, id(own) if isinstance(own, BaseLlm) else own)
        if identity not in self._endpoints:
            if own is not None:
                endpoint = endpoints.adopt(own, options, replay=self._replay)
            elif options.kind == "simulated":
                endpoint = Endpoint(self._simulator(key), options)
            else:
                endpoint = endpoints.connect(options, key, replay=self._replay)
            self._endpoints[identity] = endpoint
        return self._endpoints[identity]

    def _choose(self, auto: ModelOptions) -> ModelOptions:
        bundled = self._settings.agent.kind == "default"
        if bundled and not credentials.has_gemini() and self._world.simulator(0):
            return ModelOptions(kind="simulated")
        prices = {"price_in": auto.price_in, "price_out": auto.price_out}
        return GeminiOptions(kind="gemini", name=self.default_model, **prices)

    def _simulator(self, key: str) -> BaseLlm:
        if simulator := self._world.simulator(self._settings.seed):
            return simulator
        raise BadInput(
            f"world={self._world.name} has no simulator. Choose {key}=gemini, openai or litellm."
        )

    def _door(self, role: Role, endpoint: Endpoint, agent: str = "", swapped: bool = False) -> Door:
        name = endpoint.llm.model
        use = ModelInUse(
            role=role,
            name=name,
            address=endpoint.address,
            credentials=endpoint.credentials,
            simulated=endpoint.simulated,
        )
        if use not in self.in_use:
            self.in_use.append(use)
        # Roles that share a model share its quota.
        pacer = self._pacers.setdefault(
            (name, endpoint.address), Pacer(self._settings.limits, self._settings.concurrency)
        )
        return Door(
            model=name,
            role=role,
            agent=agent,
            swapped=swapped,
            endpoint=endpoint,
            pacer=pacer,
            meter=self.meter,
            cache=self._cache,
        )


async def ask(
    llm: BaseLlm,
    system: str,
    message: str,
    *,
    attachments: Sequence[types.Part] = (),
    schema: type[BaseModel] | None = None,
    sample: int = 0,
    temperature: float | None = None,
) -> str:
    """One question to a model. `sample` keeps askings of the same question apart in the cache."""
    config = types.GenerateContentConfig(system_instruction=system, temperature=temperature)
    if schema:
        config.response_schema, config.response_mime_type = schema, "application/json"
    content = types.Content(role="user", parts=[types.Part(text=message), *attachments])
    request = LlmRequest(model=llm.model, contents=[content], config=config)
    with sitting.seated(replace(sitting.current(), sample=sample)):
        reply = [response async for response in llm.generate_content_async(request)]
    return spoken(reply[-1].content)
