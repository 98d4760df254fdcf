"""`dry_run=true` says what a command would run and cost, and does none of it."""

import json

import pytest

from evalkit import BadInput, evaluate
from evalkit_plugins.loops.workflow import WorkflowLoop
from support.own import case, examine, source
from support.server import Call, simulating

DRY = "dry_run=true"
PAYING = {
    "bot/agent.py": source("""
        from pathlib import Path
        def refund(order: str):
            "Pays an order back."
            Path("refunded").touch()
            return {"ok": True}
        def find(order: str):
            "Looks an order up."
            return {"late": True}
        root_agent = llm("root", tools=[refund, find])
    """)
}
CASES = [case(f"c{n}", f"Where is order {n}?") for n in range(6)]
SMALL = ("world.generate.test=3",)


def looking_up(request):
    return "Hello." if request.tool_result else Call("find", {"order": "A1"})


def holds(plan, ran):
    """Whether a real run's calls and cost were within the plan's ranges."""
    used = ran.report["model"]
    return all(
        low <= value <= high
        for value, (low, high) in (
            (used["calls"], plan["model_calls"]),
            (used["cost"], plan["cost"]),
        )
    )


def test_it_needs_no_key_and_leaves_nothing(evalkit):
    ran = examine(evalkit, PAYING, DRY, "repeats=2", "report.junit=junit.xml", cases=CASES)

    plan = ran.report["plan"]
    assert (ran.code, plan["attempts"], plan["live_tools"]) == (0, 12, ["refund", "find"])
    assert plan["model_calls"] == [12, 48]
    assert 0 < plan["cost"][0] < plan["cost"][1]
    assert "a guess, as no earlier run measures it" in ran.out
    left = {each.name for each in evalkit.folder.iterdir()}
    assert left == {"bot", "exam.evalset.json", "last-report.json"}
    narrowed = examine(evalkit, PAYING, DRY, "tools.live=[find]", cases=CASES)
    assert narrowed.report["plan"]["live_tools"] == ["find"]


def test_an_earlier_run_narrows_the_range_and_is_priced_anew(evalkit, server):
    server.brain = looking_up

    def plan(*more):
        return examine(evalkit, PAYING, DRY, *more, cases=CASES).report["plan"]

    guessed = plan()
    assert server.requests == []
    ran = examine(evalkit, PAYING, "cache=true", cases=CASES)
    (evalkit.folder / "runs/damaged").mkdir()
    (evalkit.folder / "runs/damaged/run.json").write_text("{")
    measured, spent = plan(), ran.report["model"]["cost"]

    assert guessed["model_calls"][0] <= ran.report["model"]["calls"] <= guessed["model_calls"][1]
    assert measured["model_calls"] == [10, 15]
    assert measured["cost"] == pytest.approx([spent / 1.2, spent * 1.2])
    assert measured["basis"] == ["The agent: 6 attempts in 1 earlier run."]
    # Twelve calls of 100 tokens in, which on another model may be half or twice as many.
    other = plan("model=gemini", "model.name=ours", "model.price_in=1000", "model.price_out=0")
    assert other["cost"] == pytest.approx([0.6, 2.4])
    assert "on another model" in other["basis"][0]
    assert plan("cache=true")["model_calls"] == [0, 15]
    assert plan("cache=replay")["cost"] == [0, 0]
    assert len(server.requests) == 12


def test_an_unknown_price_gives_no_cost_and_a_cap_is_checked(evalkit, server):
    ran = examine(evalkit, None, DRY, *server.as_openai, "limits.calls=2", cases=CASES)

    assert (ran.report["plan"]["cost"], ran.report["plan"]["unpriced"]) == (None, ["tiny"])
    assert "Cost: unknown" in ran.out
    assert "limits.calls=2 would probably stop the run" in ran.out
    assert examine(evalkit, None, DRY, *server.as_openai, "limits.cost=1").code == 2


def test_a_resume_counts_what_is_left_and_changes_nothing(evalkit, server):
    stopped = examine(evalkit, None, "limits.calls=4", cases=CASES)
    before = {path: path.read_bytes() for path in stopped.folder.iterdir()}

    assert evalkit(f"resume={stopped.folder}", DRY).report["plan"]["attempts"] == 2
    assert evalkit(f"resume={stopped.folder}", DRY, "seed=1").code == 2
    assert {path: path.read_bytes() for path in stopped.folder.iterdir()} == before
    assert len(server.requests) == 4


def test_a_gate_is_planned_without_a_look_at_the_test_split(evalkit):
    gate = ("task=gate", "instruction=careful", "judge=rubric", "repeats=2", *SMALL)

    plan = evalkit(*gate, DRY).report["plan"]
    ran = evalkit(*gate)

    assert (plan["attempts"], plan["fewest_attempts"], plan["simulated"]) == (12, 12, True)
    for role, used in ran.report["model"]["roles"].items():
        assert plan["roles"][role]["model_calls"] == [used["calls"]] * 2
    assert ran.report["gate"]["consulted"] == 1


@pytest.mark.parametrize(
    ("loop", "most"),
    [
        (("loop=gepa", "loop.budget=30"), 30 + 6),
        (("loop=workflow", "loop.max_rounds=2", "loop.prune_budget=9"), 2 * 8 + 9 + 6),
    ],
)
def test_a_loop_stays_within_its_plan(evalkit, server, loop, most):
    server.brain = simulating("dinner")

    plan = evalkit(*loop, *SMALL, DRY).report["plan"]
    assert server.requests == []
    ran = evalkit(*loop, *SMALL)

    lines = map(json.loads, (ran.folder / "results.jsonl").read_text().splitlines())
    attempts = sum(line["type"] == "result" for line in lines)
    assert plan["fewest_attempts"] <= attempts <= plan["attempts"] == most
    assert list(plan["roles"]) == ["agent", "coach"]
    assert holds(evalkit(*loop, *SMALL, DRY).report["plan"], ran)


def test_a_loop_that_states_no_bounds_has_no_total(evalkit, monkeypatch):
    monkeypatch.delattr(WorkflowLoop, "bound_work")

    plan = evalkit("loop=workflow", *SMALL, DRY).report["plan"]

    assert (plan["attempts"], plan["model_calls"], plan["cost"]) == (None, None, None)


def test_a_sweep_adds_up_its_jobs(evalkit, server):
    ran = evalkit("-m", "repeats=1,3", f"++{DRY}")

    plans = [job["plan"] for job in ran.report["jobs"]]
    assert [plan["attempts"] for plan in (*plans, ran.report["plan"])] == [8, 24, 32]
    assert ran.report["plan"]["cost"][1] == pytest.approx(sum(plan["cost"][1] for plan in plans))
    refused = evalkit("-m", "cases=p1,nobody", DRY)
    assert (refused.code, refused.report["plan"]) == (2, None)
    assert evalkit("-m", "dry_run=true,false").code == 2
    assert (server.requests, (evalkit.folder / "runs").exists()) == ([], False)


@pytest.mark.parametrize("task", ["doctor", "rejudge", "install", "traffic"])
def test_another_task_refuses_the_key(evalkit, server, task):
    with pytest.raises(BadInput, match=f"task={task} has no dry run.*task=calibrate.*task=probe"):
        evaluate(task=task, dry_run=True)
    assert server.requests == []
