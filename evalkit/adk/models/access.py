"""Decides which model answers in each role, and wraps each in a `ManagedLlm`."""

import copy
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Self

from google.adk.models import BaseLlm

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit.adk.models import credentials, endpoints
from evalkit.adk.models.cache import ReplyCache
from evalkit.adk.models.client import LlmClient
from evalkit.adk.models.endpoints import Endpoint
from evalkit.adk.models.generation_config import takes
from evalkit.adk.models.managed import ManagedLlm
from evalkit.adk.models.origin import Origin
from evalkit.adk.models.pacing import Pacer
from evalkit.adk.models.pricing import Pricer
from evalkit.adk.models.usage_tracker import UsageTracker
from evalkit.config.models import GeminiOptions, ModelOptions, read_prices
from evalkit.config.settings import ModelSettings
from evalkit.core.usage import Role
from evalkit.parts.world import World
from evalkit.store.records import ModelInUse

CALLS_PER_ATTEMPT = 4
"""Near a cap on calls or cost, fewer attempts are begun, so that those begun can finish."""

_GROUPS = {
    "coach": ("coach", "model"),
    "grader": ("grader", "model"),
    "user": ("user", "grader", "model"),
}
"""For each role, the config groups that may choose its model. The first that is set does."""


class ModelAccess:
    """The models of one run. Asking for one checks its credentials, so ask before spending."""

    def __init__(
        self, settings: ModelSettings, world: World, users_model: str | BaseLlm | None = None
    ) -> None:
        """`users_model` is that of the root agent, where the agent is the user's own."""
        self.tracker = UsageTracker(settings.limits, settings.known_currency)
        self.in_use: list[ModelInUse] = []
        self.dry_run = settings.dry_run
        self.handed_out: tuple[ManagedLlm, ...] = ()
        """Those asked for so far, in a dry run. A tuple, so that a copy adds only to its own."""
        self.agent_models: list[str] = []
        """The names of those that answer for the agent."""
        self.default_model = settings.default_model
        self._agent_key = "model"
        self._settings = settings
        self._world = world
        self._users_model = users_model
        self._replay = settings.cache == "replay"
        self._keyless = self._replay or settings.dry_run
        self._cache = (
            ReplyCache(settings.cache_folder, replay=self._replay) if settings.cache else None
        )
        self._prices = read_prices(settings.prices)
        self._endpoints: dict[tuple[ModelOptions, str | int | None], Endpoint] = {}
        self._pacers: dict[tuple[str, str], Pacer] = {}
        self._warn_once = cache(terminal.warn)

    def for_baseline(self) -> Self:
        """These models with `baseline_model` for the agent. Usage, caps and pace stay shared."""
        twin = copy.copy(self)
        twin._agent_key, twin.agent_models = "baseline_model", []
        return twin

    def grader(self, default: str | None = None) -> LlmClient:
        return LlmClient(self.for_role("grader", default))

    def for_role(self, role: Role, default: str | None = None) -> BaseLlm:
        """The coach, the grader or the simulated user. `default` serves under `model=auto`."""
        key = next(each for each in _GROUPS[role] if getattr(self._settings, each))
        options = getattr(self._settings, key)
        try:
            endpoint = self._endpoint(options, key, default or self._users_model)
        except BadInput as error:
            if not (self._settings.agent.url and options.kind == "auto" and not default):
                raise
            raise BadInput(
                f"The agent at agent.url lends no model, so the {role} is {self.default_model}, "
                f"unless you choose another with {role}=. {error}"
            ) from None
        origin = self._origin(role, endpoint, key)
        if default and endpoint.as_shipped:
            field = "user_simulator_config.model" if role == "user" else "judge_model"
            origin = replace(origin, key=f"`{field}` in the criteria")
        return self._manage(origin, endpoint, key)

    def for_agent(self, name: str, own: str | BaseLlm) -> ManagedLlm:
        """What answers for the agent of that name, which was written for the model `own`."""
        key = self._agent_key
        options = getattr(self._settings, key)
        if options.kind == "simulated" and self._settings.agent.kind != "default":
            raise BadInput(
                "The simulator never stands in for your own agent. "
                f"Drop {key}=simulated, or choose {key}=gemini, openai or litellm."
            )
        endpoint = self._endpoint(options, key, own)
        written_for = own if isinstance(own, str) else own.model
        swapped = not endpoint.as_shipped and endpoint.llm.model != written_for
        origin = replace(self._origin("agent", endpoint, key), agent=name)
        if endpoint.llm.model not in self.agent_models:
            self.agent_models.append(endpoint.llm.model)
        return self._manage(origin, endpoint, key, swapped=swapped)

    def pace_remote(self, address: str) -> Pacer:
        """For the messages to a remote agent. It starts at `concurrency`, until it is refused."""
        pacer = self._pacer(address, "")
        pacer.window = pacer.ceiling
        return pacer

    def capacity(self) -> int:
        """How many attempts are worth having in flight just now."""
        capacity = max((each.capacity for each in self._pacers.values()), default=None)
        if (left := self.tracker.calls_left) is not None:
            capacity = min(capacity or left, left // CALLS_PER_ATTEMPT)
        return self._settings.concurrency if capacity is None else max(1, capacity)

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
                endpoint = endpoints.adopt(own, options, replay=self._keyless)
            elif options.kind == "simulated":
                endpoint = Endpoint(self._simulator(key), options)
            else:
                endpoint = endpoints.connect(options, key, replay=self._keyless)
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

    def _origin(self, role: Role, endpoint: Endpoint, key: str) -> Origin:
        if endpoint.as_shipped:
            path = self._settings.agent.path
            return Origin(role, source=Path(path.partition(":")[0]).expanduser() if path else None)
        unnamed = getattr(self._settings, key).kind == "auto"
        return Origin(role, key="default_model" if unnamed else f"{key}.name")

    def _pacer(self, address: str, model: str) -> Pacer:
        """Roles that share a model share its quota."""
        if (model, address) not in self._pacers:
            self._pacers[model, address] = Pacer(self._settings.limits, self._settings.concurrency)
        return self._pacers[model, address]

    def _pricer(self, endpoint: Endpoint, key: str) -> Pricer:
        pricer = Pricer(endpoint, self._prices, key, self._settings.currency)
        capped = self._settings.limits.cost and not self._replay
        if capped and (unpriced := pricer.list_unpriced(endpoint.llm.model)):
            raise BadInput(f"limits.cost cannot be kept. {pricer.explain(unpriced[0])}")
        return pricer

    def _check_temperature(self, endpoint: Endpoint, key: str) -> None:
        """Refuses to compare temperatures that have no effect, since chance would pass for one."""
        value = getattr(endpoint.options, "temperature", None)
        if value is None or not self._settings.compares_temperature(key):
            return
        if not takes(endpoint.llm, "temperature", value):
            raise BadInput(
                f"{key}.temperature={value:g} has no effect on {endpoint.llm.model}, so there is "
                "nothing to compare. Drop it, or name a model that takes a temperature."
            )

    def _manage(
        self, origin: Origin, endpoint: Endpoint, key: str, swapped: bool = False
    ) -> ManagedLlm:
        self._check_temperature(endpoint, key)
        name = endpoint.llm.model
        use = ModelInUse(
            role=origin.role,
            name=name,
            address=endpoint.address,
            credentials=endpoint.credentials,
            simulated=endpoint.simulated,
        )
        if use not in self.in_use:
            self.in_use.append(use)
        self._pacer(endpoint.address, name)  # `capacity` must know of it before the first call
        managed = ManagedLlm(
            model=name,
            origin=origin,
            swapped=swapped,
            endpoint=endpoint,
            pacer_for=partial(self._pacer, endpoint.address),
            warn=self._warn_once,
            tracker=self.tracker,
            pricer=self._pricer(endpoint, key),
            cache=self._cache,
        )
        if self.dry_run:
            self.handed_out += (managed,)
        return managed
