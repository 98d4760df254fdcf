"""What ADK's metrics are told of one turn: its events, and the agents' instructions and tools.

Importing this module imports ADK's evaluation package, so import it where it is needed.
"""

from dataclasses import dataclass, field

from google.adk.evaluation.app_details import AgentDetails, AppDetails
from google.adk.evaluation.eval_case import InvocationEvent
from google.genai import types

from evalkit.core.transcript import Exchange, ModelCall, ToolCall, Transcript

_UNNAMED_AGENT = "agent"


def events_of(exchange: Exchange) -> list[InvocationEvent]:
    """As in ADK, an event for each reply, and one for the results of all its tool calls."""
    steps = _steps(exchange)
    answers = [s for s in steps if s.model_call and s.model_call.text == exchange.response]
    events = []
    for step in steps:
        # ADK holds the final answer apart.
        events.append(_reply_event(step, with_text=not answers or step is not answers[-1]))
        if step.tool_calls:
            parts = [_result_part(*each) for each in step.tool_calls.items()]
            content = types.Content(role="user", parts=parts)
            events.append(InvocationEvent(author=step.agent, content=content))
    return events


def app_details_of(exchange: Exchange, transcript: Transcript) -> AppDetails:
    """As in ADK, each agent's instruction and tools are those of its first request in the turn."""
    if not any(call.tools is not None for call in transcript.model_calls):
        return AppDetails(agent_details=_tools_used(transcript))
    details: dict[str, AgentDetails] = {}
    for call in _own_model_calls(exchange):
        if (agent := _author(call)) not in details:
            tools = [types.Tool.model_validate(tool) for tool in call.tools or []]
            details[agent] = AgentDetails(
                name=agent, instructions=call.instruction, tool_declarations=tools
            )
    # ADK's metrics fail on an author that is not listed, such as one that a callback spoke for.
    for agent in map(_author, _own_tool_calls(exchange)):
        if agent not in details:
            details[agent] = _tools_used(transcript)[agent]
    return AppDetails(agent_details=details)


@dataclass
class _Step:
    """One reply in a turn: the model call behind it, if known, and the tools that it called."""

    agent: str
    at: float
    model_call: ModelCall | None = None
    tool_calls: dict[str, ToolCall] = field(default_factory=dict)
    """By an id that is the same in every run, so that the grader's replies can be cached."""

    def asked_for(self, call: ToolCall) -> bool:
        # The calls of one reply are all made before any of them is answered.
        return (
            self.model_call is not None
            and self.model_call.tools is not None
            and all(call.started <= each.ended for each in self.tool_calls.values())
        )


def _steps(exchange: Exchange) -> list[_Step]:
    replies = [_Step(_author(call), call.ended, call) for call in _own_model_calls(exchange)]
    others, latest = [], 0.0
    for n, call in enumerate(_own_tool_calls(exchange), start=1):
        latest = max(latest, call.started)  # the transcript's order stands, whatever the clock says
        earlier = [each for each in replies if each.agent == _author(call) and each.at <= latest]
        if earlier and earlier[-1].asked_for(call):
            earlier[-1].tool_calls[f"call-{n}"] = call
        else:
            others.append(_Step(_author(call), latest, tool_calls={f"call-{n}": call}))
    return sorted([*replies, *others], key=lambda step: step.at)


def _own_tool_calls(exchange: Exchange) -> list[ToolCall]:
    return [call for call in exchange.tool_calls if not call.nested]


def _own_model_calls(exchange: Exchange) -> list[ModelCall]:
    """Without those that a tool made, as an `AgentTool` does."""
    tools = _own_tool_calls(exchange)

    def callers_during(call: ModelCall) -> set[str]:
        return {t.agent for t in tools if t.started < call.started and call.ended < t.ended}

    # An agent in a parallel branch also works while another's tool runs, but not only then.
    outer = {call.agent for call in exchange.model_calls if not callers_during(call)}
    outer |= {tool.agent for tool in tools}
    return [
        call
        for call in exchange.model_calls
        if call.agent in outer and call.agent not in callers_during(call)
    ]


def _author(call: ModelCall | ToolCall) -> str:
    return call.agent or _UNNAMED_AGENT


def _reply_event(step: _Step, *, with_text: bool) -> InvocationEvent:
    reply = step.model_call
    parts = [types.Part(text=reply.text)] if reply and reply.text and with_text else []
    parts += [
        types.Part(function_call=types.FunctionCall(id=call_id, name=call.name, args=call.args))
        for call_id, call in step.tool_calls.items()
    ]
    content = types.Content(role="model", parts=parts) if parts else None
    if reply is None:
        return InvocationEvent(author=step.agent, content=content)
    return InvocationEvent(
        author=step.agent,
        content=content,
        grounding_metadata=(
            types.GroundingMetadata.model_validate(reply.grounding) if reply.grounding else None
        ),
        model_version=reply.model,
        usage_metadata=types.GenerateContentResponseUsageMetadata(
            prompt_token_count=reply.input_tokens,
            candidates_token_count=reply.output_tokens,
            total_token_count=reply.input_tokens + reply.output_tokens,
        ),
    )


def _result_part(call_id: str, call: ToolCall) -> types.Part:
    result = call.result if isinstance(call.result, dict) else {"result": call.result}
    response = types.FunctionResponse(id=call_id, name=call.name, response=result)
    return types.Part(function_response=response)


def _tools_used(transcript: Transcript) -> dict[str, AgentDetails]:
    """All that is known without the requests. ADK would tell its grader that there are no tools."""
    tools: dict[str, set[str]] = {_author(call): set() for call in transcript.model_calls}
    for call in transcript.tool_calls:
        tools.setdefault(_author(call), set()).add(call.name)
    details = {}
    for agent, names in tools.items():
        declared = [types.FunctionDeclaration(name=name) for name in sorted(names)]
        declarations = [types.Tool(function_declarations=declared)] if declared else []
        details[agent] = AgentDetails(name=agent, tool_declarations=declarations)
    return details
