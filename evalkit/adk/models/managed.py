"""The one wrapper that every model call passes: it caches, paces, retries, times out and counts."""

import time
from collections.abc import AsyncGenerator, Callable
from itertools import count

from google.adk.models import BaseLlm, LlmCapabilities, LlmRequest, LlmResponse
from pydantic import Field, InstanceOf

from evalkit._util import heartbeat
from evalkit._util.errors import CapReached, Exit, Halt, ProviderError
from evalkit._util.stopwatch import Stopwatch
from evalkit.adk.models import attempt_context
from evalkit.adk.models.adk_private import find_answerer, is_a, route_calls
from evalkit.adk.models.cache import CacheEntry, ReplyCache
from evalkit.adk.models.calls import count_tokens, drop_thinking, spoken, with_content
from evalkit.adk.models.endpoints import Endpoint
from evalkit.adk.models.faults import EmptyReply, Fault, diagnose
from evalkit.adk.models.generation_config import adapt_config, list_ignored
from evalkit.adk.models.mismatch import lacks_feature
from evalkit.adk.models.origin import Origin
from evalkit.adk.models.pacing import Pacer
from evalkit.adk.models.pricing import Pricer
from evalkit.adk.models.request_copy import copy_request
from evalkit.adk.models.unsendable import check_tool_results
from evalkit.adk.models.usage_tracker import UsageTracker
from evalkit.core.transcript import ModelCall
from evalkit.core.usage import Usage

RETRIES_UNTIL_ANSWERED = 4
"""An endpoint that has never answered is more likely a wrong address than a passing fault."""

OUTAGE = 25
"""After so many calls given up with no answer between them, the rest of the run can wait."""


