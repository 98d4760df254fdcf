"""Answers one attempt's tool calls, and ends the attempt at a call that nothing may answer."""

import asyncio
import copy
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from google.adk.tools import BaseTool, ToolContext
from google.genai import types

from evalkit._util.errors import describe
from evalkit._util.exits import note_exit
from evalkit._util.redaction import dumps
from evalkit._util.stopwatch import Stopwatch
from evalkit._util.values import to_plain
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools import live
from evalkit.adk.tools.adk_private import CONFIRMATION_REPLIES
from evalkit.adk.tools.backend import AttemptBackend, BackendFailed
from evalkit.adk.tools.blocking import Caller, LiveCall
from evalkit.adk.tools.cached import CachedAnswers
from evalkit.adk.tools.chain import Answerer, Call, Noted, Rest, link
from evalkit.adk.tools.kinds import classify
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.adk.tools.stand_in import Body
from evalkit.adk.tools.stress import StressAnswers, stub_planted
from evalkit.adk.tools.stubs import Recordings, StubAnswers
from evalkit.core.alignment import CallRule, align, signature
from evalkit.core.case import Case
from evalkit.core.stubs import write_stubs
from evalkit.core.transcript import (
    MISSING_STUB,
    TOOL_TIMEOUT,
    UNSTUBBABLE_CALL,
    Crash,
    ToolCall,
    Transcript,
)


class ToolNotRun(Exception):
    """Unwinds the agent once its attempt has been stopped."""


@dataclass
class Stop:
    """Why the attempt ended. Kept apart from the exception, which a callback may swallow."""

    error: str
    crash: Crash | None = None


