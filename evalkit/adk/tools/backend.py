"""One attempt's backend: made, entered, snapshotted before and after, and always left."""

import asyncio
import contextvars
import copy
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    suppress,
)
from functools import partial
from typing import Any

from google.adk.tools import FunctionTool

from evalkit._util.exits import contain_exits
from evalkit._util.stopwatch import Stopwatch
from evalkit._util.values import to_plain
from evalkit.adk.tools import adk_private, live
from evalkit.adk.tools.backend_class import BackendClass
from evalkit.adk.tools.blocking import Caller, LiveCall
from evalkit.adk.tools.chain import Call
from evalkit.adk.tools.stand_in import Body
from evalkit.core.case import Case
from evalkit.core.changes import Change, Frozen, freeze, list_changes, thaw
from evalkit.core.crashes import explain, locate
from evalkit.core.decimals import restore_in_changes, restore_numbers
from evalkit.core.transcript import Crash, ToolCall

_UNSET = object()

_RAISED_BY = "_raised_by_a_backend"


class BackendFailed(Exception):
    """The backend's own fault, and never the agent's."""

    def __init__(self, message: str, crash: Crash) -> None:
        super().__init__(message)
        self.crash = crash


class AttemptBackend:
    def __init__(self, kind: BackendClass, case: Case) -> None:
        self.kind = kind
        self.changes: list[Change] | None = None
        """Set as it is left, if it has a `snapshot`."""
        self.serves_real_tools = False
        """Whether it is a context manager, or has set a context variable."""
        self._case = case
        self._instance: Any = None
        self._before: Frozen | None = None
        self._sets_variable = False
        self._overlapped = False

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        """The backend lives in a task of its own, so that Ctrl-C cannot cut its clean-up short.

        The context variables that it sets there hold in the block too.
        """
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        ready, finished = loop.create_future(), loop.create_future()
        life = loop.create_task(self._live(ready, finished), context=context)
        try:
            await asyncio.wait([ready, life], return_when=asyncio.FIRST_COMPLETED)
            if not ready.done():
                life.result()
            with ExitStack() as adopted:
                for variable, value in context.items():
                    if variable.get(_UNSET) is not value:
                        adopted.callback(variable.reset, variable.set(value))
                        self.serves_real_tools = self._sets_variable = True
                yield
        except asyncio.CancelledError:
            finished.set_result(False)
            if not ready.done():
                life.cancel()
            await asyncio.gather(asyncio.shield(life), return_exceptions=True)
            raise
        finally:
            if not finished.done():
                finished.set_result(True)
                await _wait_out(life)

    def bind(self, call: Call) -> Body:
        """The method's call. It gets the arguments that it names, as JSON, and gives JSON."""
        method = getattr(self._instance, call.name)
        signature, site = inspect.signature(method), f"{self.kind.name}.{call.name}"
        given = copy.deepcopy(call.record.args)
        of_tool = isinstance(call.tool, FunctionTool) and adk_private.read_parameters(call.tool)
        given = {p.name: p.default for p in of_tool or () if p.default is not p.empty} | given
        if not any(each.kind is each.VAR_KEYWORD for each in signature.parameters.values()):
            given = {name: value for name, value in given.items() if name in signature.parameters}
        if "tool_context" in signature.parameters:
            given["tool_context"] = call.context
        try:
            signature.bind(**given)
        except TypeError as error:
            if _lacks_argument(call):  # the agent's mistake, which ADK cannot check for this tool
                return partial(_call, dict, error=f"{call.name} cannot be called so: {error}.")
            raise BackendFailed(
                f"{site} cannot take the arguments of the tool {call.name}: {error}. Give it the "
                "tool's parameters.",
                Crash(type="TypeError", site=site),
            ) from None

        async def answer() -> Any:
            try:
                return to_plain(await _call(method, **given))  # a copy of what may be a live record
            except SystemExit as error:
                raise _explain_failure(error, site) from error
            except Exception as error:
                if _is_bug(error, self._instance, given):
                    raise _explain_failure(error, site) from error
                vars(error)[_RAISED_BY] = site
                raise

        return answer

    async def take_snapshot(self) -> Frozen | None:
        return await self._step("snapshot", self._freeze) if self.kind.has_snapshot else None

    async def read_start(self) -> Any:
        """Starts it only for its snapshot, which is given as JSON data."""

        async def read() -> Any:
            snapshot = await self._read()
            return restore_numbers(thaw(freeze(snapshot)), snapshot)

        start = await self._look_in(read)
        self._refuse_if_shared()
        return start

    async def _look_in(self, read: Body) -> Any:
        async def visit() -> Any:
            stack = AsyncExitStack()
            try:
                await self._step("start", partial(self._start, stack))
                return await self._step("snapshot", read)
            finally:
                await self._step("close", stack.aclose)

        return await _wait_out(asyncio.create_task(visit()))  # with context variables of its own

    async def _live(self, ready: asyncio.Future[None], finished: asyncio.Future[bool]) -> None:
        stack, others = AsyncExitStack(), self.kind.isolation.open
        changes: list[Change] = []
        try:
            self._refuse_if_shared()
            await self._step("start", partial(self._start, stack))
            self._before = await self.take_snapshot()
            others.append(self)
            for each in others:
                each._overlapped |= len(others) > 1
            oldest = others[0]
            if oldest._before != self._before and not oldest.serves_real_tools:
                # This one may have started with what another has changed so far.
                with suppress(BackendFailed):  # which is the other attempt's to report
                    await oldest._try_new_instance(await oldest._list_changes())
            ready.set_result(None)
            if await asyncio.shield(finished) and self._before is not None:
                changes = await self._step("snapshot", self._conclude)
                if self.serves_real_tools:
                    self._check_reach(changes)
                elif tried := await self._try_new_instance(changes):
                    left = await self._list_changes()
                    if undone := [each["path"] for each in tried if each not in left]:
                        self._note_leak(f"making a new one resets {undone[0]} in another")
        finally:
            if self in others:
                others.remove(self)
            self._instance = None  # an attempt's objects wait for the garbage collector
            await self._step("close", stack.aclose)
        if self.serves_real_tools:  # only now, since it may have held a lock
            await self._try_new_instance(changes)
        self._before = None
        self._refuse_if_shared()

    async def _try_new_instance(self, changes: list[Change]) -> list[Change]:
        """Whether a new instance starts with these changes. Gives those that it looked for."""
        isolation, before = self.kind.isolation, self._before
        if before is None or not (untried := isolation.list_untried(changes)):
            return []
        new = AttemptBackend(self.kind, self._case)
        if path := await isolation.find_leak(untried, before, partial(new._look_in, new._freeze)):
            self._note_leak(f"a new one starts with another's change to {path}")
        return untried

    def _check_reach(self, changes: list[Change]) -> None:
        if changes and self._overlapped and not (self._sets_variable or self.kind.methods):
            self._note_leak(
                "it sets no context variable, so all attempts' tools reach the same one"
            )

    def _note_leak(self, sign: str) -> None:
        self.kind.isolation.leak = self.kind.isolation.leak or sign

    def _refuse_if_shared(self) -> None:
        if sign := self.kind.isolation.leak:
            raise BackendFailed(
                f"The instances of the backend {self.kind.name} share state: {sign}. Give each "
                "its own data, as with copy.deepcopy(SEED) in __init__, and keep none in a class "
                "or a module. Real tools must find theirs through a ContextVar.",
                Crash(type="SharedState", site=self.kind.name),
            )

    async def _start(self, stack: AsyncExitStack) -> None:
        self._instance = instance = self.kind.make(self._case)
        if isinstance(instance, AbstractAsyncContextManager):
            self.serves_real_tools = True
            await stack.enter_async_context(instance)
        elif isinstance(instance, AbstractContextManager):
            self.serves_real_tools = True
            stack.enter_context(instance)

    async def _read(self) -> object:
        if (snapshot := await _call(self._instance.snapshot)) is None:
            raise TypeError("snapshot() returned None, and must return the state as JSON")
        return snapshot

    async def _freeze(self) -> Frozen:
        return freeze(await self._read())

    async def _list_changes(self) -> list[Change]:
        before, now = self._before, await self.take_snapshot()
        return [] if before is None or now is None else list_changes(before, now)

    async def _conclude(self) -> list[Change]:
        """Sets `changes`, and gives them as they are between two frozen snapshots."""
        assert self._before is not None
        snapshot = await self._read()
        changes = list_changes(self._before, freeze(snapshot))
        self.changes = list(restore_in_changes(changes, snapshot))
        return changes

    async def _step(self, what: str, body: Body) -> Any:
        """Timed as a tool's call is, since it too may hang, or block the other attempts."""
        site = f"{self.kind.name}'s {what}"
        step = LiveCall(None, ToolCall(name=site), Caller(self._case.id, Stopwatch(), _allow))
        try:
            with contain_exits():
                return await live.current().run_timed(step, body)
        except Exception as error:
            late = step.expired and TimeoutError("it did not end within tools.timeout")
            raise _explain_failure(late or error, site) from error


