"""Both loops on the bundled worlds, and the shipped experiments."""

import json
import re

import pytest
import yaml

from evalkit.config.groups import CONF
from evalkit.loop.record import CoachReply
from evalkit.parts.registry import installed
from evalkit.store.folder import RunFolder
from support.school import briefs, candidates, is_coaching
from support.server import simulating

FEW = "world.generate.test=8"
EXPERIMENTS = sorted((CONF / "experiment").glob("*.yaml"))


@pytest.fixture(autouse=True)
def short_bank_gate(monkeypatch):
    bank = installed().part("world", "bank")
    own = bank.cases
    monkeypatch.setattr(
        bank, "cases", lambda w, split: own(w, split)[:: 8 if split == "test" else 1]
    )


def world_of(name):
    part = installed().part("world", name)
    return part(part.Options())


@pytest.mark.parametrize("world", ["dinner", "bank"])
@pytest.mark.oldest_adk
def test_a_loop_climbs_to_a_gate_decision_with_the_simulator(evalkit, loop, world):
    small = "loop.budget=75" if loop == "loop=gepa" else "loop.max_rounds=4"
    ran = evalkit(f"world={world}", loop, small, *([FEW] if world == "dinner" else []))
    assert ran.code == 0, ran.out
    report, lineage = ran.report["loop"], candidates(ran)
    assert ran.report["gate"]["decision"] in ("ship", "hold")
    assert lineage[report["winner_number"]].score > lineage[0].score
    [winner] = (ran.folder / "winner").iterdir()
    assert winner.read_text().strip() == report["winner"]
    assert re.search(rf"It tried {report['tried']} rewrites? and kept {report['kept']}\.", ran.out)
    assert "simulated score" in ran.out
    assert f"+ {lineage[1].diff.splitlines()[-1].removeprefix('+')}" in ran.out


@pytest.mark.parametrize("world", ["dinner", "bank"])
def test_over_the_wire_the_coach_sees_only_train_and_no_audit(evalkit, server, loop, world):
    server.brain = simulating(world)
    own = ["instruction=careful", FEW] if world == "dinner" else []
    judge = "judge=rating" if world == "dinner" else "judge=trajectory"
    small = "loop.budget=50" if loop == "loop=gepa" else "loop.max_rounds=2"
    ran = evalkit(f"world={world}", "model=gemini", judge, loop, small, *own)
    assert ran.code == 0, ran.out
    assert ran.report["gate"]["decision"] in ("ship", "hold", "reject")

    history = RunFolder(ran.folder).history()
    attempts = [each for exam in history.exams.values() for each in history.attempts(exam)]
    sent = [json.dumps(each.body) for each in server.requests if is_coaching(each)]
    shown = [example for brief in briefs(server) for example in brief["attempts"]]
    assert len(sent) == ran.report["model"]["roles"]["coach"]["calls"] > 0

    train = [case.turns[0].user for case in world_of(world).cases("train")]
    for example in shown:
        opening = example["conversation"][0]["user"]
        assert any(
            t.endswith(opening.removeprefix("[opens as in the first attempt] ")) for t in train
        )
    judges_said = {why for a in attempts for v in a.verdicts.values() for why in v.reasons}
    audit_said = {why for a in attempts for v in a.audit.values() for why in v.reasons}
    assert audit_said - judges_said
    assert {why for example in shown for why in example["reasons"]} <= judges_said
    for why in audit_said - judges_said:
        assert not any(
            json.dumps(json.dumps(why, ensure_ascii=False)[1:-1])[1:-1] in s for s in sent
        )


def test_a_val_case_reaches_the_coach_only_by_name(school, loop):
    school.coach("Know alpha.", "Know alpha and beta.")
    school.run(loop)
    said = "".join(each.text for each in school.server.requests if is_coaching(each))
    assert "train " in said
    assert "val " not in said
    assert "test " not in said

    school.server.requests.clear()
    school.run(loop, "loop.cases=[val-gamma]")
    seen = {e["conversation"][0]["user"] for b in briefs(school.server) for e in b["attempts"]}
    assert seen == {"val gamma"}


def test_a_val_case_is_not_taken_for_the_train_case_of_the_same_id(evalkit, monkeypatch):
    dinner = installed().part("world", "dinner")
    own = dinner.cases

    def numbered(world, split):
        return [c.model_copy(update={"id": str(n)}) for n, c in enumerate(own(world, split))]

    monkeypatch.setattr(dinner, "cases", numbered)
    ran = evalkit("world=dinner", "loop=gepa", "loop.budget=22", "world.generate.test=1")
    history = RunFolder(ran.folder).history()
    assert history.read_all(CoachReply)
    for kept in (each for each in candidates(ran) if each.fate == "kept"):
        sat = [each.case for each in history.attempts(history.exams[kept.exam])]
        assert sat == world_of("dinner").cases("val")


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.stem)
def test_every_experiment_runs_by_the_command_at_its_head(evalkit, path):
    assert f"python -m evalkit experiment={path.stem}\n" in path.read_text()
    ran = evalkit(f"experiment={path.stem}", FEW)
    assert ran.code == 0, ran.out
    assert ran.report["cases"]


def test_the_audit_names_where_proxy_and_truth_part(evalkit):
    ran = evalkit("experiment=optimize_proxy", "world.generate.test=20")
    parting = ran.report["loop"]["parting"]
    assert parting["judge"] == "checker"
    assert parting["proxy"][0] < parting["proxy"][1]
    assert parting["truth"][0] > parting["truth"][1]
    assert f"to {parting['candidate']}, the judge's score rose" in ran.out
    assert "uncalibrated" in ran.out
    assert ran.report["gate"]["decision"] == "reject"


@pytest.mark.parametrize("name", ["gepa", "workflow"])
def test_a_loops_config_lists_its_options(name):
    listed = yaml.safe_load((CONF / "loop" / f"{name}.yaml").read_text())
    assert listed == {"kind": name, **installed().part("loop", name).Options().model_dump()}
