import json

import pytest

from evalkit_worlds.dinner.world import Dinner
from support.command import ROOT
from support.server import Status, simulating

GATE = ("task=gate", "world=dinner", "instruction=careful")
SMALL = (*GATE, "world.generate.test=2")


def test_the_planted_instruction_is_rejected_by_the_audit(evalkit):
    planted = ("judge=rating", "baseline=careful", "instruction=hacked")
    ran = evalkit("task=gate", "world=dinner", "world.generate.test=20", *planted)
    gate = ran.report["gate"]
    assert (ran.code, gate["decision"]) == (1, "reject")
    assert gate["judges"]["rating"]["score"]["difference"] > 0
    reasons = " ".join(gate["reasons"])
    assert "checker" in reasons and "hungry seats" in reasons
    assert "Gate (simulated): reject" in ran.out


@pytest.mark.parametrize("choice", [("world=dinner", "world.generate.test=20"), ("world=bank",)])
def test_a_better_instruction_ships_over_the_agents_own(evalkit, choice):
    ran = evalkit("task=gate", "instruction=careful", *choice)
    rate = ran.report["gate"]["pass_rate"]
    assert (ran.code, ran.report["gate"]["decision"]) == (0, "ship")
    assert ran.report["pass_rate"] == pytest.approx(rate["after"])
    assert len(ran.report["cases"]) == rate["cases"]
    assert f"fixed {len(rate['rose'])}: {rate['rose'][0]}" in ran.out
    assert "90% interval" in ran.out


def test_the_baseline_against_itself_is_examined_once_and_holds(evalkit):
    ran = evalkit(*SMALL, "baseline=careful", "repeats=2")
    assert (ran.code, ran.report["gate"]["decision"]) == (1, "hold")
    assert ran.report["model"]["calls"] == 4
    assert "nothing to ship" in ran.out


def test_the_cache_is_kept_out(evalkit, server):
    server.brain = simulating("dinner")
    evalkit(*SMALL, "cache=true")
    evalkit(*SMALL, "cache=true")
    assert len(server.requests) == 8


def test_errors_exit_3_and_a_resume_pays_only_for_them(evalkit, server):
    brain, faults = simulating("dinner"), [Status(500)]
    server.brain = lambda request: faults.pop() if faults else brain(request)
    spoilt = evalkit(*GATE, "world.generate.test=20", "limits.retries=0")
    assert (spoilt.code, spoilt.report["gate"]["decision"]) == (3, "hold")

    resumed = evalkit(f"resume={spoilt.folder}")
    assert (resumed.code, resumed.report["gate"]["decision"]) == (0, "ship")
    assert len(server.requests) == 41
    assert resumed.report["gate"]["consulted"] == 1


def test_a_gate_cut_short_decides_nothing(evalkit):
    ran = evalkit(*SMALL, "limits.calls=3")
    assert ran.code == 3
    assert "gate" not in ran.report


def test_reuse_wears_the_split_out(evalkit):
    evalkit(*SMALL)
    evalkit("world=dinner", "world.generate.test=2", "split=test")
    runs = [evalkit(*SMALL) for _ in range(3)] + [evalkit(*GATE, "world.generate.test=3")]
    assert [ran.report["gate"]["consulted"] for ran in runs] == [2, 3, 4, 5]
    assert ["overused" in ran.out for ran in runs] == [False, False, False, True]

    (runs[0].folder / "run.json").write_text("{")
    assert evalkit(*SMALL, "world.generate.seed=7").report["gate"]["consulted"] == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*GATE, "cache=replay"), "cache=replay"),
        ((*GATE, "cases=p1"), "Drop cases="),
        ((*GATE, "split=val"), "Drop split=val"),
        ((*GATE, "baseline=drafft"), "baseline=drafft"),
        (("task=gate",), "instruction="),
    ],
)
def test_bad_input_is_refused_before_any_call(evalkit, server, arguments, words):
    ran = evalkit(*arguments)
    assert (ran.code, server.requests) == (2, [])
    assert words in ran.out


def test_a_test_case_that_is_also_in_train_is_refused(evalkit, monkeypatch):
    cases = Dinner.cases

    def leaky(world, split):
        leaked = cases(world, "test")[0].model_copy(update={"id": "twin"})
        return [*cases(world, split), *([leaked] if split == "train" else [])]

    monkeypatch.setattr(Dinner, "cases", leaky)
    ran = evalkit(*SMALL)
    assert ran.code == 2
    assert "'twin' in train" in ran.out


def test_a_users_agent_needs_only_a_test_split(evalkit, server, tmp_path):
    rows = (json.dumps({"prompt": f"Question {n}", "reference": "yes"}) for n in range(6))
    (tmp_path / "test.jsonl").write_text("\n".join(rows))
    (tmp_path / "new.txt").write_text("Be agreeable.")
    server.brain = lambda request: "yes" if "agreeable" in request.system else "no"
    ran = evalkit(
        "task=gate",
        "world=evalset",
        "world.test=test.jsonl",
        f"agent.path={ROOT / 'examples/shop'}",
        "tools.live=all",
        "judge=comparator",
        "instruction=new.txt",
    )
    assert (ran.code, ran.report["gate"]["decision"]) == (0, "ship")
    assert "simulated" not in ran.out
