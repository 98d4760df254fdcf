"""Cases and transcripts as ADK's `Invocation`s, and back.

Importing this module imports ADK's evaluation package, so import it where it is needed.
"""

from collections.abc import Sequence
from typing import Any

from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.eval_case import (
    IntermediateData,
    Invocation,
    InvocationEvents,
    get_all_tool_calls,
    get_all_tool_responses,
)
from google.adk.evaluation.eval_rubrics import Rubric
from google.genai import types

from evalkit.adk.events import app_details_of, events_of
from evalkit.adk.models.calls import spoken
from evalkit.core.case import Case, Turn
from evalkit.core.transcript import Exchange, ModelCall, ToolCall, Transcript


def expected_invocations(case: Case) -> list[Invocation] | None:
    """What the case expects, turn by turn. A scenario expects nothing, which ADK calls `None`."""
    return [_expected(turn, _turn_rubrics(case, n)) for n, turn in enumerate(case.turns)] or None


def actual_invocations(case: Case, transcript: Transcript) -> list[Invocation]:
    """What the agent did, as `adk eval` would hand it to a metric, with the case's rubrics.

    Calls inside an `AgentTool` are left out, since ADK does not see them.
    """
    shared = [Rubric.model_validate(rubric) for rubric in case.facts.get("rubrics") or []]
    invocations = []
    for n, exchange in enumerate(transcript.turns):
        turn = case.turns[n] if n < len(case.turns) else Turn(user=exchange.user)
        steps: list[ModelCall | ToolCall] = [*exchange.model_calls, *exchange.tool_calls]
        started = min((step.started for step in steps), default=transcript.started)
        invocations.append(
            Invocation(
                invocation_id=f"turn-{n + 1}",
                user_content=_user_content(turn),
                final_response=_said(exchange.response),
                intermediate_data=InvocationEvents(invocation_events=events_of(exchange)),
                creation_timestamp=started,
                duration=max(step.ended for step in steps) - started if steps else None,
                rubrics=shared + _turn_rubrics(case, n) or None,
                app_details=app_details_of(exchange, transcript),
            )
        )
    return invocations


def scenario_of(case: Case) -> ConversationScenario | None:
    return ConversationScenario.model_validate(case.scenario) if case.scenario else None


def transcript_of(invocations: Sequence[Invocation]) -> Transcript:
    """What ADK recorded, for our judges. An invocation holds no session state, so this has none."""
    return Transcript(
        turns=list(map(_exchange, invocations)),
        started=invocations[0].creation_timestamp if invocations else 0,
        latency=sum(invocation.duration or 0 for invocation in invocations),
    )


def _exchange(invocation: Invocation) -> Exchange:
    exchange = Exchange(
        user=spoken(invocation.user_content),
        response=spoken(invocation.final_response),
        tool_calls=_tool_calls(invocation),
    )
    match invocation.intermediate_data:
        case InvocationEvents(invocation_events=events):
            earlier = [event.content for event in events if event.author != "user"]
        case IntermediateData(intermediate_responses=responses):
            earlier = [types.Content(parts=parts) for _, parts in responses]
        case _:
            earlier = []
    exchange.keep_said([*map(spoken, earlier), exchange.response])
    return exchange


def _expected(turn: Turn, rubrics: list[Rubric]) -> Invocation:
    calls = [types.FunctionCall(name=call.name, args=call.args) for call in turn.calls or []]
    return Invocation(
        user_content=_user_content(turn),
        final_response=_said(turn.reference),
        intermediate_data=None if turn.calls is None else IntermediateData(tool_uses=calls),
        rubrics=rubrics or None,
    )


def _turn_rubrics(case: Case, index: int) -> list[Rubric]:
    by_turn = case.facts.get("turn_rubrics") or []
    return list(map(Rubric.model_validate, by_turn[index])) if index < len(by_turn) else []


def _user_content(turn: Turn) -> types.Content:
    parts = turn.parts or [{"text": turn.user}]
    return types.Content(role="user", parts=[types.Part.model_validate(part) for part in parts])


def _said(text: str | None) -> types.Content | None:
    return types.Content(role="model", parts=[types.Part(text=text)]) if text else None


def _tool_calls(invocation: Invocation) -> list[ToolCall]:
    steps = invocation.intermediate_data
    events = steps.invocation_events if isinstance(steps, InvocationEvents) else []
    authors = {
        id(part.function_call): event.author
        for event in events
        for part in (event.content.parts or [] if event.content else [])
    }
    responses = get_all_tool_responses(steps)

    def result_of(call: types.FunctionCall) -> Any:
        # Files often leave ids out, and then calls of one tool are answered in order.
        for n, response in enumerate(responses):
            if response.name == call.name and (response.id == call.id or not response.id):
                return responses.pop(n).response
        return None

    return [
        ToolCall(
            name=call.name or "",
            args=call.args or {},
            result=result_of(call),
            agent=authors.get(id(call), ""),
        )
        for call in get_all_tool_calls(steps)
    ]
