"""An attempt as an MLflow trace: model and tool spans, the expectations, and the verdicts."""

import hashlib
import json
from typing import Any

from mlflow.entities import (
    AssessmentError,
    AssessmentSource,
    Expectation,
    Feedback,
    Span,
    Trace,
    TraceData,
    TraceInfo,
    TraceLocation,
    TraceState,
)

from evalkit.core.case import Case
from evalkit.core.verdict import Attempt, Verdict
from evalkit.mlflow import expectations
from evalkit.mlflow.messages import declare_tools, rebuild_chats
from evalkit.reports.changes import describe_change, find_expected_changes, pair_changes

_SOURCE = AssessmentSource("CODE", "evalkit")


def trace_id(run_id: str, attempt: Attempt) -> str:
    """The same for the same result, and new for the retry of one that erred."""
    statuses = [verdict.status for verdict in attempt.every_verdict.values()]
    identity = json.dumps(
        [run_id, attempt.case.id, attempt.repeat, attempt.transcript.started, statuses]
    )
    return f"tr-{hashlib.sha256(identity.encode()).hexdigest()[:32]}"


def trace_of(attempt: Attempt, experiment_id: str, run_id: str, *, simulated: bool) -> Trace:
    case, transcript = attempt.case, attempt.transcript
    own_id = trace_id(run_id, attempt)
    # The UI pairs two runs' rows on these inputs, so they hold the case alone, its id first.
    inputs = {"case": case.id, "repeat": attempt.repeat, **_messages(case)}
    outputs = {"response": transcript.response}
    spans = _Spans(own_id, transcript.error)
    title = f"{case.id} #{attempt.repeat + 1}" if attempt.repeat else case.id
    end = transcript.started + transcript.latency
    spans.add(case.id, "AGENT", (transcript.started, end), inputs, outputs | _changes(attempt))
    _add_model_calls(spans, attempt)
    for tool in transcript.tool_calls:
        extra = {"agent": tool.agent} | tool.model_dump(
            include={"stubbed", "nested"}, exclude_defaults=True
        )
        spans.add(tool.name, "TOOL", (tool.started, tool.ended), tool.args, tool.result, extra)
    calls = transcript.model_calls
    total = _usage(sum(c.input_tokens for c in calls), sum(c.output_tokens for c in calls))
    info = TraceInfo(
        trace_id=own_id,
        trace_location=TraceLocation.from_experiment_id(experiment_id),
        request_time=int(transcript.started * 1000),
        execution_duration=int(transcript.latency * 1000),
        state=TraceState.ERROR if transcript.error else TraceState.OK,
        request_preview=f"{title}: {transcript.turns[0].user if transcript.turns else ''}"[:1000],
        response_preview=transcript.response[:1000],
        trace_metadata={
            "mlflow.sourceRun": run_id,
            "mlflow.trace_schema.version": "3",
            "mlflow.traceInputs": _json(inputs)[:250],
            "mlflow.traceOutputs": _json(outputs)[:250],
            "mlflow.trace.tokenUsage": _json(total),
        },
        tags={
            "mlflow.traceName": case.id[:250],
            "status": attempt.status,
            **({"simulated": "true"} if simulated else {}),
            **({"stubbed": "true"} if any(call.stubbed for call in transcript.tool_calls) else {}),
        },
        assessments=[*_feedback(attempt, own_id), *_list_expectations(case, own_id)],
    )
    return Trace(info, TraceData(spans.made))


def _messages(case: Case) -> dict[str, str]:
    """A key for each, since the UI shows a string as prose and a list as YAML."""
    return {f"message {n}": turn.user for n, turn in enumerate(case.turns, 1)}


def _changes(attempt: Attempt) -> dict[str, Any]:
    """By field, each expected change beside the actual one."""
    if (rows := pair_changes(attempt)) is None:
        return {}
    sides = ["actual"] if find_expected_changes(attempt) is None else ["expected", "actual"]
    shown = [
        {"field": row.path} | {s: describe_change(getattr(row, s)) for s in sides} for row in rows
    ]
    return {"changes": shown}


