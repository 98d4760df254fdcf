"""The conversations under ADK's evaluation service, with ADK's own simulated user.

It has no judge of a database, so it is given no metric, and stores nothing.

Usage: python -m retail.service EVALSET REPEATS
"""

import asyncio
import json
import sys
import uuid
from pathlib import Path

from google.adk.evaluation.base_eval_service import (
    EvaluateConfig,
    EvaluateRequest,
    InferenceConfig,
    InferenceRequest,
)
from google.adk.evaluation.eval_case import EvalCase
from google.adk.evaluation.in_memory_eval_sets_manager import InMemoryEvalSetsManager
from google.adk.evaluation.local_eval_service import LocalEvalService

from retail.agent import root_agent, shop
from retail.backend import Shop


def begin_conversation() -> str:
    """The service asks for a session's id in that conversation's task, so the shop is its own."""
    shop.set(Shop())
    return uuid.uuid4().hex


async def main(evalset: Path, repeats: int) -> None:
    evalsets = InMemoryEvalSetsManager()
    evalsets.create_eval_set("retail", "retail")
    for case in json.loads(evalset.read_bytes())["eval_cases"]:
        del case["evalkit"]
        evalsets.add_eval_case("retail", "retail", EvalCase.model_validate(case))
    service = LocalEvalService(root_agent, evalsets, session_id_supplier=begin_conversation)
    config = InferenceConfig(parallelism=32, num_runs=repeats)
    asked = InferenceRequest(app_name="retail", eval_set_id="retail", inference_config=config)
    results = [each async for each in service.perform_inference(asked)]
    if errors := [each.error_message for each in results if each.error_message]:
        sys.exit(errors[0])
    judging = EvaluateConfig(eval_metrics=[], parallelism=32)
    request = EvaluateRequest(inference_results=results, evaluate_config=judging)
    async for _ in service.evaluate(request):
        pass


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
