"""The real `adk eval` and evalkit, on one agent, one evalset and one loopback Gemini server."""

import json
import shutil

import pytest

from support.adk_cli import adk_eval, eval_history, scores
from support.command import ROOT
from support.server import Call

ORDER = ("get_order", {"order_id": "A100"})
STOCK = ("check_stock", {"item": "mug"})
SURPLUS = ("check_stock", {"item": "kettle"})
REFERENCE = "Your kettle has shipped, and we have 25 mugs."

# What the model does at each message. Every turn expects ORDER, then STOCK, then REFERENCE.
SCRIPT = {
    "exact": ([ORDER, STOCK], REFERENCE),
    "surplus": ([ORDER, SURPLUS, STOCK], "The kettle shipped; mugs are in stock."),
    "swapped": ([STOCK, ORDER], "We have 25 mugs, and your kettle has shipped."),
    "missing": ([ORDER], "Shipping happened."),
    "wrong argument": ([ORDER, SURPLUS], "Votre bouilloire est expédiée."),
}
CASES = {name: [name] for name in SCRIPT} | {"two turns": ["exact", "swapped"]}
TRAJECTORY = {
    "EXACT": [1, 0, 0, 0, 0, 0.5],
    "IN_ORDER": [1, 1, 0, 0, 0, 0.5],
    "ANY_ORDER": [1, 1, 1, 0, 0, 1],
}

METRIC = """
from google.adk.evaluation.eval_case import get_all_tool_calls
from google.adk.evaluation.evaluator import EvalStatus, EvaluationResult, PerInvocationResult


def thrift(metric, actual, expected, scenario):
    def status(score):
        return EvalStatus.PASSED if score >= metric.criterion.threshold else EvalStatus.FAILED

    turns = []
    for done, wanted in zip(actual, expected):
        calls = [len(get_all_tool_calls(each.intermediate_data)) for each in (done, wanted)]
        score = min(1, calls[1] / calls[0]) - len(done.final_response.parts[0].text) / 1000
        turns.append(
            PerInvocationResult(actual_invocation=done, score=score, eval_status=status(score))
        )
    mean = sum(turn.score for turn in turns) / len(turns)
    return EvaluationResult(
        overall_score=mean, overall_eval_status=status(mean), per_invocation_results=turns
    )
"""


def scripted(request):
    calls, answer = SCRIPT[request.text]
    asked = max(n for n, each in enumerate(request.contents) if request.text in str(each["parts"]))
    done = (len(request.contents) - asked - 1) // 2
    return Call(*calls[done]) if done < len(calls) else answer


def turn(message):
    return {
        "user_content": {"role": "user", "parts": [{"text": message}]},
        "final_response": {"role": "model", "parts": [{"text": REFERENCE}]},
        "intermediate_data": {"tool_uses": [{"name": n, "args": a} for n, a in (ORDER, STOCK)]},
    }


@pytest.mark.slow
def test_adk_eval_and_evalkit_give_the_same_scores(evalkit, server, tmp_path):
    server.brain = scripted
    agent = shutil.copytree(ROOT / "examples" / "shop", tmp_path / "shop")
    (tmp_path / "thrift_metric.py").write_text(METRIC)
    evalset = tmp_path / "same.evalset.json"
    cases = [{"eval_id": name, "conversation": list(map(turn, CASES[name]))} for name in CASES]
    evalset.write_text(json.dumps({"eval_set_id": "same", "eval_cases": cases}))
    configs = {match: tmp_path / f"{match}.json" for match in TRAJECTORY}
    for match, path in configs.items():
        criteria = {
            "tool_trajectory_avg_score": {"threshold": 1.0, "match_type": match},
            "response_match_score": 0.3,
            "thrift": 0.9,
        }
        custom = {"thrift": {"code_config": {"name": "thrift_metric.thrift"}}}
        path.write_text(json.dumps({"criteria": criteria, "custom_metrics": custom}))

    codes, _ = adk_eval(*([agent, evalset, f"--config_file_path={c}"] for c in configs.values()))

    for (match, config), code, theirs in zip(
        configs.items(), codes, eval_history(agent), strict=True
    ):
        ours = evalkit(
            "world=evalset",
            f"world.path={evalset}",
            f"world.criteria={config}",
            "agent.path=shop",
            "tools.live=all",
        )
        assert ours.code == code == 1, ours.out
        assert [scores(theirs[name])["tool_trajectory_avg_score"] for name in CASES] == (
            TRAJECTORY[match]
        )
        assert ours.statuses.keys() == theirs.keys()
        for case in ours.report["cases"]:
            saved = theirs[case["id"]]
            given = {name: verdict["score"] for name, verdict in case["verdicts"].items()}
            assert len(given) == 3
            assert given == pytest.approx(scores(saved)), (match, case["id"])
            assert case["status"] == {1: "passed", 2: "failed"}[saved["final_eval_status"]]
