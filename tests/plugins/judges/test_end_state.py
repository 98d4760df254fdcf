"""`judge=state` on random snapshots: it passes just where the end states are equal."""

import copy
import json
import random

import pytest

from evalkit import Case, ExpectedCall, Transcript
from evalkit.grading import Effects, compare_snapshots
from evalkit_plugins.judges.state import State

KEYS = ["a", "b", "0", "1", "x/y", "~1", ""]
SCALARS = [0, 1, 1.0, True, False, "1", "", 2.5]


@pytest.fixture
def judge(world, grade):
    """Grades `actual` against the state that the calls lead to, or against stated changes."""

    def run(start, actual, *, called=None, stated=None, **options):
        class Backend:
            has_snapshot = True

            def answers(self, case, name):
                return True

            async def read_start(self, case):
                return start

            async def try_calls(self, case, calls):
                return Effects(changes=compare_snapshots(start, called))

        calls = None if called is None else [ExpectedCall(name="act")]
        case = Case(id="a", turns=[], calls=calls, changes=stated)
        state = State(State.Options(**options), world(case, backend=Backend()), None)
        return grade(state, case, Transcript(changes=compare_snapshots(start, actual)))

    return run


def draw(rng, depth):
    kind = rng.choice(["scalar", "list", "object", "object"]) if depth else "scalar"
    if kind == "list":
        return [draw(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == "object":
        return {key: draw(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    return rng.choice(SCALARS)


def alter(rng, value):
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.1:
        return draw(rng, 1)
    value, roll = copy.copy(value), rng.random()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if roll < 0.5:
        value[key] = alter(rng, value[key])
    elif roll < 0.65:
        del value[key]
    elif isinstance(value, dict):
        value[rng.choice(KEYS)] = draw(rng, 1)
    elif roll < 0.85:
        value.insert(rng.randrange(len(value) + 1), draw(rng, 1))
    else:
        rng.shuffle(value)
    return value


def spell(value):
    """The same text for 1 and 1.0, and another for true."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def state_fields(rng, path, start, end):
    """At a random depth, and with some values that were there already."""
    if not (isinstance(start, dict) and isinstance(end, dict)) or rng.random() < 0.3:
        return {path: end}
    stated = {}
    for key in start | end:
        place = f"{path}/{key.replace('~', '~0').replace('/', '~1')}"
        if key not in end:
            stated[place] = None
        elif spell(start.get(key)) != spell(end[key]) or rng.random() < 0.3:
            stated |= state_fields(rng, place, start.get(key), end[key])
    return stated


def test_it_passes_just_where_the_end_states_are_equal(judge):
    rng, outcomes = random.Random(0), []
    for _ in range(600):
        start = {"db": draw(rng, 3)}
        goal = {"db": alter(rng, alter(rng, start["db"]))}
        others = [start["db"], alter(rng, goal["db"]), json.loads(spell(goal["db"]))]
        actual, kept = {"db": rng.choice(others)}, json.dumps(start)
        stated = state_fields(rng, "/db", start["db"], goal["db"])
        outcomes.append(is_right := spell(actual) == spell(goal))
        assert judge(start, actual, called=goal).score == is_right, (start, goal, actual)
        assert judge(start, actual, stated=stated).score == is_right, (start, stated, actual)
        assert json.dumps(start) == kept
    assert 150 < sum(outcomes) < 450


@pytest.mark.parametrize("as_keys", [True, False])
def test_records_under_new_ids_are_paired_one_to_one(judge, as_keys):
    rng = random.Random(1)

    def store(amounts):
        rows = [{"id": str(rng.random()), "amount": amount} for amount in amounts]
        table = {row["id"]: row for row in rows} if as_keys else rows
        return {"rows": table, "ids": ["old", *(row["id"] for row in rows)]}

    for _ in range(200):
        due, paid = (rng.choices([1, 2], k=rng.randrange(4)) for _ in range(2))
        options = {"ignore": ["id", "/rows/*", "/ids/*"], "unordered": ["/rows"]}
        graded = judge(store([]), store(paid), called=store(due), **options)
        assert graded.score == (sorted(due) == sorted(paid)), (due, paid)


@pytest.mark.parametrize(
    ("stated", "actual", "options", "passes"),
    [
        ({"/queue/-": "c"}, {"queue": ["a", "b", "c"]}, {}, True),
        ({"/queue/2": "c"}, {"queue": ["a", "b", "c"]}, {}, True),
        ({"/queue/0": "c"}, {"queue": ["c", "a", "b"]}, {}, False),
        ({}, {"queue": ["b", "a"]}, {}, False),
        ({}, {"queue": ["b", "a"]}, {"unordered": ["queue"]}, True),
        ({}, {"queue": ["b", "b"]}, {"unordered": ["queue"]}, False),
        ({}, {"queue": ["a", "c"]}, {"ignore": ["/queue/*"]}, False),
        ({"/queue": None}, {}, {}, True),
        ({"/queue": None}, {"queue": None}, {}, True),
        ({"/queue": None}, {"queue": []}, {}, False),
        ({}, {"queue": ["a", "b"], "seen_at": 5}, {"ignore": ["*_at"]}, True),
    ],
)
def test_lists_nulls_and_patterns(judge, stated, actual, options, passes):
    assert judge({"queue": ["a", "b"]}, actual, stated=stated, **options).score == passes
