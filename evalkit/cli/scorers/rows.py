"""A row of `mlflow.genai.evaluate` as a case and a transcript."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mlflow.entities import Span, SpanType, Trace, TraceState

from evalkit._util.errors import BadInput
from evalkit._util.values import to_plain
from evalkit.core.alignment import CallRule
from evalkit.core.case import Case, Turn
from evalkit.core.transcript import Exchange, ModelCall, ToolCall, Transcript
from evalkit.evalsets.mlflow_records import keep_others_as_facts
from evalkit.evalsets.table import read_table

_TOOL_NAME = "gen_ai.tool.name"
_MERGED = "(merged tools)"  # ADK's extra span around calls that were made together
_CAPTURE = "docs/judges.md says how to trace an ADK agent."


@dataclass(frozen=True)
class ScoredRow:
    case: Case
    transcript: Transcript
    has_steps: bool
    """False where no call was seen only because nothing was traced."""
    has_arguments: bool

    def lacks(self, rule: CallRule) -> str | None:
        """Why the tool calls cannot be compared by this rule, if they cannot."""
        if not self.has_steps:
            return (
                f"The row has no trace of the agent's steps, so its calls are unknown. {_CAPTURE}"
            )
        if not self.has_arguments and {rule.args, *rule.tool_args.values()} != {"ignore"}:
            return f"The trace lacks the arguments of the tool calls. {_CAPTURE}"
        return None


def read_row(
    inputs: Any, outputs: Any, expectations: Mapping[str, Any] | None, trace: Trace | None
) -> ScoredRow:
    """Raises `BadInput` for a row whose question or expectations cannot be read."""
    spans = sorted(trace.data.spans if trace else [], key=lambda span: span.start_time_ns)
    # ADK's own root span has neither the question nor the answer, which its model calls hold.
    talk = [span for span in spans if _is_model_call(span) and not _is_nested(span, spans)]
    inputs = inputs or (talk[0].inputs if talk else None)
    if outputs is None and talk and trace and trace.data.response is None:
        outputs = talk[-1].outputs
    earlier, asked = _split_inputs(to_plain(inputs))
    case = _read_case(asked, expectations or {})
    tools = [span for span in spans if _is_tool_call(span)]
    answered = Exchange(
        user=case.turns[0].user,
        response=_read_answer(to_plain(outputs)),
        tool_calls=[_read_call(span, spans) for span in tools],
        model_calls=_read_usage(trace) if trace else [],
    )
    case.turns[:0] = [Turn(user=exchange.user) for exchange in earlier]
    transcript = Transcript(turns=[*earlier, answered], error=_find_error(outputs, trace, spans))
    # MLflow gives a plain row one span, and its tracing of a model's client sees no tool run.
    is_agent = len(spans) > 1 and any(span.span_type == SpanType.AGENT for span in spans)
    has_steps = is_agent or bool(tools)
    if trace and has_steps:
        transcript.latency = (trace.info.execution_duration or 0) / 1000
    return ScoredRow(case, transcript, has_steps, all(map(_has_arguments, tools)))


def _split_inputs(inputs: Any) -> tuple[list[Exchange], dict[str, Any]]:
    """The turns before the last message, and the inputs with that message as text."""
    match inputs:
        case None:
            raise BadInput(f"The row has no inputs, and its trace no messages. {_CAPTURE}")
        case {"case": _, "message 2": _}:
            raise BadInput(
                "The trace of an evalkit case of several turns does not hold the whole "
                "conversation. Judge its run with task=rejudge."
            )
        case {"case": _, "message 1": message}:
            return [], {"question": message}
        case {"messages": list(messages)} | {"contents": list(messages)} | [*messages]:
            *earlier, last = _read_conversation(messages)
            return earlier, {"question": last.user}
        case {"input": list(messages)}:
            return _split_inputs(messages)
        case dict():
            return [], inputs
    return [], {"question": inputs}


def _read_conversation(messages: list[Any]) -> list[Exchange]:
    turns: list[Exchange] = []
    for message in messages:
        role = message.get("role") if isinstance(message, dict) else None
        if (text := _read_text(message)) and role == "user":
            turns.append(Exchange(user=text))
        elif text and turns and role in ("assistant", "model"):
            earlier, turns[-1].response = turns[-1].said, text
            turns[-1].keep_said([*earlier, text])
    if not turns:
        raise BadInput("The row's messages hold no text with the role 'user'.")
    return turns


def _read_case(inputs: dict[str, Any], expectations: Mapping[str, Any]) -> Case:
    # That one is for MLflow's scorers of retrieval, which may stand beside ours.
    ours = {k: v for k, v in expectations.items() if k != "expected_retrieved_context"}
    # The row has been answered, so a `goal` among its inputs is not for a simulated user.
    inputs = {f"fact:{k}" if k == "goal" else k: each for k, each in inputs.items()}
    record = {"inputs": inputs, "expectations": keep_others_as_facts(to_plain(ours))}
    [case] = read_table([("a row", record)], "MLflow's data").cases
    return case


def _read_answer(outputs: Any) -> str:
    """An answer in no known shape is judged as its JSON."""
    match outputs:
        case None:
            return ""
        case (
            {"choices": [{"message": said}, *_]} | {"messages": [*_, said]} | {"output": [*_, said]}
        ):
            return _read_text(said)
        case {"candidates": [first, *_]}:
            return _read_text(first)
        case {"response": said} | {"answer": said} | {"output": said} if len(outputs) == 1:
            return _read_answer(said)
        case {"response": str(text)} | {"answer": str(text)} | str(text):
            return text
        case {"role": _} | {"content": {"parts": _}} | [{"role": _}]:
            return _read_text(outputs)
    return json.dumps(outputs, ensure_ascii=False)


def _read_text(message: Any) -> str:
    """Of a message as OpenAI, google-genai or OpenTelemetry writes it."""
    match message:
        case {"thought": True} | {"type": "reasoning"}:
            return ""
        case {"parts": inner} | {"content": inner} | {"text": inner}:
            return _read_text(inner)
        case list():
            return "".join(map(_read_text, message))
    return message if isinstance(message, str) else ""


def _find_error(outputs: Any, trace: Trace | None, spans: list[Span]) -> str | None:
    """Nothing says whether the agent or its provider broke, so neither is a failure."""
    if trace and trace.info.state == TraceState.ERROR:
        causes = (span.status.description for span in spans)
        return f"The trace ended in an error: {next(filter(None, causes), 'no cause is given')}"
    return "The row has no outputs." if outputs is None else None


def _is_model_call(span: Span) -> bool:
    return span.span_type in (SpanType.LLM, SpanType.CHAT_MODEL) and bool(span.inputs)


def _is_tool_call(span: Span) -> bool:
    return span.span_type == SpanType.TOOL and span.get_attribute(_TOOL_NAME) != _MERGED


def _is_nested(span: Span, spans: list[Span]) -> bool:
    """Whether it ran inside a tool, as the agent of an `AgentTool` does."""
    parent = next((each for each in spans if each.span_id == span.parent_id), None)
    inside = parent is not None and (_is_tool_call(parent) or _is_nested(parent, spans))
    return inside or bool(span.get_attribute("nested"))


def _has_arguments(span: Span) -> bool:
    """With its capture of content off, ADK leaves both sides out or writes `{}` for both."""
    return not span.get_attribute(_TOOL_NAME) or bool(span.inputs or span.outputs)


def _read_call(span: Span, spans: list[Span]) -> ToolCall:
    return ToolCall(
        name=span.get_attribute(_TOOL_NAME) or span.name,
        args=span.inputs if isinstance(span.inputs, dict) else {},
        result=span.outputs,
        nested=_is_nested(span, spans),
    )


def _read_usage(trace: Trace) -> list[ModelCall]:
    """As one call, from MLflow's totals, since a call may have several spans."""
    if not (used := trace.info.token_usage):
        return []
    tokens = {name: used.get(name) or 0 for name in ("input_tokens", "output_tokens")}
    return [ModelCall(model="", cost=(trace.info.cost or {}).get("total_cost"), **tokens)]
