"""`user=` chooses the model that plays a scenario's user."""

import pytest

from support.own import examine

SCENARIO = {
    "eval_id": "a",
    "conversation_scenario": {"starting_prompt": "Hi", "conversation_plan": "Ask for tea."},
    "evalkit": {"assert": {"contains": "Hello"}},
}
USER = ("user=gemini", "user.name=gemini-customer")
GRADER = ("grader=gemini", "grader.name=gemini-grader")
MODEL = ("model=gemini", "model.name=gemini-agent")


@pytest.fixture
def play(evalkit, server):
    server.brain = lambda request: "Hello." if request.system else "</finished>"
    return lambda *arguments: examine(evalkit, None, *arguments, cases=[SCENARIO])


def users_models(server):
    return [r.path.rpartition("/")[2].partition(":")[0] for r in server.requests if not r.system]


@pytest.mark.parametrize(
    ("groups", "name"),
    [(MODEL, "agent"), (MODEL + GRADER, "grader"), (MODEL + GRADER + USER, "customer")],
)
def test_it_follows_the_grader_and_then_the_model(play, server, groups, name):
    assert play(*groups).code == 0
    assert users_models(server) == [f"gemini-{name}"]


def test_its_calls_are_priced_and_cached(play, server):
    priced = (*USER, "user.price_in=1", "user.price_out=1")
    used = play(*priced, "cache=true").report["model"]["roles"]["user"]
    assert used["calls"] == 1
    assert used["cost"] > 0
    assert (play(*priced, "cache=replay").code, len(server.requests)) == (0, 2)


def test_a_cap_on_cost_needs_its_price(play, server):
    ran = play(*USER, "limits.cost=1")
    assert (ran.code, server.requests) == (2, [])
    assert "user.price_in" in ran.out


def test_a_resume_keeps_it_and_refuses_another(play, evalkit, server):
    capped = play(*USER, "limits.calls=1")
    assert (capped.code, users_models(server)) == (3, [])
    assert evalkit(f"resume={capped.folder}", "user.temperature=0.5").code == 2
    assert evalkit(f"resume={capped.folder}", "limits.calls=9").code == 0
    assert users_models(server) == ["gemini-customer"]


def test_a_dry_run_counts_its_calls_up_to_the_limit(play, server):
    ran = play(*USER, "dry_run=true", "limits.turns=7")
    assert (ran.code, server.requests) == (0, [])
    assert "gemini-customer" in ran.out
    assert "1 to 7" in ran.out


def test_both_sides_of_a_gate_have_it(evalkit, server, play):
    opening = ({"starting_prompt": f"Tea {n}", "conversation_plan": "Ask."} for n in range(40))
    cases = [
        SCENARIO | {"eval_id": str(n), "conversation_scenario": each}
        for n, each in enumerate(opening)
    ]
    sides = (*MODEL, "baseline_model=gemini", "baseline_model.name=gemini-old")
    examine(evalkit, None, "task=gate", *sides, *USER, cases=cases)
    assert any("gemini-old" in each.path for each in server.requests)
    assert set(users_models(server)) == {"gemini-customer"}