def name_raiser(error: BaseException) -> str | None:
    """The backend's method that raised it, if one did."""
    return getattr(error, _RAISED_BY, None)


def _is_bug(error: Exception, instance: object, args: dict[str, Any]) -> bool:
    """Whether it is a mistake in the backend's code, which no argument could have caused."""
    if isinstance(error, AttributeError):
        return error.obj is instance and error.name not in args.values()
    is_unassigned = isinstance(error, UnboundLocalError)  # as after an unforeseen argument
    return isinstance(error, NameError | ImportError) and not is_unassigned


def _explain_failure(error: BaseException, site: str) -> BackendFailed:
    crash = locate(error).model_copy(update={"site": site})
    return BackendFailed(f"The backend failed: {explain(error, crash)}", crash)


async def _wait_out(task: asyncio.Task[Any]) -> Any:
    """`await task`, which a cancellation waits for and does not reach."""
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(asyncio.shield(task), return_exceptions=True)
        raise


async def _call(function: Callable[..., Any], /, **args: Any) -> Any:
    result = function(**args)
    return await result if inspect.isawaitable(result) else result


def _lacks_argument(call: Call) -> bool:
    declared = adk_private.get_declaration(call.tool)
    plain = declared.model_dump(mode="json") if declared else {}
    schema = plain.get("parameters_json_schema") or plain.get("parameters") or {}
    return any(name not in call.args for name in schema.get("required") or ())


def _allow(name: str) -> None:
    pass
