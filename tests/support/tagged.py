"""Tagged cases, and a model that passes, fails or errs on each as it is told."""

from support import own
from support.server import Status

MARKUP = '<img src="x.png" onerror="window.ran = 1">'


def tagged(name, fate, *tags, critical=False):
    return own.case(name, f"{fate} {name}", evalkit={"tags": list(tags), "critical": critical})


def answer(request):
    return {"pass": "Hello.", "fail": "Scram.", "error": Status(500)}[request.text.split()[0]]


def examine(evalkit, cases, *arguments):
    return own.examine(evalkit, None, "limits.retries=0", *arguments, cases=cases)
