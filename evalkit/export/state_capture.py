"""A plugin that keeps what ADK does not tell a metric: the final state, and any fault."""

from pathlib import Path
from typing import Any

from google.adk.agents import InvocationContext
from google.adk.events import Event
from google.adk.plugins import BasePlugin

from evalkit._util.values import to_plain
from evalkit.adk.models.calls import spoken

REMEMBERED = 100_000
"""Invocations. `adk web` runs for days, and no metric ever comes to ask about most of them."""


class StateCapture(BasePlugin):
    """Remembers how each invocation ended."""

    def __init__(self, folder: Path) -> None:
        super().__init__("evalkit_state_capture")
        self.folder = folder
        self.states: dict[str, dict[str, Any]] = {}
        self.faults: dict[str, str] = {}

    async def on_event_callback(
        self, *, invocation_context: InvocationContext, event: Event
    ) -> None:
        if event.error_code and not spoken(event.content):
            code = getattr(event.error_code, "value", event.error_code)
            self.faults[invocation_context.invocation_id] = f"The model gave no answer ({code})."

    async def after_run_callback(self, *, invocation_context: InvocationContext) -> None:
        state = invocation_context.session.state
        lasting = {key: value for key, value in state.items() if not key.startswith("temp:")}
        self.states[invocation_context.invocation_id] = to_plain(lasting)
        if len(self.states) > REMEMBERED:
            oldest = next(iter(self.states))
            del self.states[oldest]
            self.faults.pop(oldest, None)