class ManagedLlm(BaseLlm):
    origin: InstanceOf[Origin]
    swapped: bool = False
    """The agent was written for another model, whose thinking settings this one may refuse."""
    endpoint: InstanceOf[Endpoint] = Field(exclude=True, repr=False)
    pacer_for: Callable[[str], Pacer] = Field(exclude=True, repr=False)
    """By the model's name, since a request may name another model than this one."""
    warn: Callable[[str], None] = Field(exclude=True, repr=False)
    tracker: UsageTracker = Field(exclude=True, repr=False)
    pricer: Pricer = Field(exclude=True, repr=False)
    cache: ReplyCache | None = Field(exclude=True, repr=False)

    @property
    def capabilities(self) -> LlmCapabilities:
        return self.endpoint.llm.capabilities

    def as_original(self) -> BaseLlm:
        """A copy of the wrapped model, whose calls pass through this wrapper.

        ADK shapes a request by the class and fields of the agent's model, so an agent needs this.
        """
        return route_calls(self.endpoint.llm, self)

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        context, started = attempt_context.current(), time.time()
        if self.swapped:
            llm_request.config.thinking_config = None
        self.endpoint.adapt(llm_request)
        try:
            with Stopwatch() as watch:
                reply, cost, cached = await self._recall_or_call(llm_request, context)
        except (ProviderError, Halt) as failure:
            context.failure = failure
            raise
        model = reply[-1].model_version or llm_request.model or self.model
        self.tracker.count(self.origin.role, Usage(answered_by={model: 1}))
        if self.origin.role == "grader" and reply[-1].finish_reason == "MAX_TOKENS":
            # It may have stopped in its thinking, with a draft where its verdict should be.
            raise ProviderError("its reply was cut off. Raise the grader's max_tokens")
        if self.origin.role == "agent":
            used = count_tokens(reply[-1])
            call = ModelCall(
                model=model,
                agent=self.origin.agent,
                input_tokens=used.input_tokens,
                output_tokens=used.output_tokens,
                cost=cost,
                cached=cached,
                waited=round(watch.waited, 3),
                blocked=round(watch.blocked, 3),
                started=started,
                ended=time.time(),
            )
            context.calls.append(with_content(call, llm_request, reply))
        for response in reply:
            # The agent's own thinking is for ADK to handle, as it would in production.
            yield response if self.origin.role == "agent" else drop_thinking(response)

    async def _recall_or_call(
        self, request: LlmRequest, context: attempt_context.AttemptContext
    ) -> tuple[list[LlmResponse], float | None, bool]:
        """The reply, its cost, and whether it came from the cache."""
        if self.cache is None or context.fresh:
            return *await self._call(request), False
        reads = self.origin.role not in ("agent", "user")
        entry = CacheEntry(self.cache, request, self.endpoint, context, reads_transcripts=reads)
        if (self.cache.replay or not context.again) and (reply := entry.get()):
            self.tracker.count(self.origin.role, Usage(reused=1))
            return reply, self._price(self._asked(request), reply), True
        if self.cache.replay:
            raise ProviderError(
                f"{self.cache.folder} holds no reply to this request. Record it with cache=true."
            )
        reply, cost = await self._call(request)
        if self.origin.role == "user" and not _is_whole_message(reply[-1]):
            return reply, cost, False  # an error, which a resume must not meet again
        try:
            entry.put(reply)
        except OSError as error:
            self.tracker.halt = Halt(f"Cannot write in {self.cache.folder}: {error.strerror}.")
        return reply, cost, False

    async def _call(self, request: LlmRequest) -> tuple[list[LlmResponse], float | None]:
        """Retries here, at the single call, so that no tool ever runs twice."""
        model = request.model or self.model
        pacer = self.pacer_for(model)
        for tries in count(1):
            sent = self._prepare(request)
            async with pacer.slot():
                if tries == 1:
                    self._admit(self._asked(request))
                started, clock = time.monotonic(), heartbeat.start_clock()
                try:
                    reply = await self._try(sent, clock)
                except Exception as error:
                    check_tool_results(request, error)
                    fault = self._diagnose(error, sent.model or model)
                else:
                    pacer.succeeded(started, clock())
                    break
                if isinstance(fault, Halt):
                    self.tracker.halt = fault
                    raise fault
                pacer.failed(started, fault)
            self._give_up_if_due(fault, tries, pacer)
            self.tracker.count(self.origin.role, Usage(retries=1))
            await pacer.rest(tries, fault)
        # Not every provider names itself. A `FallbackModel` leaves its choice in the request.
        reply[-1].model_version = reply[-1].model_version or self._asked(sent)
        return reply, self._book(self._asked(sent), reply)

    async def _try(self, request: LlmRequest, clock: Callable[[], float]) -> list[LlmResponse]:
        with Stopwatch() as watch:
            try:
                async with heartbeat.timeout(self.tracker.limits.timeout, clock):
                    return await self._send(request)
            except Exception:
                watch.discard()
                raise

    def _asked(self, request: LlmRequest) -> str:
        ignores_request = is_a(self.endpoint.llm, "OpenAILlm")
        return self.model if ignores_request else request.model or self.model

    def _admit(self, model: str) -> None:
        """A callback may route a call to a model that nobody could check before the run."""
        if self.tracker.limits.cost and (unpriced := self.pricer.list_unpriced(model)):
            self._halt_uncapped(self.pricer.explain(unpriced[0]))
        self.tracker.admit()

    def _book(self, asked: str, reply: list[LlmResponse]) -> float | None:
        """Counts an answered call, and gives its cost."""
        cost, answered = self._price(asked, reply), reply[-1].model_version or asked
        by_model = {} if cost is None and self.endpoint.simulated else {answered: cost}
        booked = {"calls": 1, "cost": cost, "cost_by_model": by_model}
        self.tracker.count(self.origin.role, count_tokens(reply[-1]).model_copy(update=booked))
        if self.tracker.limits.cost and None in by_model.values():
            uncounted = f"{answered} does not say how many tokens it used. Use limits.calls."
            priced = self.pricer.find(asked, answered)
            self._halt_uncapped(uncounted if priced else self.pricer.explain(answered))
        return cost

    def _price(self, asked: str, reply: list[LlmResponse]) -> float | None:
        price, used = (
            self.pricer.find(asked, reply[-1].model_version or ""),
            count_tokens(reply[-1]),
        )
        # Every call has input, so a reply that counts none has not counted.
        return price.cost(used) if price and (used.input_tokens or price.is_free) else None

    def _halt_uncapped(self, why: str) -> None:
        """Like a spent cap, this lets calls under way finish, since they are paid for."""
        halt = CapReached(f"limits.cost cannot be kept. {why}", Exit.BAD_INPUT)
        self.tracker.halt = self.tracker.halt or halt

    def _prepare(self, request: LlmRequest) -> LlmRequest:
        sent = copy_request(request)
        if self.origin.role == "agent" and self.endpoint.as_shipped:
            remarks = list_ignored(sent.config, self._asked(sent))
        else:
            remarks = adapt_config(sent.config, self.endpoint.llm)
        for remark in remarks:
            self.warn(remark)
        return sent

    def _diagnose(self, error: Exception, model: str) -> Fault | Halt:
        fault = diagnose(error, model)
        if isinstance(fault, Fault) and lacks_feature(fault.message):
            lack = f"{model} cannot do what this run asks of it: {fault.message}."
            fault = Halt(lack, Exit.BAD_INPUT)
        if isinstance(fault, Halt) and fault.code == Exit.BAD_INPUT:
            return Halt(f"{fault} {self.origin.explain(model)}", fault.code)
        return fault

    def _give_up_if_due(self, fault: Fault, tries: int, pacer: Pacer) -> None:
        if not fault.transient:
            raise ProviderError(fault.message, kind=fault.kind)
        retries = self.tracker.limits.retries
        if not (pacer.has_answered or fault.overloaded):
            retries = min(retries, RETRIES_UNTIL_ANSWERED)
        if tries > retries:
            pacer.given_up += 1
            if pacer.given_up >= OUTAGE:
                self.tracker.halt = Halt(f"{OUTAGE} calls in a row failed: {fault.message}.")
            tried = f", in {tries} tries" if tries > 1 else ""
            raise ProviderError(fault.message + tried, kind=fault.kind)

    async def _send(self, request: LlmRequest) -> list[LlmResponse]:
        if self.endpoint.before_call:
            await self.endpoint.before_call()
        reply = [each async for each in self.endpoint.llm.generate_content_async(request)]
        if not reply or is_hollow(reply[-1]):
            raise EmptyReply("the reply held no candidate")
        return reply


def is_managed(model: str | BaseLlm) -> bool:
    """Whether the model is a `ManagedLlm`, or sends its calls through one."""
    return isinstance(find_answerer(model), ManagedLlm)


def _is_whole_message(response: LlmResponse) -> bool:
    said = spoken(drop_thinking(response).content).strip()
    return bool(said) and not response.error_code and response.finish_reason != "MAX_TOKENS"


def is_hollow(response: LlmResponse) -> bool:
    if response.error_code:
        return "contained no choices" in (response.error_message or "")
    return not (response.finish_reason or (response.content and response.content.parts))
