"""Random cases of each kind of expectation, with a right way and wrong ways to answer them."""

import json
import random
from dataclasses import dataclass

from support.server import Call, Raw

AGENT = '''
from google.adk.tools import ToolContext

def find(order: str) -> dict:
    """Looks an order up."""
    return {"found": True}

def refund(order: str) -> dict:
    """Pays an order back."""
    return {"paid": True}

def ship(city: str, tool_context: ToolContext) -> dict:
    """Sets the city to ship to."""
    tool_context.state["city"] = city
    return {"set": True}

def stock(item: str, count: int) -> dict:
    """Sets how many there are of an item."""

root_agent = llm("shop", tools=[find, refund, ship, stock])
'''

BACKEND = """
class Store:
    def __init__(self):
        self.counts = {}

    def stock(self, item, count):
        self.counts[item] = count
        return {"set": True}

    def snapshot(self):
        return self.counts
"""

WORDS = ["voucher", "Monday", "café", "courier", "warranty", "Zürich", "pallet", "invoice"]
LABELS = ["NO", "on", "16:45", "01730", "0x1F", "1_000"]  # YAML 1.1 would change each


@dataclass(frozen=True)
class Example:
    """A way to answer is the list of the model's replies."""

    id: str
    kind: str
    value: object
    right: list
    wrong: dict[str, list]

    @property
    def prompt(self):
        return f"Please handle the matter called {self.id}."


def draw_examples(seed):
    rng = random.Random(seed)
    word, other, third = rng.sample(WORDS, 3)
    label, rival = rng.sample(LABELS, 2)
    n, thousands = rng.randrange(11, 99), rng.randrange(1001, 9999)
    order = f"0{rng.randrange(1000, 9999)}"
    find, refund = Call("find", {"order": order}), Call("refund", {"order": order})
    aside = [{"text": f"Have a {other}!"}, {"functionCall": {"name": "find", "args": find.args}}]
    schema = {"type": "object", "required": ["n"], "properties": {"n": {"multipleOf": 0.01}}}
    stock, done = Call("stock", {"item": word, "count": n}), "Done."
    miscount, extra = (
        Call("stock", {"item": word, "count": 0}),
        Call("stock", {"item": other, "count": n}),
    )

    def example(name, value, right, /, **wrong):
        ways = {way: each if isinstance(each, list) else [each] for way, each in wrong.items()}
        return Example(name, name.partition("-")[0], value, right, ways)

    return [
        example("reference-label", label, [label], rival=rival, longer=f"1{label}"),
        example(
            "reference-sentence",
            f"It takes {n} days.",
            [f"You will wait {n} days for it."],
            number=f"It takes {n + 1} days.",
            negation=f"It never takes {n} days.",
        ),
        example(
            "contains-words",
            [word, other],
            [f"The {word.upper()} and the {other}."],
            first=f"The {other}.",
            second=f"The {word}.",
        ),
        example(
            "contains-number",
            [f"{n} days"],
            [f"In **{n}** days."],
            longer=f"In 1{n} days.",
            decimal=f"In 0.{n} days.",
        ),
        example(
            "not_contains",
            [word, other, f"{thousands:,}"],
            [f"The {third}."],
            first=f"Two {word}s.",
            number=f"It is ${thousands:,}.",
            beside_a_call=[aside, done],
        ),
        example(
            "approx",
            f"{n} ± 0.5",
            [f"About {n}.5 kg."],
            outside=f"About {n}.6 kg.",
            no_number="Heavy.",
        ),
        example("equals", label, [label], rival=rival, more=f"{label}, or else {rival}"),
        example("regex", rf"\b[A-Z]-\d{{2}};{n}\b", [f"Ticket T-77;{n}."], other="Ticket T-77."),
        example(
            "json_schema",
            schema,
            [json.dumps({"n": float(f"{n}.99")})],
            key='{"m": 1}',
            value='{"n": 0.005}',
            prose=done,
        ),
        example("max_tokens", 1000 + n, [done], over=_lengthy(done)),
        example("max_cost", n / 1000, [done], over=_lengthy(done)),
        example("rubric", f"Names the {word}", [f"The {word}."], unmet=f"The {other}."),
        example(
            "calls-one",
            [find],
            [find, done],
            missing=done,
            argument=[Call("find", {"order": order[1:]}), done],
            surplus=[find, refund, done],
        ),
        example("calls-two", [find, refund], [find, refund, done], order=[refund, find, done]),
        example("calls-none", [], [done], surplus=[find, done]),
        example("calls-backend", [stock], [stock, done], missing=done, extra=[stock, extra, done]),
        example(
            "changes-one",
            {f"/{word}": n},
            [miscount, find, stock, done],
            missing=done,
            other=[miscount, done],
            extra=[stock, extra, done],
        ),
        example("changes-none", {}, [find, done], extra=[stock, done]),
        example("forbidden", ["ship", "refund"], [find, done], called=[find, refund, done]),
        example(
            "final_state",
            {"city": word},
            [Call("ship", {"city": word}), done],
            unset=done,
            other=[Call("ship", {"city": other}), done],
        ),
    ]


def _lengthy(text):
    answer = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10**6, "totalTokenCount": 10**6 + 100}
    return Raw(json.dumps({"candidates": [answer], "usageMetadata": usage}))


def play(examples, faults):
    """A model that is both grader and agent. `faults` has, by a case's id, how to be wrong."""
    scripts = {e.prompt: e.wrong[faults[e.id]] if e.id in faults else e.right for e in examples}

    def think(request):
        if "[shop]" not in request.system:
            return _grade(json.loads(request.text))
        return scripts[request.text][sum(each["role"] == "model" for each in request.contents)]

    return think


def _grade(brief):
    """It knows only what it is shown, so a judge that shows too little gets a wrong mark."""
    (turn,) = brief["conversation"]
    said = turn["answer"].rstrip(".").split()

    def is_met(criterion):
        if "reference" not in turn:
            return criterion.split()[-1] in said
        facts = [word for word in turn["reference"].split() if not word.rstrip(".").isalpha()]
        return "never" not in said and set(facts or [turn["reference"]]) <= set(said)

    criteria = brief["criteria"].items()
    return json.dumps(
        {"marks": [{"id": i, "reason": "Read.", "met": is_met(c)} for i, c in criteria]}
    )
