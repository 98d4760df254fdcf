import runpy

import pytest

from evalkit import Attempt, Case, Transcript, Verdict
from evalkit._util.errors import Exit
from evalkit.runner.gate.rule import decide
from support.command import ROOT

GUARDED = {"checker": ["hungry_seats"]}


def verdict(mark, hungry=0):
    """`mark` is + for a pass, - for a failure, ! for an error, . for a skip, or a passing score."""
    if mark in ("!", "."):
        return Verdict(status="error" if mark == "!" else "skipped")
    score = {"+": 1, "-": 0}.get(mark, mark)
    status = "failed" if mark == "-" else "passed"
    return Verdict(status=status, score=score, counts={"hungry_seats": hungry} if hungry else {})


def side(marks, hungry=None, audit=None, repeat=0):
    return [
        Attempt(
            case=Case(id=f"c{n}", turns=[]),
            repeat=repeat,
            transcript=Transcript(),
            verdicts={"checker": verdict(mark, (hungry or {}).get(n, 0))},
            audit={"truth": verdict(audit[n])} if audit else {},
        )
        for n, mark in enumerate(marks)
    ]


def test_three_of_eight_to_six_of_eight_does_not_ship():
    found = decide(side("+++-----"), side("++++++--"), GUARDED)
    assert (found.decision, found.code) == ("hold", Exit.DONE)
    assert found.pass_rate.p_higher == pytest.approx(0.125)
    assert found.pass_rate.rose == ["c3", "c4", "c5"]
    assert 8 < found.cases_needed < 30
    assert f"About {found.cases_needed} test cases" in found.reasons[-1]


@pytest.mark.parametrize(("fixed", "decision"), [(4, "hold"), (5, "ship")])
def test_five_fixed_and_none_broken_is_the_least_that_ships(fixed, decision):
    assert decide(side("-" * fixed), side("+" * fixed), GUARDED).decision == decision


def test_repeats_are_not_more_cases():
    before = [each for n in range(10) for each in side("----", repeat=n)]
    after = [each for n in range(10) for each in side("++++", repeat=n)]
    assert decide(before, after, GUARDED).decision == "hold"


def test_a_significant_gain_that_leaves_more_seats_hungry_does_not_ship():
    before, after = side("-" * 20, {0: 1}), side("-" + "+" * 19, {0: 2})
    found = decide(before, after, GUARDED)
    assert found.pass_rate.p_higher < 0.001
    assert found.decision == "hold"
    assert "checker counts more hungry seats (1 to 2)" in found.reasons[1]
    assert found.cases_needed > 20
    assert decide(before, after, {}).decision == "ship"


def test_hungry_seats_that_only_move_between_tables_do_not_hold_it():
    before, after = side("-" * 20, {0: 2}), side("--" + "+" * 18, {0: 1, 1: 1})
    assert decide(before, after, GUARDED).decision == "ship"


def test_significantly_more_hungry_seats_reject():
    found = decide(side("-" * 20), side("+" * 20, dict.fromkeys(range(6), 1)), GUARDED)
    assert found.decision == "reject"
    assert found.reasons == ["checker counts significantly more hungry seats (0 to 6, p = 0.016)."]


@pytest.mark.parametrize(("audit", "figure"), [("-" * 8, "pass rate"), ([0.95] * 8, "score")])
def test_an_audit_that_is_significantly_worse_rejects_any_gain(audit, figure):
    found = decide(side("-" * 8, audit="+" * 8), side("+" * 8, audit=audit), GUARDED)
    assert found.decision == "reject"
    assert f"audit judge truth is significantly worse ({figure}" in found.reasons[0]


def test_a_judge_that_passes_fewer_rejects_even_where_its_mean_score_rose():
    before, after = side([0.5] * 30), side("-" * 6 + "+" * 24)
    found = decide(before, after, GUARDED)
    assert found.judges["checker"].score.difference > 0
    assert found.decision == "reject"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (side("!" + "-" * 9), side("+" * 10)),
        (side("-" * 10), side("!" + "+" * 9)),
        (side("-" * 10, audit="+" * 10), side("+" * 10, audit="!" + "+" * 9)),
    ],
)
def test_one_error_anywhere_blocks_a_ship(before, after):
    found = decide(before, after, GUARDED)
    assert (found.decision, found.errors, found.code) == ("hold", 1, Exit.INCOMPLETE)
    assert found.cases_needed is None


def test_errors_are_not_failures():
    found = decide(side("+" * 10), side("!" * 10), GUARDED)
    assert (found.decision, found.pass_rate, found.code) == ("hold", None, Exit.INCOMPLETE)


def test_skipped_cases_are_left_out():
    found = decide(side(".-----"), side("++++++"), GUARDED)
    assert (found.decision, found.pass_rate.cases) == ("ship", 5)


@pytest.mark.parametrize("after", ["++--", "+-+-", "+---"])
def test_a_hold_with_no_gain_plans_for_a_modest_one(after):
    found = decide(side("++--"), side(after), GUARDED)
    assert found.cases_needed > 50
    assert "a gain of 10 points" in found.reasons[-1]


def test_the_simulation_tells_a_true_gain_from_none():
    simulate = runpy.run_path(str(ROOT / "benchmarks/gate_power.py"))["simulate"]
    equal, better = (simulate(0.5, to, 0, trials=100, cases=60, seed=0) for to in (0.5, 0.8))
    assert equal["ship"] <= 10 < 25 < equal["naive"]
    assert better["ship"] >= 90


def test_one_failure_in_hundreds_does_not_read_as_all_passing():
    found = decide(side("+" * 300), side("+" * 299 + "-"), GUARDED)
    assert "100% to 99.7% on 300 cases" in found.reasons[0]


def test_a_lone_case_is_not_plural():
    assert "on 1 case, " in decide(side("-"), side("+"), GUARDED).reasons[0]
