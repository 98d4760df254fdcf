"""A tool call, and the chain of answerers that it passes down until one answers it.

An answerer takes the call and the rest of the chain. It may pass the call on, change what comes
back, or answer by itself, and then nothing after it runs:

    async def time_out(call, rest):
        if call.name != "refund":
            return await rest(call)
        return await call.answer_with(Stub(raises="TimeoutError"))

Those in `AttemptContext.answerers` go in front of the run's own, for that one attempt.
"""

from __future__ import annotations

import asyncio
import copy
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from google.adk.tools import BaseTool, ToolContext

from evalkit._util.values import to_plain
from evalkit.adk.tools.stand_in import Body, stand_in
from evalkit.core.stubs import Stub
from evalkit.core.transcript import Stubbed, ToolCall

Noted = list[tuple[str | None, ToolCall]]
"""Calls with their ids, until the recorder takes them."""

_STAGED = "_raised_by_a_stub"


@dataclass(eq=False)
class Call:
    tool: BaseTool
    args: dict[str, Any]
    context: ToolContext | None
    body: Body
    """Really runs the tool. Only the last answerer may await it, as that one obeys `tools.live`."""
    contained: bool
    """The tool is one of ADK's that only steer the conversation, such as `exit_loop`."""
    record: ToolCall
    """As the transcript has it, with the arguments as JSON."""
    withheld: Noted
    """The attempt's calls that did not reach their tool."""

    @property
    def name(self) -> str:
        return self.tool.name

    @property
    def id(self) -> str | None:
        return self.context.function_call_id if self.context else None

    async def answer_with(self, stub: Stub) -> Any:
        return await self.after_checks(partial(self.withhold, "stub", partial(self.play, stub)))

    async def after_checks(self, answer: Body) -> Any:
        """`answer()`, unless ADK finds the call malformed, or it is yet to be confirmed."""
        return await stand_in(self.tool, self.args, self.context, answer)

    async def withhold(self, source: Stubbed | None, give: Body) -> Any:
        """`give()`, with a note in the transcript that `source` answered and not the tool."""
        self.record.stubbed = source
        self.withheld.append((self.id, self.record))
        result = await give()
        self.record.result = to_plain(result)
        return result

    async def play(self, stub: Stub) -> Any:
        if stub.delay:
            await asyncio.sleep(stub.delay)
        if self.context and stub.state:
            self.context.state.update(copy.deepcopy(stub.state))
        if stub.raises:
            self.record.transient = stub.times is not None
            error = stub.make_error()
            setattr(error, _STAGED, True)
            raise error
        return copy.deepcopy(stub.returns)  # a callback may change it in place


Rest = Callable[[Call], Awaitable[Any]]
Answerer = Callable[[Call, Rest], Awaitable[Any]]


def is_staged(error: BaseException) -> bool:
    """Whether a stub raised it, so that nothing is really amiss."""
    return hasattr(error, _STAGED)


def link(answerers: Sequence[Answerer], last: Rest) -> Rest:
    if not answerers:
        return last
    first, rest = answerers[0], link(answerers[1:], last)
    return lambda call: first(call, rest)
