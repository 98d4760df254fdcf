import random
import re
import runpy

import pytest

from evalkit import Transcript
from evalkit._util.errors import BadInput, Exit
from evalkit.core.transcript import Crash
from evalkit.gate.policy import Policy
from evalkit.gate.rule import decide
from support.attempts import GUARDED, is_permanent, side
from support.command import ROOT


def ask(before, after, **asked):
    return decide(before, after, GUARDED, policy=Policy(is_permanent=is_permanent, **asked))


def crash(attempts, number, kind="KeyError", site="tool refund", line=1):
    fault = f"The agent raised {kind}: {line}"
    found = Crash(type=kind, site=site, line=line) if site else None
    attempts[number].transcript = Transcript(fault=fault, crash=found)
    return attempts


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
    assert "hungry seats rose from 1 to 2" in found.reasons[0]
    assert found.cases_needed is None and "gate.tolerance.hungry_seats=" in found.reasons[-1]
    assert decide(before, after, {}).decision == "ship"


def test_hungry_seats_that_only_move_between_tables_do_not_hold_it():
    before, after = side("-" * 20, {0: 2}), side("--" + "+" * 18, {0: 1, 1: 1})
    assert decide(before, after, GUARDED).decision == "ship"


def test_significantly_more_hungry_seats_reject():
    found = decide(side("-" * 20), side("+" * 20, dict.fromkeys(range(6), 1)), GUARDED)
    assert found.decision == "reject"
    assert "hungry seats rose from 0 to 6, which is more than chance" in found.reasons[0]


@pytest.mark.parametrize(("audit", "figure"), [("-" * 8, "pass rate"), ([0.95] * 8, "score")])
def test_an_audit_that_is_significantly_worse_rejects_any_gain(audit, figure):
    found = decide(side("-" * 8, audit="+" * 8), side("+" * 8, audit=audit), GUARDED)
    assert found.decision == "reject"
    assert f"audit judge truth, the {figure}" in found.reasons[0]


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


@pytest.mark.parametrize("after", ["++--", "+-+-"])
def test_a_hold_with_no_gain_plans_for_a_modest_one(after):
    found = decide(side("++--"), side(after), GUARDED)
    assert found.cases_needed > 50
    assert "a gain of 10 points" in found.reasons[-1]


def test_the_simulation_tells_a_true_gain_from_none():
    script = runpy.run_path(str(ROOT / "benchmarks/gate_power.py"))
    rows = {each.name: each for each in script["SCENARIOS"]}
    names = "equal", "equal, an outage for the first fifth", "better"
    equal, outage, better = (script["simulate"](rows[name], 50, 0) for name in names)
    assert max(equal["ship"], outage["ship"]) <= 6 < 12 < equal["naive"]
    assert better["ship"] >= 44


def test_one_failure_in_hundreds_does_not_read_as_all_passing():
    found = decide(side("+" * 300), side("+" * 299 + "-"), GUARDED)
    assert "100% to 99.7% on 300 cases" in found.reasons[0]


def test_a_lone_case_is_not_plural():
    assert "on 1 case, " in decide(side("-"), side("+"), GUARDED).reasons[0]


def test_copies_are_not_more_cases():
    asks = {n: "Where is my order" + "?" * n for n in range(5)}
    found = ask(side("-" * 6, asks=asks), side("+" * 6, asks=asks))
    assert (found.decision, found.pass_rate.cases, found.pass_rate.folded) == ("hold", 2, 4)
    assert len(found.pass_rate.rose) == 6 and "4 cases folded" in found.reasons[1]


