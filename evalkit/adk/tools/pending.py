"""Plays the agent's client: answers its requests for confirmation and its long-running calls."""

from collections.abc import Awaitable, Callable
from typing import Any

from google.adk.events import Event
from google.genai import types

from evalkit.adk.tools.adk_private import CONFIRMATION, INPUT_REQUEST, NODE_CONFIRMATION_ID
from evalkit.adk.tools.calls import ToolCalls
from evalkit.core.case import Case, Turn
from evalkit.core.stubs import Confirm

AskUser = Callable[[types.FunctionCall], Awaitable[bool | None]]


class NeverAsked(Exception):
    """A turn of the case answers a call that the agent did not make."""


class PendingCalls:
    """One attempt's calls that wait for an answer from outside the agent."""

    def __init__(
        self, case: Case, confirm: Confirm | None, calls: ToolCalls, earlier: list[Event]
    ) -> None:
        self._case = case
        self._confirm = confirm
        self._finish = calls.answer_waiting
        self._calls: list[types.FunctionCall] = []
        self._known: set[str | None] = set()
        self._answered: set[str | None] = set()
        self._blocking: dict[str | None, str] = {}
        """The calls of this turn at which an agent has stopped, with that agent's name."""
        self._recorded = [
            (number, call.response)
            for number, turn in enumerate(case.turns)
            for call in turn.recorded
            if call.name == CONFIRMATION and isinstance(call.response, dict)
        ]
        for event in earlier:  # the first turn may answer a call in the session's history
            self.record(event)

    def record(self, event: Event) -> None:
        if event.partial:
            return
        if event.content and event.content.role == "model":  # the agent went on without an answer
            for call in self._waiting():
                if self._blocking[call.id] == event.author and not _is_request(call):
                    del self._blocking[call.id]
        if event.author == "user":
            self._answered |= {answer.id for answer in event.get_function_responses()}
        for call in event.get_function_calls():
            self._known.add(call.id)
            if call.id in (event.long_running_tool_ids or ()):
                self._calls.append(call)
                self._answered.discard(call.id)  # a node in a loop asks under one id each time
                self._blocking[call.id] = event.author

    def begin(self, turn: Turn) -> list[types.Part]:
        """The turn's message. A recorded answer gets the id that its call has in this attempt."""
        self._blocking.clear()
        parts = [types.Part.model_validate(each) for each in turn.parts or [{"text": turn.user}]]
        for part in parts:
            if answer := part.function_response:
                self._bind(answer)
        return parts

    async def answer(self, turn: int, ask_user: AskUser) -> list[types.Part]:
        """What lets the agent go on with this turn. Nothing where the next turn is that answer."""
        following = self._case.turns[turn + 1 : turn + 2]
        if any("function_response" in part for each in following for part in each.parts or ()):
            self._blocking.clear()
        parts = []
        for call in self._waiting():
            if not _is_confirmation(call):
                response = await self._finish(call)
            elif (response := self._decide(turn)) is None:
                allowed = await ask_user(call)
                response = None if allowed is None else {"confirmed": allowed}
            if response is not None:
                del self._blocking[call.id]
                self._answered.add(call.id)
                answer = types.FunctionResponse(id=call.id, name=call.name, response=response)
                parts.append(types.Part(function_response=answer))
        return parts

    def _waiting(self) -> list[types.FunctionCall]:
        return list({call.id: call for call in self._calls if call.id in self._blocking}.values())

    def _decide(self, turn: int) -> dict[str, Any] | None:
        recorded = next((each for each in self._recorded if each[0] == turn), None)
        if recorded and not self._case.confirm:
            self._recorded.remove(recorded)
            return dict(recorded[1])
        choice = self._case.confirm or self._confirm
        return {"confirmed": choice == "approve"} if choice else None

    def _bind(self, answer: types.FunctionResponse) -> None:
        if answer.id and answer.id in self._known:
            self._answered.add(answer.id)
            return
        if answer.name == CONFIRMATION:
            alike = [call for call in self._calls if _is_confirmation(call)]
        else:
            alike = [call for call in self._calls if call.name == answer.name]
        # A long-running call may be answered again, as its work goes on.
        again = [] if answer.name == CONFIRMATION else alike[-1:]
        if found := [call for call in alike if call.id not in self._answered] or again:
            answer.id, answer.name = found[0].id, found[0].name
            self._answered.add(answer.id)
        elif answer.name == CONFIRMATION:
            raise NeverAsked(
                "The case answers a request for confirmation, but the agent made none."
            )
        elif answer.id:
            raise NeverAsked(f"The case answers a call of {answer.name}, but the agent made none.")


def _is_confirmation(call: types.FunctionCall) -> bool:
    return call.name == CONFIRMATION or (call.id or "").startswith(NODE_CONFIRMATION_ID)


def _is_request(call: types.FunctionCall) -> bool:
    return call.name in (CONFIRMATION, INPUT_REQUEST)
