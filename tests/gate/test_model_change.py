"""Gating a change of model, and what the change does to cost, tokens and latency."""

from collections import Counter
from pathlib import Path

import pytest

from evalkit.core.case import Case, Turn
from evalkit.core.transcript import Exchange, ModelCall, Transcript
from evalkit.core.verdict import Attempt
from evalkit.stats.usage_change import compare_usage
from support import own
from support.server import Status

CHEAP = ("model=gemini", "model.name=cheap", "model.price_in=1", "model.price_out=1")
DEAR = ("baseline_model=auto", "baseline_model.price_in=4", "baseline_model.price_out=4")


def test_a_cheaper_model_that_is_no_worse_ships(school, server):
    server.brain = lambda request: "yes"
    ran = school.run("task=gate", *CHEAP, *DEAR, "margin=0.1")
    gate, asked = ran.report["gate"], Counter("/cheap:" in each.path for each in server.requests)
    assert (ran.code, asked, ran.report["model"]["calls"]) == (0, {True: 40, False: 40}, 80)
    assert gate["models"] == {"baseline": ["gemini-2.5-flash"], "candidate": ["cheap"]}
    assert gate["headline"].startswith("The new model (cheap) made no difference that matters")
    cost = gate["usage"]["cost"]
    assert cost["before"] == pytest.approx(4 * cost["after"])
    assert 40 * (cost["before"] + cost["after"]) == pytest.approx(ran.report["model"]["cost"])
    assert "-75%" in ran.out and "−75%" in (ran.folder / "report.html").read_text("utf-8")

    install = school.evalkit("task=install", f"run={ran.folder}")
    assert install.code == 1 and "set the model to cheap" in install.out
    resumed = school.evalkit(f"resume={ran.folder}", "baseline_model=gemini")
    assert resumed.code == 2 and "model changed" in resumed.out


def test_list_prices_are_said_to_be_dollars(school):
    ran = school.run("task=gate", "model=gemini", "baseline_model=auto")
    assert "US$" in ran.out.partition("per attempt")[2].partition("tokens in")[0]


def test_an_instruction_that_won_on_another_model_waits_for_that_model(school):
    ran = school.run("task=gate", "instruction=new.txt", *CHEAP, *DEAR)
    install = school.evalkit("task=install", f"run={ran.folder}")
    assert (ran.code, install.code, Path("instructions").exists()) == (0, 1, False)
    assert "measured on cheap, but the agent is on gemini-2.5-flash" in install.out


def test_only_a_gate_takes_a_baseline_model(school, server):
    ran = school.run(*DEAR)
    assert (ran.code, server.requests) == (2, [])
    assert "task=gate" in ran.out


def test_a_call_keeps_how_long_it_waited_to_be_tried_again(evalkit, server):
    faults = [Status(429, headers={"Retry-After": "0.2"})]
    server.brain = lambda request: faults.pop() if faults else "Hello."
    [transcript] = own.transcripts(own.examine(evalkit))
    assert 0.2 <= transcript.model_calls[0].waited <= transcript.latency


def attempt(name, seconds, error=None, waited=0, **call):
    turn = Exchange(user=name, model_calls=[ModelCall(model="m", **call)])
    transcript = Transcript(turns=[turn], latency=seconds, waited=waited, error=error)
    return Attempt(case=Case(id=name, turns=[Turn(user=name)]), transcript=transcript, verdicts={})


def test_errors_waits_cached_replies_and_unknown_prices_skew_no_figure():
    before = [attempt(name, 4, cost=1) for name in "abcd"]
    after = [
        attempt("a", 6, cost=1, waited=5),
        attempt("b", 3),
        attempt("c", 0, cost=1, cached=True),
        attempt("d", 0, error="The model failed."),
    ]
    usage = compare_usage(before, after, ["USD"])
    assert (usage.cost, usage.input_tokens.cases, usage.seconds.after) == (None, 3, 2)
    # Differences of -3 and -1 have a standard error of 1, and t(0.95, 1) is 6.314.
    assert usage.seconds.interval == pytest.approx((-8.314, 4.314), abs=1e-3)


def test_a_dry_run_plans_each_side_on_its_own_model(school, server):
    def plan(*arguments):
        return school.run("task=gate", "dry_run=true", *CHEAP, *arguments).report["plan"]

    alike, apart = plan("instruction=new.txt"), plan("instruction=new.txt", *DEAR)
    assert (apart["attempts"], server.requests) == (alike["attempts"], [])
    assert apart["cost"][1] == pytest.approx(2.5 * alike["cost"][1], rel=0.01)
    assert plan(*DEAR, "gate.sequential=true")["model_calls"] == [60, 80]