class _Spans:
    """The first span added is the root, and the others are its children."""

    def __init__(self, trace_id: str, error: str | None) -> None:
        self.made: list[Span] = []
        self._trace_id = trace_id
        self._error = error

    def add(
        self,
        name: str,
        kind: str,
        times: tuple[float, float],
        inputs: object,
        outputs: object,
        extra: dict[str, object] | None = None,
    ) -> None:
        attributes = {
            "mlflow.traceRequestId": self._trace_id,
            "mlflow.spanType": kind,
            "mlflow.spanInputs": inputs,
            "mlflow.spanOutputs": outputs,
            **(extra or {}),
        }
        error = None if self.made else self._error
        span: dict[str, Any] = {
            "trace_id": self._trace_id,
            "span_id": f"{len(self.made) + 1:016x}",
            "parent_span_id": f"{1:016x}" if self.made else None,
            "name": name[:250],
            "start_time_unix_nano": int(times[0] * 1e9),
            "end_time_unix_nano": int(times[1] * 1e9) or 1,
            "status": {"code": "ERROR" if error else "OK", "message": error or ""},
            "attributes": {key: _json(value) for key, value in attributes.items()},
            "events": [],
        }
        self.made.append(Span.from_dict(span))


def _add_model_calls(spans: _Spans, attempt: Attempt) -> None:
    declared: dict[str, object] = {}
    for chat in rebuild_chats(attempt.case, attempt.transcript):
        call, tools = chat.call, declare_tools(chat.call)
        extra: dict[str, object] = {
            "agent": call.agent,
            "cached": call.cached,
            "input": "rebuilt from the transcript",
            "mlflow.chat.tokenUsage": _usage(call.input_tokens, call.output_tokens),
            "mlflow.message.format": "openai",
        }
        if tools and declared.get(call.agent) != tools:  # they are long, and seldom change
            extra["mlflow.chat.tools"] = declared[call.agent] = tools
        inputs = {"messages": chat.messages, "tools": [each["function"]["name"] for each in tools]}
        outputs = {"choices": [{"index": 0, "message": chat.reply}]}
        spans.add(call.model, "LLM", (call.started, call.ended), inputs, outputs, extra)


def _list_expectations(case: Case, trace_id: str) -> list[Expectation]:
    return [
        Expectation(_name_assessment(name), value, _SOURCE, trace_id)
        for name, value in expectations.name_all(case).items()
    ]


def _name_assessment(name: str) -> str:
    return name.replace(".", "_")[:250] or "_"


def _feedback(attempt: Attempt, trace_id: str) -> list[Any]:
    given = [
        _one(label, verdict, verdict.score, trace_id)
        for label, verdict in attempt.every_verdict.items()
        if verdict.status != "skipped"
    ]
    if attempt.graded:
        # Only feedback that is true or false counts in the comparison's overview, and shows its
        # rationale in the comparison's table, where lines run together unless they are paragraphs.
        reasons = [
            f"{label}: {why}"
            for label, verdict in attempt.verdicts.items()
            if verdict.status == attempt.status
            for why in verdict.reasons
        ]
        overall = Verdict(status=attempt.status, reasons=["\n\n".join(reasons)])
        given.append(_one("passed", overall, attempt.status == "passed", trace_id))
    return given


def _one(label: str, verdict: Verdict, value: float | bool | None, trace_id: str) -> Feedback:
    reasons = "\n".join(verdict.reasons)
    return Feedback(
        name=_name_assessment(label),
        value=value,
        error=AssessmentError("ERROR", reasons) if verdict.status == "error" else None,
        rationale=reasons or None,
        source=_SOURCE,
        metadata={"status": verdict.status},
        trace_id=trace_id,
    )


def _usage(used_in: int, used_out: int) -> dict[str, int]:
    return {"input_tokens": used_in, "output_tokens": used_out, "total_tokens": used_in + used_out}


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
