"""The one wrapper that every model call passes: it caches, paces, retries, times out and counts."""

import asyncio
import time
from collections.abc import AsyncGenerator
from itertools import count

from google.adk.models import BaseLlm, LlmCapabilities, LlmRequest, LlmResponse
from pydantic import Field, InstanceOf

from evalkit.errors import Halt, ProviderError
from evalkit.models import sitting
from evalkit.models.cache import ReplyCache, key_of
from evalkit.models.calls import with_content
from evalkit.models.endpoints import Endpoint
from evalkit.models.faults import EmptyReply, Fault, diagnose
from evalkit.models.meter import Meter, Usage, cost
from evalkit.models.options import Role
from evalkit.models.pacing import Pacer
from evalkit.transcript import ModelCall

RETRIES_UNTIL_ANSWERED = 4
"""An endpoint that has never answered is more likely a wrong address than a passing fault."""

OUTAGE = 25
"""After so many calls given up with no answer between them, the rest of the run can wait."""


class Door(BaseLlm):
    role: Role
    agent: str = ""
    swapped: bool = False
    """The agent was written for another model, whose thinking settings this one may refuse."""
    endpoint: InstanceOf[Endpoint] = Field(exclude=True, repr=False)
    pacer: Pacer = Field(exclude=True, repr=False)
    meter: Meter = Field(exclude=True, repr=False)
    cache: ReplyCache | None = Field(exclude=True, repr=False)

    @property
    def capabilities(self) -> LlmCapabilities:
        return self.endpoint.llm.capabilities

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        seat, started = sitting.current(), time.time()
        if self.swapped:
            llm_request.config.thinking_config = None
        self.endpoint.adapt(llm_request)
        try:
            reply, cached = await self._recall_or_call(llm_request, seat)
        except (ProviderError, Halt) as failure:
            seat.failure = failure
            raise
        if self.role == "agent":
            input_tokens, output_tokens = _tokens(reply)
            call = ModelCall(
                model=self.model,
                agent=self.agent,
                input_tokens=input_tokens,
                output_tokens=output_tokens,
                cached=cached,
                started=started,
                ended=time.time(),
            )
            seat.calls.append(with_content(call, llm_request, reply))
        for response in reply:
            yield response

    async def _recall_or_call(
        self, request: LlmRequest, seat: sitting.Sitting
    ) -> tuple[list[LlmResponse], bool]:
        if self.cache is None or seat.fresh:
            return await self._call(request), False
        key = key_of(request, self.endpoint, seat.repeat, seat.sample)
        if (self.cache.replay or not seat.again) and (reply := self.cache.get(key)):
            self.meter.count(self.role, Usage(reused=1))
            return reply, True
        if self.cache.replay:
            raise ProviderError(
                f"{self.cache.folder} holds no reply to this request. Record it with cache=true."
            )
        reply = await self._call(request)
        try:
            self.cache.put(key, reply)
        except OSError as error:
            self.meter.halt = Halt(f"Cannot write in {self.cache.folder}: {error.strerror}.")
        return reply, False

    async def _call(self, request: LlmRequest) -> list[LlmResponse]:
        """Retries here, at the single call, so that no tool ever runs twice."""
        limits = self.meter.limits
        for tries in count(1):
            async with self.pacer.slot():
                if tries == 1:
                    self.meter.admit()
                started = time.monotonic()
                try:
                    async with asyncio.timeout(limits.timeout):
                        reply = await self._send(request)
                except Exception as error:
                    fault = diagnose(error, self.model)
                else:
                    self.pacer.succeeded(started)
                    break
                if isinstance(fault, Halt):
                    self.meter.halt = fault
                    raise fault
                self.pacer.failed(started, fault)
            self._give_up_if_due(fault, tries)
            self.meter.count(self.role, Usage(retries=1))
            await self.pacer.rest(tries, fault)
        used_in, used_out = _tokens(reply)
        price = cost(self.endpoint.options, used_in, used_out)
        usage = Usage(calls=1, input_tokens=used_in, output_tokens=used_out, cost=price)
        self.meter.count(self.role, usage)
        return reply

    def _give_up_if_due(self, fault: Fault, tries: int) -> None:
        if not fault.transient:
            raise ProviderError(fault.message)
        retries = self.meter.limits.retries
        if not (self.pacer.has_answered or fault.overloaded):
            retries = min(retries, RETRIES_UNTIL_ANSWERED)
        if tries > retries:
            self.pacer.given_up += 1
            if self.pacer.given_up >= OUTAGE:
                self.meter.halt = Halt(f"{OUTAGE} calls in a row failed: {fault.message}.")
            raise ProviderError(fault.message + (f", in {tries} tries" if tries > 1 else ""))

    async def _send(self, request: LlmRequest) -> list[LlmResponse]:
        reply = [each async for each in self.endpoint.llm.generate_content_async(request)]
        if not reply or _is_hollow(reply[-1]):
            raise EmptyReply("the reply held no candidate")
        return reply


def _is_hollow(response: LlmResponse) -> bool:
    if response.error_code:
        return "contained no choices" in (response.error_message or "")
    return not (response.finish_reason or (response.content and response.content.parts))


def _tokens(reply: list[LlmResponse]) -> tuple[int, int]:
    if (usage := reply[-1].usage_metadata) is None:
        return 0, 0
    used_in = usage.prompt_token_count or 0
    # Thoughts are billed as output. Providers differ on whether the candidates' count has them.
    used_out = max(usage.candidates_token_count or 0, (usage.total_token_count or 0) - used_in)
    return used_in, used_out
