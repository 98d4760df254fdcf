"""The support example with enough cases for a gate, and a model that its instruction steers."""

import re
import shutil

from support.command import ROOT
from support.school import is_coaching, marked
from support.server import Call

MEND = "Always give the ticket number."

_PROJECT = """\
agent: {path: support}
world: {kind: evalset, path: support/evals/support.csv}
tools: {live: [], stubs: support/evals/tools.yaml, confirm: approve}
"""
_GRIEVANCES = [
    f"{who} was {how}"
    for who in ("driver", "cashier", "packer", "plumber", "florist", "baker")
    for how in ("rude", "late and careless", "shouting at my dog", "asleep all afternoon")
]


def copy_support(folder, server):
    """Gives the log that shows whether a tool really ran."""
    ignored = shutil.ignore_patterns("__pycache__", "backend.log", "evalkit.yaml", "runs")
    shutil.copytree(ROOT / "examples/support", folder / "support", ignore=ignored)
    (folder / "evalkit.yaml").write_text(_PROJECT)
    with (folder / "support/evals/support.csv").open("a") as table:
        for n, grievance in enumerate(_GRIEVANCES):
            table.write(f"complaint-{n},Your {grievance}. Tell a manager.,complaints,T-77,,no\n")
    server.brain = _think
    return folder / "support/backend.log"


def _think(request):
    """It forgets the ticket unless it is told to give it, which the coach does."""
    if is_coaching(request):
        return marked(f"You answer a shop's customers. Look up an order first. {MEND}")
    order, result = re.search(r"\b[A-Z]\d\b", request.text), request.tool_result
    if result is None and order:
        return Call("find_order", {"order_id": order[0]})
    if result is None:
        wants_manager = "manager" in request.text
        return Call("email_manager", {"summary": "unhappy"}) if wants_manager else "Which order?"
    if (
        result["name"] == "find_order"
        and "broken" in request.text
        and "price" in result["response"]
    ):
        return Call("refund", {"order_id": order[0]})
    if result["name"] == "email_manager" and MEND not in request.system:
        return "A manager will be in touch."
    return f"{order[0] if order else 'Done'}: {result['response']}"
