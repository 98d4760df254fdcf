"""How often judge=reference and word overlap pass a wrong answer, or fail a right one.

    python benchmarks/reference_judge.py grader=openai grader.name=NAME grader.base_url=URL

The arguments are evalkit's. The agent only recites the answers of reference_pairs.yaml.
"""

import json
import sys
import tempfile
from pathlib import Path

import yaml
from google.adk.agents import BaseAgent
from google.adk.events import Event
from google.genai import types

import evalkit

PAIRS = yaml.safe_load(Path(__file__).with_name("reference_pairs.yaml").read_text("utf-8"))
RULES = {
    "reference": ("reference", 1),
    "word overlap at 0.3": ("comparator", 0.3),
    "word overlap at 0.8": ("comparator", 0.8),
}


class Reciter(BaseAgent):
    async def _run_async_impl(self, ctx):
        said = types.ModelContent(ctx.session.state["answer"])
        yield Event(author=self.name, content=said)


def list_cases():
    for number, pair in enumerate(PAIRS, 1):
        for side in ("right", "wrong"):
            turn = {
                "user_content": {"parts": [{"text": pair["question"]}]},
                "final_response": {"parts": [{"text": pair["reference"]}]},
            }
            yield {
                "eval_id": f"{side}-{pair['fault']}-{number}",
                "conversation": [turn],
                "session_input": {"app_name": "a", "user_id": "u", "state": {"answer": pair[side]}},
            }


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pairs.evalset.json")
        path.write_text(json.dumps({"eval_set_id": "pairs", "eval_cases": list(list_cases())}))
        fixed = ["judge=[reference,comparator]", "mlflow.enabled=false"]
        agent = Reciter(name="reciter")
        result = evalkit.evaluate(agent, *fixed, *sys.argv[1:], evalset=path, config=False)
    for title, (label, threshold) in RULES.items():
        found = {"false passes": [], "false failures": [], "errors": []}
        for attempt in result.attempts:
            score, is_right = attempt.verdicts[label].score, attempt.case.id.startswith("right")
            if score is None:
                found["errors"].append(attempt.case.id)
            elif (score >= threshold) != is_right:
                found["false failures" if is_right else "false passes"].append(attempt.case.id)
        print(f"{title}, on {len(result.attempts)} answers")
        for kind, ids in found.items():
            print(f"  {kind}: {len(ids)} {' '.join(ids)}")
    print(f"Every reason is in {result.run_dir}")


if __name__ == "__main__":
    main()
