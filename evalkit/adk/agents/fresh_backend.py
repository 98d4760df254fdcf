"""Makes a case's expected calls on a fresh backend, by the rules of an attempt, with no model."""

import asyncio
import copy
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from google.adk.agents import LlmAgent, RunConfig
from google.adk.agents.invocation_context import InvocationContext
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.sessions import InMemorySessionService
from google.adk.tools import BaseTool, ToolContext
from google.adk.tools.tool_confirmation import ToolConfirmation

from evalkit._util.digest import digest
from evalkit._util.values import to_plain
from evalkit.adk.agents.inventory import Inventory, list_tools
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.adk.tools import live
from evalkit.adk.tools.backend import AttemptBackend, BackendFailed
from evalkit.adk.tools.backend_class import BackendClass
from evalkit.adk.tools.calls import ToolCalls
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.adk.tools.stand_in import stand_in
from evalkit.config.tools import matches
from evalkit.core.alignment import signature
from evalkit.core.case import Case, ExpectedCall
from evalkit.core.crashes import explain
from evalkit.core.stubs import Stubs
from evalkit.core.transcript import Crash, ToolCall
from evalkit.parts.backend import Effects

_WELL_FORMED = object()

_SENDS = re.compile(r"(send|notify|email|post|publish|escalate)(?![a-z])")
"""Only its name tells a real tool that acts elsewhere from one that looks something up."""

_MOST_STARTS = 8
"""Snapshots that are kept. Each may be megabytes, and a case's repeats end close together."""


