"""A user's script around `mlflow.genai.evaluate`. Prints what came of it as JSON."""

import asyncio
import json
import os

os.environ["MLFLOW_USE_DEFAULT_TRACER_PROVIDER"] = "false"
os.environ["MLFLOW_GENAI_EVAL_SKIP_TRACE_VALIDATION"] = "true"
os.environ["MLFLOW_ENABLE_ASYNC_TRACE_LOGGING"] = "false"
os.environ["MLFLOW_GENAI_EVAL_MAX_WORKERS"] = "1"

from google.adk.agents import Agent
from google.adk.runners import InMemoryRunner

import evalkit
import mlflow

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
ASKED = {"question": "Where is A1?"}
REFERENCE = {"expected_response": "It is late."}
BOTH = REFERENCE | {"expected_tool_calls": [{"name": "find", "arguments": {"order": "A1"}}]}

scorer = evalkit.mlflow_scorer(judge=["comparator", "trajectory"])
mlflow.set_experiment("support")


def find(order: str) -> dict:
    return {"status": "late"}


def ask(question):
    runner = InMemoryRunner(Agent(name="shop", model="gemini-2.5-flash", tools=[find]))
    return asyncio.run(runner.run_debug(question, quiet=True))[-1].content.parts[0].text


def evaluate(data, **more):
    """The one row's value or error, by judge."""
    [row] = mlflow.genai.evaluate(data, [scorer], **more).result_df.to_dict("records")
    errors = {name: row.get(f"{name}/error_message") for name in ("comparator", "trajectory")}
    return {name: e if isinstance(e, str) else row[f"{name}/value"] for name, e in errors.items()}


def evaluate_rows():
    good = {"inputs": ASKED, "outputs": "It is late.", "expectations": REFERENCE}
    bad = {"inputs": {"question": "And B2?"}, "outputs": "No idea.", "expectations": BOTH}
    both = mlflow.genai.evaluate([good, bad], [scorer])
    traces = mlflow.search_traces(run_id=both.run_id, return_type="list")
    stored = [
        sorted(each.metadata["status"] for each in trace.search_assessments(type="feedback"))
        for trace in traces
    ]
    return {
        "mean": both.metrics["comparator/mean"],
        "stored": sorted(stored),
    }


def evaluate_trace(schema):
    """As a served agent leaves it: the root span is ADK's own."""
    os.environ["ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN"] = schema
    ask(**ASKED)
    [trace] = mlflow.search_traces(max_results=1, return_type="list")
    for name, value in BOTH.items():
        mlflow.log_expectation(trace_id=trace.info.trace_id, name=name, value=value)
    return evaluate(mlflow.search_traces(max_results=1))


row = {"inputs": ASKED, "expectations": BOTH}
found = {"rows": evaluate_rows()}
os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"] = "false"
found["uncaptured"] = evaluate([row], predict_fn=mlflow.trace(ask))
del os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"]
os.environ[CAPTURE] = "SPAN_ONLY"
os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = "gen_ai_latest_experimental"
found["predicted"] = evaluate([row], predict_fn=mlflow.trace(ask))
found["traces"] = {f"schema {schema}": evaluate_trace(schema) for schema in "12"}
print(json.dumps(found))
