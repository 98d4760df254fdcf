"""Answers one attempt's tool calls, and ends the attempt at a call that nothing may answer."""

import copy
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from google.adk.tools import BaseTool, ToolContext
from google.genai import types

from evalkit._util.digest import digest
from evalkit._util.errors import Halt, describe
from evalkit._util.redaction import dumps
from evalkit._util.stopwatch import Stopwatch
from evalkit._util.values import to_plain
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools import live, nodes
from evalkit.adk.tools.adk_private import CONFIRMATION_REPLIES, NodePaused
from evalkit.adk.tools.cache import Effect, ToolCache, holds_media, list_earlier_calls
from evalkit.adk.tools.interception import Body, intercept
from evalkit.adk.tools.kinds import classify
from evalkit.adk.tools.live_call import Caller, LiveCall
from evalkit.adk.tools.outages import find_outage
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.adk.tools.recordings import Recordings
from evalkit.adk.tools.stand_in import stand_in
from evalkit.core.alignment import CallRule, align, signature
from evalkit.core.case import Case, hash_as_typed
from evalkit.core.stubs import Stub, write_stubs
from evalkit.core.transcript import MISSING_STUB, TOOL_TIMEOUT, Crash, Stubbed, ToolCall, Transcript
from evalkit.store.upgrade import keep_main_columns


class StubError(Exception):
    """What a stub with `raises` raises."""


class ToolNotRun(Exception):
    """Unwinds the agent once its attempt has been stopped."""


@dataclass
class Stop:
    """Why the attempt ended. Kept apart from the exception, which a callback may swallow."""

    error: str
    crash: Crash | None = None