class FreshBackend:
    """A world's `backend`."""

    def __init__(self, load: Callable[[], tuple[ToolPolicy, App | None]]) -> None:
        """`load` is called on first use, so that other judges need neither agent nor backend."""
        self._load = cache(load)
        self.check: Callable[[BackendClass], None] = lambda kind: None
        """Called on each use, once the class is loaded. It may refuse it."""
        self._done: dict[str, Effects] = {}
        self._starts: dict[str, str] = {}
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def _policy(self) -> ToolPolicy:
        policy = self._load()[0]
        if policy.backend:
            self.check(policy.backend)
        return policy

    @cached_property
    def _inventory(self) -> Inventory:
        app = self._load()[1]
        return list_tools(app) if app else Inventory()

    @property
    def has_snapshot(self) -> bool:
        return bool(self._policy.backend and self._policy.backend.has_snapshot)

    def answers(self, case: Case, tool: str) -> bool:
        policy, kind = self._policy, self._policy.backend
        stubs = [*case.tools.get(tool, ()), *policy.stubs.get(tool, ())]
        if kind is None or any(each.times is None for each in stubs):
            return False
        return tool in kind.methods or self._serves(tool)

    def confines(self, case: Case, tool: str) -> bool:
        """Whether a call is known to act only on the backend, and so may be tried out freely."""
        kind = self._policy.backend
        is_known = kind and (tool in kind.methods or kind.real_tools is not None)
        return bool(is_known) and self.answers(case, tool)

    def list_real(self, cases: Iterable[Case]) -> list[str]:
        """The real tools that their expected calls would run, on a guess that these reach it."""
        expected = ((case, call.name) for case in cases for call in case.expected_calls or ())
        guessed = {
            n for case, n in expected if self.answers(case, n) and not self.confines(case, n)
        }
        return sorted(name for name in guessed if self.has_snapshot and not _SENDS.match(name))

    def _serves(self, tool: str) -> bool:
        """Whether the real tool may run, and is taken to work on the backend."""
        kind = self._policy.backend
        if not (kind and self._policy.lists_as_live(tool)) or self._is_steering(tool):
            return False
        if kind.real_tools is not None:
            return matches(tool, kind.real_tools)
        # Beside a backend that answers tools itself, a real one probably acts somewhere else.
        return kind.is_context_manager and kind.methods.isdisjoint(self._inventory.ordinary)

    async def read_start(self, case: Case) -> Any:
        key = digest(case.model_dump(mode="json"))
        async with self._locks[key]:
            if key not in self._starts:
                self._starts[key] = json.dumps(await self._take_first_snapshot(case))
                if len(self._starts) > _MOST_STARTS:
                    del self._starts[next(iter(self._starts))]
            return json.loads(self._starts[key])

    async def _take_first_snapshot(self, case: Case) -> Any:
        assert self._policy.backend
        with self._open_live_tools(), AttemptContext(fresh=True):
            return await AttemptBackend(self._policy.backend, case).read_start()

    def _open_live_tools(self) -> AbstractContextManager[object]:
        in_a_run = live.current(None)
        return nullcontext() if in_a_run else live.open_live_tools(self._policy.options)

    async def try_calls(self, case: Case, calls: Sequence[ExpectedCall]) -> Effects:
        key = digest([each.model_dump(mode="json") for each in (case, *calls)])
        async with self._locks[key]:
            if key not in self._done:
                with self._open_live_tools():
                    self._done[key] = await self._try(case, calls)
        return self._done[key].model_copy(deep=True)

    async def _try(self, case: Case, expected: Sequence[ExpectedCall]) -> Effects:
        options = self._policy.options.model_copy(update={"recorded": False})
        stubs = _keep_lasting(self._policy.stubs)
        policy = replace(self._policy, options=options, stubs=stubs)
        effects = Effects()
        # Of a probe only the original's id stays, by which the backend knows the case.
        plain = {"id": case.original_id, "tools": _keep_lasting(case.tools), "probe": None}
        stubbed = case.model_copy(update=plain)
        invocation = await _begin_invocation(case, expected)
        approved = (case.confirm or options.confirm) != "reject"
        with AttemptContext() as attempt:  # look-ups are recorded, for a replay
            calls = ToolCalls(policy, stubbed, attempt)
            backend = calls.backend
            assert backend
            async with calls.answering():
                for n, each in enumerate(expected):
                    context = ToolContext(
                        invocation,
                        function_call_id=f"expected-{n}",
                        tool_confirmation=ToolConfirmation(confirmed=approved),
                    )
                    if problem := await self._make(each, context, backend, effects):
                        effects.problems.append(f"{signature(each)} {problem}")
                    if stop := calls.stop:
                        raise BackendFailed(stop.error, stop.crash or Crash(type="ToolNotRun"))
        effects.changes = backend.changes
        return effects

    async def _make(
        self, call: ExpectedCall, context: ToolContext, backend: AttemptBackend, effects: Effects
    ) -> str | None:
        """Gives the problem, if there is one."""
        name, policy = call.name, self._policy
        if is_real := name not in backend.kind.methods:
            may_reach = backend.serves_real_tools and policy.lists_as_live(name)
            if may_reach and name not in self._inventory.ordinary:
                self._inventory = await self._inventory.with_toolsets()
            if not self._serves(name):
                if may_reach and not self._is_steering(name):
                    effects.withheld.append(name)
                return "names no tool of the agent." if await self._is_unknown(name) else None
        listed = self._inventory.ordinary.get(name)
        if call.any_args:
            return (
                "names no tool of the agent." if is_real and await self._is_unknown(name) else None
            )
        if is_real and not listed:
            return "cannot be made, since the agent is not known to have that tool."
        tool = listed.tool if listed else BaseTool(name=name, description="")
        args = copy.deepcopy(call.args)
        try:
            if (refusal := await stand_in(tool, args, context, _accept)) is not _WELL_FORMED:
                rejected = await tool.check_require_confirmation(args, context)
                answer = context.tool_confirmation
                return None if rejected and answer and not answer.confirmed else f"got {refusal}."
            if is_real and backend.kind.real_tools is None and _SENDS.match(name):
                effects.outward.append(ToolCall(name=name, args=call.args))
                return None
            result = await tool.run_async(args=args, tool_context=context)
        except Exception as error:
            return f"raised {explain(error)}."
        effects.calls.append(ToolCall(name=name, args=call.args, result=to_plain(result)))
        return None

    async def _is_unknown(self, name: str) -> bool:
        """False where that cannot be told: without the agent, or a toolset's list."""
        if not self._load()[1] or self._is_steering(name):
            return False
        if name not in self._inventory.ordinary:
            self._inventory = await self._inventory.with_toolsets()
        listed = name in self._inventory.ordinary or self._is_steering(name)
        return not (listed or self._inventory.toolsets or self._inventory.runs_code)

    def _is_steering(self, name: str) -> bool:
        steering = (each.name for each in self._inventory.tools if each.kind != "ordinary")
        return name == "transfer_to_agent" or name in steering


async def _begin_invocation(case: Case, calls: Sequence[ExpectedCall]) -> InvocationContext:
    sessions, state = InMemorySessionService(), copy.deepcopy(case.state)
    return InvocationContext(
        invocation_id="expected",
        # The name is part of a cached result's key.
        agent=LlmAgent(name=f"expected_{digest([each.model_dump(mode='json') for each in calls])}"),
        session=await sessions.create_session(
            app_name="evalkit", user_id=case.user_id, state=state
        ),
        session_service=sessions,
        artifact_service=InMemoryArtifactService(),
        run_config=RunConfig(),
    )


async def _accept() -> Any:
    return _WELL_FORMED


def _keep_lasting(stubs: Stubs) -> Stubs:
    """A fault that passes does not alter where the agent should end up, and nor does a delay."""
    return {
        name: [each.model_copy(update={"delay": 0}) for each in listed if each.times is None]
        for name, listed in stubs.items()
    }