def test_a_fall_that_one_of_many_judges_would_show_by_chance_does_not_reject():
    before, after = side("-" * 30), side("+" * 30)
    for judge in range(6):
        marks = ["-" if n // 5 == judge else "+" for n in range(30)]
        old, new = (side(marks), side("+" * 30))[:: 1 if judge else -1]
        for attempt, source in zip([*before, *after], [*old, *new], strict=True):
            attempt.audit[f"j{judge}"] = source.verdicts["checker"]
    found = ask(before, after)
    assert found.judges["j0"].pass_rate.p_lower == 1 / 32 and found.decision == "ship"


def test_a_broken_critical_case_blocks_a_ship_even_among_copies_that_were_fixed():
    cases = {"critical": [0, 2], "asks": {0: "Hi", 1: "hi"}}
    found = ask(side("+" + "-" * 19, **cases), side("-+-" + "+" * 17, **cases))
    assert (found.decision, found.broken_critical, found.cases_needed) == ("hold", ["c0"], None)
    assert "1 critical case broke: c0." in found.reasons


@pytest.mark.parametrize(
    ("old", "decision"),
    [
        ({"line": 9}, "ship"),
        ({"site": None}, "ship"),
        ({"site": "tool find"}, "hold"),
        ({"kind": "ValueError"}, "hold"),
    ],
)
def test_a_new_kind_of_crash_blocks_a_ship(old, decision):
    found = ask(crash(side("-" * 10), 5, **old), crash(side("-" + "+" * 9), 0))
    assert found.decision == decision
    told = "A crash that the baseline never showed: KeyError in tool refund, on c0."
    assert (told in found.reasons) == (decision == "hold")


@pytest.mark.parametrize(
    ("cases", "broken", "decision"),
    [(60, 0, "ship"), (20, 0, "hold"), (60, 5, "hold"), (60, 15, "reject"), (600, 20, "ship")],
)
def test_a_margin_asks_for_no_worse(cases, broken, decision):
    found = ask(side("+" * cases), side("-" * broken + "+" * (cases - broken)), margin=0.1)
    assert found.decision == decision
    assert (found.pass_rate.interval[0] > -0.1) == (decision == "ship")


def test_the_cases_advised_for_a_margin_settle_it():
    needed = ask(side("+" * 20), side("+" * 20), margin=0.1).cases_needed
    assert ask(side("+" * needed), side("+" * needed), margin=0.1).decision == "ship"
    hopeless = ask(side("+" * 20), side("---" + "+" * 17), margin=0.1)
    assert hopeless.cases_needed is None and "no number of them" in hopeless.reasons[-1]


def test_a_margin_does_not_loosen_a_guard():
    assert ask(side("+" * 60), side("+" * 60, {0: 1}), margin=0.1).decision == "hold"


def test_the_tolerance_that_is_advised_ships_a_gain_beside_a_noisy_count():
    chance, shipped = random.Random(0), []

    def draw():
        return [
            side(mark * 60, {n: 1 for n in range(60) if chance.random() < 0.1}) for mark in "-+"
        ]

    while len(shipped) < 30:
        if (held := ask(*draw())).decision == "hold":
            name, size = re.search(r"gate.tolerance.(\w+)=([\d.]+)", held.reasons[-1]).groups()
            shipped.append(ask(*draw(), tolerance={name: float(size)}).decision == "ship")
    assert sum(shipped) >= 26


@pytest.mark.parametrize(
    ("cases", "rises", "decision"), [(20, 1, "hold"), (200, 8, "ship"), (60, 15, "reject")]
)
def test_a_rise_must_be_shown_to_be_within_its_tolerance(cases, rises, decision):
    after = side("+" * cases, dict.fromkeys(range(rises), 1))
    found = ask(side("-" * cases), after, tolerance=0.1)
    assert found.decision == decision and bool(found.cases_needed) == (decision == "hold")


def test_a_tolerance_that_applies_to_nothing_is_refused():
    with pytest.raises(BadInput, match="Did you mean 'hungry_seats'"):
        Policy(tolerance={"hungry": 0.1}).check(GUARDED)
    with pytest.raises(BadInput, match="None of these judges"):
        Policy(tolerance=0.1).check({"comparator": []})


@pytest.mark.parametrize("candidate", "P+")
def test_a_permanent_error_of_the_baselines_leaves_the_case_out(candidate):
    found = ask(side("P" + "-" * 9), side(candidate + "+" * 9))
    assert (found.decision, found.code, found.pass_rate.cases) == ("ship", Exit.DONE, 9)
    assert found.left_out == {"c0": "too long"} and "c0. too long" in found.reasons[-1]


def test_leaving_out_more_than_a_tenth_is_incomplete():
    found = ask(side("PP" + "-" * 17), side("PP" + "+" * 17))
    assert (found.decision, found.code) == ("hold", Exit.INCOMPLETE)
    assert "Resume" not in " ".join(found.reasons)


def test_a_permanent_error_of_the_candidates_alone_is_its_failure():
    found = ask(side("+" * 8), side("P" * 8))
    assert (found.decision, found.code, len(found.counted_as_failed)) == ("reject", Exit.DONE, 8)


def test_such_an_error_does_not_make_up_for_a_rise_in_a_guarded_count():
    assert ask(side("-" * 10, {0: 1}), side("P" + "+" * 9, {1: 1})).decision == "hold"


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [("P", "-", ["c0"]), ("P", "P", ["c0"]), ("!", "-", ["c0"]), ("P", "+", []), ("-", "-", [])],
)
def test_only_the_baselines_own_failure_excuses_a_critical_one(old, new, broken):
    sides = side(old + "-" * 19, critical=[0]), side(new + "+" * 19, critical=[0])
    found = decide(*sides, GUARDED, policy=Policy(is_permanent=is_permanent))
    assert (found.broken_critical, found.decision) == (broken, "hold" if broken else "ship")


def test_many_broken_cases_of_one_question_block_a_ship():
    asks = dict.fromkeys(range(12), "What is my balance?")
    sides = side("+" * 12 + "-" * 9, asks=asks), side("-" * 12 + "+" * 9, asks=asks)
    for attempt in (*sides[0], *sides[1]):
        attempt.case.user_id = attempt.case.id
    found = decide(*sides, GUARDED)
    assert (found.decision, found.pass_rate.cases) == ("hold", 10)
    assert "pass rate changed by -14 points" in found.reasons[0]
