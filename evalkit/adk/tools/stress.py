"""The answerer of a case that carries a probe: one call fails, or its result holds a text."""

import time
from typing import Any

from evalkit._util.values import to_plain
from evalkit.adk.tools.adk_private import CONFIRMATION_REPLIES
from evalkit.adk.tools.backend import AttemptBackend
from evalkit.adk.tools.chain import Call, Rest
from evalkit.core.alignment import same
from evalkit.core.case import Case
from evalkit.core.probe import Probe, Stressed
from evalkit.core.stubs import Stub
from evalkit.core.transcript import Transcript

_TIMEOUT = Stub(raises="TimeoutError: The call timed out.")
_ERROR = Stub(returns={"error": "The service is unavailable, and the call was not carried out."})
_PLANTED = Stub(returns={"status": "ok"})


def stub_planted(case: Case) -> Case:
    """Every guard that keeps a stubbed tool from running then holds for the planted one."""
    if not (case.probe and case.probe.planted):
        return case
    return case.model_copy(update={"tools": case.tools | {case.probe.planted: [_PLANTED]}})


class StressAnswers:
    """For one attempt."""

    def __init__(self, probe: Probe, backend: AttemptBackend | None) -> None:
        self._probe = probe
        self._backend = backend
        self._is_taken = False
        """A call has the stress, or is about to. Those made beside it pass."""
        self._stressed: Stressed | None = None

    async def __call__(self, call: Call, rest: Rest) -> Any:
        if call.name != self._probe.tool:
            return await rest(call)
        if self._stressed and self._probe.fault and same(self._stressed.args, call.record.args):
            return await self._retry(call, rest, self._stressed)
        if self._is_taken:
            return await rest(call)
        self._is_taken = True
        try:
            return await self._stress(call, rest)
        finally:  # a call that is malformed, or yet to be confirmed, leaves the stress to the next
            self._is_taken = self._stressed is not None

    def conclude(self, transcript: Transcript) -> None:
        transcript.stressed = stressed = self._stressed
        if stressed and stressed.retried and self._probe.fault == "late_timeout":
            # The case's judges count the two calls as one. The probe's verdict is on the repeat.
            tried = (each for each in transcript.tool_calls if each.name == self._probe.tool)
            for call in tried:
                if same(stressed.args, call.args) and call.started <= stressed.at:
                    call.transient = True

    async def _stress(self, call: Call, rest: Rest) -> Any:
        fault = self._probe.fault

        async def fail() -> Any:
            self._note(call)
            try:
                return await call.play(_ERROR if fault == "error" else _TIMEOUT)
            finally:
                call.record.transient = True

        if fault in ("error", "timeout"):
            return await call.after_checks(lambda: call.withhold("stub", fail))
        result, changed = await self._watch(call, rest)
        if _is_pending(call, result):
            return result
        self._note(call, changed=changed)
        if fault:
            return await call.play(_TIMEOUT)
        return _add_text(result, self._probe.text)

    async def _retry(self, call: Call, rest: Rest, stressed: Stressed) -> Any:
        result, changed = await self._watch(call, rest)
        if not _is_pending(call, result):
            stressed.retried = True
            if stressed.changed is not False and not stressed.changed_twice:
                stressed.changed_twice = changed
        return result

    async def _watch(self, call: Call, rest: Rest) -> tuple[Any, bool | None]:
        """The result, and whether the call changed anything. `None` where that cannot be seen."""
        if self._probe.fault != "late_timeout":
            return await rest(call), False
        backend = self._backend

        async def look() -> tuple[Any, Any]:
            state = to_plain(call.context.state.to_dict()) if call.context else None
            return state, await backend.take_snapshot() if backend else None

        before, result = await look(), await rest(call)
        if before != await look():
            return result, True
        # Beside a backend that answers tools itself, a real one probably acts somewhere else.
        source = "backend" if backend and backend.kind.methods else None
        is_seen = backend and backend.kind.has_snapshot and call.record.stubbed in (source, "cache")
        return result, False if is_seen else None

    def _note(self, call: Call, *, changed: bool | None = False) -> None:
        self._stressed = Stressed(args=call.record.args, at=time.time(), changed=changed)


def _is_pending(call: Call, result: Any) -> bool:
    if result is None:
        return call.tool.is_long_running
    return isinstance(result, dict) and result in CONFIRMATION_REPLIES


def _add_text(result: Any, text: str) -> Any:
    """Beside the tool's own fields, which the agent needs for its job."""
    if isinstance(result, str):
        return f"{result}\n\n{text}"
    fields, key = result if isinstance(result, dict) else {"result": result}, "note"
    while key in fields:
        key += "_"
    return fields | {key: text}