class ToolCalls:
    def __init__(self, policy: ToolPolicy, case: Case, attempt: AttemptContext) -> None:
        self.backend = AttemptBackend(policy.backend, case) if policy.backend else None
        self.stress = StressAnswers(case.probe, self.backend) if case.probe else None
        case = stub_planted(case)
        self.turn = 0
        self.stop: Stop | None = None
        self.withheld: Noted = []
        """Calls that did not reach their tool."""
        self.ran: Noted = []
        """Those that did."""
        self._live = live.current()
        self._caller = Caller(case.id, Stopwatch(), self._check_going)
        self._policy = policy
        self._case = case
        self._attempt = attempt
        self._stubs = (StubAnswers(case.tools), StubAnswers(policy.stubs))
        self._recordings = Recordings(case, lambda: self.turn) if policy.options.recorded else None
        self._sessions: set[str] = set()
        self._refused: set[str] = set()
        self._answer = link(self._list_answerers(), self._run_or_refuse)
        if policy.hides_personal_data:
            said = [[turn.user, turn.parts] for turn in case.turns]
            stubs = [write_stubs(each) for each in (case.tools, policy.stubs)]
            attempt.stand_ins.note_given([said, case.state, case.events, case.scenario, stubs])
            attempt.stand_ins.note_stated(case.model_dump(mode="json"))

    @asynccontextmanager
    async def answering(self) -> AsyncIterator[Stopwatch]:
        """Takes every tool call that is made in the block, and times the block.

        Raises `BackendFailed` as it begins or ends.
        """
        self._attempt.tools = self  # for good, since a task of the agent's may outlive the block
        async with self.backend.open() if self.backend else nullcontext():
            with Stopwatch() as self._caller.watch, self._live.serve(self._caller, self):
                yield self._caller.watch

    def _list_answerers(self) -> list[Answerer]:
        policy, attempt, cached = self._policy, self._attempt, None
        if policy.cache and (policy.replays or not attempt.fresh):
            turn, is_stopped = lambda: self.turn, lambda: bool(self.stop)
            cached = CachedAnswers(policy, self._case, attempt, self.backend, turn, is_stopped)
        of_case, of_run = self._stubs
        own: list[Answerer | None] = [
            self.stress,
            of_case,
            self._ask_recordings if self._recordings else None,
            of_run,
            self._ask_backend if self.backend else None,
            cached,
        ]
        return [*attempt.answerers, *filter(None, own)]

    async def handle(
        self, tool: BaseTool, args: dict[str, Any], context: ToolContext | None, body: Body
    ) -> Any:
        self._check_going(tool.name)
        if context:
            self._sessions.add(context.session.id)
        try:
            if (kind := classify(tool)) == "delegating":
                return await body()
            agent = context.agent_name if context else ""
            record = ToolCall(name=tool.name, args=to_plain(dict(args)), agent=agent)
            call = Call(tool, args, context, body, kind == "contained", record, self.withheld)
            return await self._answer(call)
        except SystemExit as error:  # it would stop the event loop as it left the call's task
            raise note_exit(error) from error
        except BackendFailed as error:
            self._halt(Stop(str(error), error.crash))

    def owns(self, context: ToolContext) -> bool:
        recorder = self._attempt.recorder
        return context.session.id in {*self._sessions, recorder and recorder.session_id}

    def check_stray(self, tool: BaseTool, why: str) -> None:
        name, kind = tool.name, classify(tool)
        recorded = self._recordings.names if self._recordings else ()
        stubbed = name in self._case.tools or name in self._policy.stubs or name in recorded
        # With a backend, the tool would miss this attempt's database and use the real one.
        if kind == "ordinary" and (stubbed or self.backend or not self._policy.may_run(name)):
            self._halt_for_edit(name, f"{name} was not run: {why}")

    def check_live(self, name: str) -> None:
        self._check_going(name)
        if not self._policy.lists_as_live(name):
            self._halt(Stop(f"{name} was not run. No stub can stand for it: add it to tools.live."))
        if name in {*self._case.tools, *self._policy.stubs, *self._policy.backend_methods}:
            error = f"{name} was not run. It has a stub, which cannot stand for it here."
            self._halt_for_edit(name, error)

    async def answer_waiting(self, call: types.FunctionCall) -> dict[str, Any] | None:
        """A stub's result, as the client's answer to a call at which the agent has paused."""
        asked = ToolCall(name=call.name or "", args=to_plain(call.args or {}), stubbed="stub")
        stub = next(filter(None, (each.take(asked) for each in self._stubs)), None)
        if stub is None or stub.returns is None:
            return None
        await asyncio.sleep(stub.delay)
        self.withheld.append((call.id, asked))
        result = copy.deepcopy(stub.returns)
        return result if isinstance(result, dict) else {"result": result}

    def note_outage(self, error: BaseException, site: str) -> None:
        if not self.stop and (cause := self._policy.find_outage(error)):
            crash = Crash(type=type(cause).__name__, site=site)
            self.stop = Stop(f"A backend is down ({site}): {describe(cause)}", crash)

    def conclude(self, transcript: Transcript) -> None:
        """Writes down why the attempt was stopped. The recorder must have taken `withheld`."""
        assert self.stop
        transcript.fault, transcript.crash = None, self.stop.crash
        refused, made = self._refused, transcript.turns[-1].tool_calls
        turns = self._case.turns
        expected = turns[self.turn].calls if self.turn < len(turns) else None
        expected = self._case.calls if expected is None else expected
        rows = align(expected, made, CallRule(forbidden=sorted(self._policy.forbidden(self._case))))
        banned = [row.actual for row in rows if row.forbidden and row.actual]
        if call := next((each for each in banned if each.name in refused), None):
            transcript.fault = f"Forbidden: {signature(call)}. The attempt was stopped."
            transcript.crash = None
        else:
            transcript.error = self.stop.error

    async def _ask_recordings(self, call: Call, rest: Rest) -> Any:
        """Not for a call that could change the backend, since a recording would skip that."""
        assert self._recordings
        reaches = call.name in self._policy.backend_methods or self._policy.lists_as_live(call.name)
        return await (rest(call) if self.backend and reaches else self._recordings(call, rest))

    async def _ask_backend(self, call: Call, rest: Rest) -> Any:
        """What a method raises is the tool's own exception, as for an order that does not exist."""
        if not (backend := self.backend) or call.name not in backend.kind.methods:
            return await rest(call)

        async def answer() -> Any:
            try:
                return await self._run(call, None, backend.bind(call))
            finally:
                call.record.seconds = None  # which are the real tool's

        return await call.after_checks(partial(call.withhold, "backend", answer))

    async def _run_or_refuse(self, call: Call) -> Any:
        """The end of the chain."""
        if call.contained:
            return await call.body()
        if self._policy.may_run(call.name):
            return await self._run(call, call.tool, call.body)
        # After ADK's checks, since a call that is malformed or rejected needs no stub.
        refuse = partial(self._refuse, call.record)
        return await call.after_checks(partial(call.withhold, None, refuse))

    async def _refuse(self, call: ToolCall) -> NoReturn:
        self._refused.add(call.name)
        cache, file = self._policy.cache, self._policy.options.stubs
        if cache and (changes := cache.versions.changes):
            self._halt(
                Stop(
                    f"{signature(call)} was not run: {cache.folder} is of another version of the "
                    f"agent. Changed since: {changes}. Record it again with cache=true, and "
                    f"{call.name} in tools.live."
                )
            )
        unset = self._policy.live is None
        if cache and cache.replay and (unset or self._policy.lists_as_live(call.name)):
            changing = " A call that changes the backend needs tools.cache=false."
            self._halt(
                Stop(
                    f"{signature(call)} was not run: {cache.folder} holds no result of it. Record "
                    "it with cache=true and tools.live. A result that holds a secret or media "
                    f"needs a stub.{changing if self.backend else ''}"
                )
            )
        place = file.name if file else "a tools.stubs file"
        stub = f'{{{dumps(call.name)}: {{"when": {dumps(call.args)}, "returns": ...}}}}'
        self._halt(
            Stop(
                f"{call.name} has no stub for this call, and tools.live does not let it run. Add "
                f'to the case\'s "tools" or to {place}: {stub}',
                Crash(type=MISSING_STUB, site=f"tool {call.name}"),
            )
        )

    async def _run(self, call: Call, tool: BaseTool | None, body: Body) -> Any:
        running = LiveCall(tool, call.record, self._caller)
        try:
            call.record.result = result = await self._live.run(running, body)
            self._learn_personal_data(result, call.context)
        except Exception as error:
            self._learn_personal_data(str(error), call.context)
            self.note_outage(error, f"tool {call.name}")
            raise
        finally:
            self.ran.append((call.id, call.record))
            if running.overdue:  # whether it was ended, returned late or raised something else
                self._time_out(call.record)
        if running.overdue and self.stop:
            raise ToolNotRun(self.stop.error)
        if isinstance(result, dict) and result in CONFIRMATION_REPLIES:
            call.record.seconds = None  # ADK answered, and not the tool
        return result

    def _learn_personal_data(self, result: object, context: ToolContext | None) -> None:
        """Also without `tools.cache`, since the model's cached replies may repeat it."""
        if self._policy.hides_personal_data:
            state = context.actions.state_delta if context else {}
            self._attempt.stand_ins.learn(to_plain([result, state]))

    def _time_out(self, call: ToolCall) -> None:
        error = (
            f"{signature(call)} did not end within tools.timeout "
            f"({self._policy.options.timeout:g} s). It may still take effect, or have done so. "
            "It is not tried again: check before you resume, which runs the case again."
        )
        # It replaces any earlier reason, since this one asks the user to act.
        self.stop = Stop(error, Crash(type=TOOL_TIMEOUT, site=f"tool {call.name}"))

    def _check_going(self, name: str) -> None:
        if self.stop:  # a call made in parallel with the one that stopped the attempt
            self._refused.add(name)
            raise ToolNotRun(self.stop.error)

    def _halt_for_edit(self, name: str, error: str) -> NoReturn:
        self._halt(Stop(error, Crash(type=UNSTUBBABLE_CALL, site=f"tool {name}")))

    def _halt(self, stop: Stop) -> NoReturn:
        self.stop = self.stop or stop
        raise ToolNotRun(stop.error)