class ToolCalls:
    def __init__(self, policy: ToolPolicy, case: Case, attempt: AttemptContext) -> None:
        self.turn = 0
        self.stop: Stop | None = None
        self.withheld: list[tuple[str | None, ToolCall]] = []
        """Calls that did not reach their tool, with their ids, until the recorder takes them."""
        self.ran: list[tuple[str | None, ToolCall]] = []
        """Those that did, likewise."""
        self._live = live.current()
        self._caller = Caller(case.id, Stopwatch(), self._check_going)
        self._policy = policy
        self._case = case
        self._attempt = attempt
        self._recordings = Recordings(case) if policy.options.recorded else None
        self._made: Counter[str] = Counter()
        self._refused: set[str] = set()
        if policy.hides_personal_data:
            said = [[turn.user, turn.parts] for turn in case.turns]
            stubs = [write_stubs(each) for each in (case.tools, policy.stubs)]
            attempt.stand_ins.note_given([said, case.state, case.events, case.scenario, stubs])
            attempt.stand_ins.note_stated(case.model_dump(mode="json"))

    @asynccontextmanager
    async def answering(self) -> AsyncIterator[Stopwatch]:
        """Takes every tool call that is made in the block, and times the block."""
        with self._caller.watch as watch, self._live.serve(self._caller):
            async with intercept(self):
                yield watch

    async def handle(
        self, tool: BaseTool, args: dict[str, Any], context: ToolContext | None, body: Body
    ) -> Any:
        self._check_going(tool.name)
        if (kind := classify(tool)) == "delegating":
            return await body()
        call = ToolCall(name=tool.name, args=to_plain(dict(args)))
        if stub := self._find_stub(call, recorded=kind == "ordinary"):
            return await stand_in(tool, args, context, partial(self._answer, call, context, stub))
        if kind == "contained":
            return await body()
        run = partial(self._run, LiveCall(tool, call, self._caller), context, body)
        cache = self._policy.cache
        key = self._key(call, context) if cache and context else []
        if cache and context and (cache.replay or not self._attempt.fresh):
            if effect := self._recall(cache, key, tool.name):
                return await self._withhold(call, context, "cache", partial(effect.repeat, context))
            if self._policy.may_run(tool.name):
                return await self._run_and_keep(run, context, key)
        if self._policy.may_run(tool.name):
            return await run()
        # After ADK's checks, since a call that is malformed or rejected needs no stub.
        return await stand_in(tool, args, context, partial(self._refuse, call, context))

    def check_stray(self, tool: BaseTool) -> None:
        name, kind = tool.name, classify(tool)
        recorded = self._recordings.names if self._recordings else ()
        stubbed = name in self._case.tools or name in self._policy.stubs or name in recorded
        if kind == "ordinary" and (stubbed or not self._policy.may_run(name)):
            self._halt(
                Stop(
                    f"{name} was not run: it was called on a thread that belongs to no attempt, "
                    "so no stub can answer it. Start the thread with asyncio.to_thread."
                )
            )

    def check_live(self, name: str) -> None:
        self._check_going(name)
        if not self._policy.lists_as_live(name):
            self._halt(Stop(f"{name} was not run. No stub can stand for it: add it to tools.live."))
        if name in self._case.tools or name in self._policy.stubs:
            self._halt(Stop(f"{name} was not run. It has a stub, which cannot stand for it here."))

    def answer_waiting(self, call: types.FunctionCall) -> dict[str, Any] | None:
        """A stub's result, as the client's answer to a call at which the agent has paused."""
        asked = ToolCall(name=call.name or "", args=to_plain(call.args or {}), stubbed="stub")
        stub = self._find_stub(asked)
        if stub is None or stub.returns is None:
            return None
        self.withheld.append((call.id, asked))
        result = copy.deepcopy(stub.returns)
        return result if isinstance(result, dict) else {"result": result}

    def _recall(self, cache: ToolCache, key: list[object], name: str) -> Effect | None:
        any_live = bool(self._policy.live) and not cache.replay
        effect = cache.get(key, self._attempt.stand_ins, self._case, live=any_live)
        if effect or self._policy.may_run(name):
            return effect
        # Earlier releases left a table's stubs and confirmation out of a row's key.
        of_row = [hash_as_typed(keep_main_columns(self._case)), *key[1:]]
        return cache.get_unversioned(key) or cache.get_unversioned(of_row)

    def _find_stub(self, call: ToolCall, *, recorded: bool = False) -> Stub | None:
        """A case's own stubs come first, then what it has recorded, then the run's stubs."""

        def first(stubs: list[Stub]) -> Stub | None:
            return next((each for each in stubs if each.fits(call.args)), None)

        if own := first(self._case.tools.get(call.name, [])):
            return own
        recordings = self._recordings if recorded else None
        if recordings and (found := recordings.find(call.name, call.args, self.turn)):
            return found
        return first(self._policy.stubs.get(call.name, []))

    def note_outage(self, error: BaseException, site: str) -> None:
        if not self.stop and (cause := find_outage(error, self._policy.outages)):
            crash = Crash(type=type(cause).__name__, site=site)
            self.stop = Stop(f"A backend is down ({site}): {describe(cause)}", crash)

    def conclude(self, transcript: Transcript) -> None:
        """Writes down why the attempt was stopped. The recorder must have taken `withheld`."""
        assert self.stop
        transcript.fault, transcript.crash = None, self.stop.crash
        refused, made = self._refused, transcript.turns[-1].tool_calls
        turns = self._case.turns
        expected = turns[self.turn].calls if self.turn < len(turns) else None
        rows = align(expected, made, CallRule(forbidden=sorted(self._policy.forbidden(self._case))))
        banned = [row.actual for row in rows if row.forbidden and row.actual]
        if call := next((each for each in banned if each.name in refused), None):
            transcript.fault = f"Forbidden: {signature(call)}. The attempt was stopped."
            transcript.crash = None
        else:
            transcript.error = self.stop.error

    async def _answer(self, call: ToolCall, context: ToolContext | None, stub: Stub) -> Any:
        async def give() -> Any:
            if context and stub.state:
                context.state.update(copy.deepcopy(stub.state))
            if stub.raises:
                raise StubError(stub.raises)
            return copy.deepcopy(stub.returns)  # a callback may change it in place

        was_recorded = self._recordings and self._recordings.use(stub)
        return await self._withhold(call, context, "recording" if was_recorded else "stub", give)

    async def _withhold(
        self, call: ToolCall, context: ToolContext | None, source: Stubbed, give: Body
    ) -> Any:
        call.stubbed = source
        self._note(call, context)
        result = await give()
        call.result = to_plain(result)
        return result

    async def _refuse(self, call: ToolCall, context: ToolContext | None) -> NoReturn:
        self._note(call, context)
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
            self._halt(
                Stop(
                    f"{signature(call)} was not run: {cache.folder} holds no result of it. Record "
                    "it with cache=true and tools.live. A result that holds a secret or media "
                    "needs a stub."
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

    async def _run(self, running: LiveCall, context: ToolContext | None, body: Body) -> Any:
        call = running.call
        try:
            result = await self._live.run(running, body)
            self._learn_personal_data(result, context)
        except Exception as error:
            self._learn_personal_data(str(error), context)
            self.note_outage(error, f"tool {call.name}")
            raise
        finally:
            self.ran.append((context.function_call_id if context else None, call))
            if running.overdue:  # whether it was ended, returned late or raised something else
                self._time_out(call)
        if running.overdue and self.stop:
            raise ToolNotRun(self.stop.error)
        if isinstance(result, dict) and result in CONFIRMATION_REPLIES:
            call.seconds = None  # ADK answered, and not the tool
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

    async def _run_and_keep(self, run: Body, context: ToolContext, key: object) -> Any:
        result, error, paused = None, None, None
        try:
            result = await run()
        except Exception as raised:
            error = raised
        except NodePaused as pause:
            if not nodes.waits_for_input(context):
                raise
            paused = pause
        if not (self.stop or self._attempt.failure or context.actions.requested_auth_configs):
            assert self._policy.cache
            if not holds_media(result):
                effect = await Effect.observe(context, result, error)
                result = effect.result  # as a replay will give it, so that the requests are equal
                if effect.artifacts or effect.confirmation or effect.node:
                    self._learn_personal_data(effect, None)
                try:
                    self._policy.cache.put(key, effect, self._attempt.stand_ins)
                except Halt as halt:
                    self._attempt.failure = halt
        if leaving := error or paused:
            raise leaving
        return result

    def _key(self, call: ToolCall, context: ToolContext) -> list[object]:
        answer, stand_ins = context.tool_confirmation, self._attempt.stand_ins
        key = [
            *(hash_as_typed(self._case), self._case.user_id, self._attempt.repeat, self.turn),
            *(context.agent_name, call.name, stand_ins.hide_in_key(call.args)),
            list_earlier_calls(context, stand_ins),
            answer and to_plain([answer.confirmed, answer.payload]),
            *stand_ins.hide_in_key(nodes.list_answers(context)),
        ]
        self._made[mark := digest(key)] += 1
        return [*key, self._made[mark]]

    def _note(self, call: ToolCall, context: ToolContext | None) -> None:
        call.agent = context.agent_name if context else ""
        self.withheld.append((context.function_call_id if context else None, call))

    def _halt(self, stop: Stop) -> NoReturn:
        self.stop = self.stop or stop
        raise ToolNotRun(stop.error)
