"""The same exam for Inspect AI: its own tool loop, a trajectory scorer and word overlap."""

import json
import os
import time
from pathlib import Path

import anyio
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, f1, scorer
from inspect_ai.solver import generate, system_message, use_tools
from inspect_ai.tool import tool

TOOL_SECONDS = float(os.environ.get("TOOL_SECONDS", "0"))
THREADS = anyio.CapacityLimiter(64)  # as many as evalkit is given


@tool
def order_status():
    async def execute(order_id: str) -> str:
        """Looks up an order.

        Args:
            order_id: The order's number.
        """
        if TOOL_SECONDS:
            await anyio.to_thread.run_sync(time.sleep, TOOL_SECONDS, limiter=THREADS)
        return json.dumps({"order_id": order_id, "status": "shipped"})

    return execute


@scorer(metrics=[accuracy()])
def trajectory():
    async def score(state, target):
        calls = [
            call for each in state.messages for call in getattr(each, "tool_calls", None) or []
        ]
        made = [{"name": call.function, "args": call.arguments} for call in calls]
        return Score(value=float(made == state.metadata["tool_uses"]))

    return score


@task
def orders(evalset: str):
    turns = [
        case["conversation"][0] for case in json.loads(Path(evalset).read_text())["eval_cases"]
    ]
    samples = [
        Sample(
            input=turn["user_content"]["parts"][0]["text"],
            target=turn["final_response"]["parts"][0]["text"],
            metadata=turn["intermediate_data"],
        )
        for turn in turns
    ]
    steps = [
        system_message("Look the order up, then answer."),
        use_tools(order_status()),
        generate(),
    ]
    return Task(dataset=samples, solver=steps, scorer=[trajectory(), f1()])
