import random
from collections import Counter
from itertools import product
from math import sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evalkit._util import phrases
from evalkit.stats import bounds, paired, sign_flip
from evalkit.stats.figures import list_metrics
from evalkit.stats.summary import Z95
from support.attempts import GUARDED, side


def compare(differences):
    after = {str(n): each for n, each in enumerate(differences)}
    return paired.Pairs(dict.fromkeys(after, 0), after).compare()


def flips(fixed, broken, cases):
    return [1] * fixed + [-1] * broken + [0] * (cases - fixed - broken)


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (3, 0), (5, 0), (12, 4), (2, 9), (300, 260)])
def test_one_attempt_a_case_gives_the_exact_sign_test(fixed, broken):
    found = compare(flips(fixed, broken, fixed + broken + 7))
    for p, way in ((found.p_higher, "greater"), (found.p_lower, "less")):
        exact = stats.binomtest(fixed, fixed + broken, alternative=way).pvalue if fixed else 1
        assert p == pytest.approx(exact)


@settings(max_examples=40)
@given(st.lists(st.integers(-6, 6), min_size=1, max_size=8))
def test_few_differences_give_the_p_of_every_flip_counted(sixths):
    sums = [np.dot(signs, sixths) for signs in product((1, -1), repeat=len(sixths))]
    found = compare([each / 6 for each in sixths])
    assert found.p_higher == pytest.approx(np.mean([each >= sum(sixths) for each in sums]))
    assert found.p_lower == pytest.approx(np.mean([each <= sum(sixths) for each in sums]))
    assert found.interval[0] < found.interval[1]


def test_many_differences_give_a_seeded_p_near_the_t_tests():
    differences = list(np.random.default_rng(1).normal(0.03, 0.3, 150))
    found = compare(differences)
    expected = stats.ttest_1samp(differences, 0, alternative="greater").pvalue
    assert found.p_higher == pytest.approx(expected, abs=0.02)
    assert found == compare(differences)


def test_only_shared_cases_are_compared():
    found = paired.Pairs({"a": 0, "b": 1}, {"a": 1, "c": 0}).compare()
    assert (found.cases, found.difference, found.rose, found.fell) == (1, 1, ["a"], [])


@pytest.mark.parametrize(
    ("fixed", "broken", "cases"), [(0, 0, 10), (3, 0, 8), (0, 4, 30), (1, 7, 21), (132, 107, 1144)]
)
def test_the_bound_solves_tangos_equation(fixed, broken, cases):
    low = bounds.bound_by_score(flips(fixed, broken, cases), Z95)
    b = -fixed - broken + (2 * cases - fixed + broken) * low
    breaks = (sqrt(b**2 + 8 * cases * broken * low * (1 - low)) - b) / (4 * cases)
    z = (fixed - broken - cases * low) / sqrt(cases * (2 * breaks + low * (1 - low)))
    assert z == pytest.approx(Z95, abs=1e-4)


def test_the_bound_is_that_of_rs_propcis():
    differences = flips(132, 107, 1144)  # scoreci.mp(107, 132, 1144, 0.95)
    ends = [sign * bounds.bound_by_score([sign * d for d in differences], Z95) for sign in (1, -1)]
    assert ends == pytest.approx([-0.00466, 0.04849], abs=1e-5)


@pytest.mark.parametrize(("cases", "margin"), [(13, 0.2), (25, 0.1), (60, 0.1), (60, 0.05)])
def test_a_fall_of_exactly_the_margin_is_ruled_out_at_most_one_time_in_twenty(cases, margin):
    ruled_out = []
    for fixed in range(cases + 1):
        for broken in range(cases + 1 - fixed):
            if not paired.is_no_worse(compare(flips(fixed, broken, cases)), margin):
                break
            ruled_out.append((fixed, broken, cases - fixed - broken))
    for fixes in (1e-9, 0.02, 0.1, 0.3):
        chances = [fixes, fixes + margin, 1 - 2 * fixes - margin]
        assert 0 < stats.multinomial.pmf(ruled_out, cases, chances).sum() <= 0.05


def test_small_changes_in_a_few_cases_do_not_rule_out_a_case_that_breaks_outright():
    assert not paired.is_no_worse(compare([0.25, -0.25] + [0] * 10), 0.1)


def test_the_interval_and_the_word_agree():
    chance, words = random.Random(0), Counter()
    for _ in range(60):
        cases, rates = chance.choice([6, 12, 25]), [chance.uniform(0.2, 0.9) for _ in "ba"]
        before, after = (
            [
                attempt
                for repeat in range(2 if cases == 12 else 1)
                for attempt in side(
                    ["+" if chance.random() < rate else "-" for _ in range(cases)],
                    {n: chance.randrange(3) for n in range(cases) if chance.random() > rate},
                    [round(rate * chance.random(), 2) for _ in range(cases)],
                    repeat,
                )
            ]
            for rate in rates
        )
        for row in paired.compare_exams(before, after, list_metrics(after, GUARDED)):
            low, high = row.change.interval
            assert low <= row.change.difference <= high
            for ends in ((low, high), (float(phrases.points(low)), float(phrases.points(high)))):
                assert (ends[0] > 0 or ends[1] < 0) == bool(row.significant)
            words[row.significant, row.p_adjusted is not None] += 1
    assert all(words[each, True] for each in ("better", "worse", None))


def test_unrelated_metrics_share_the_chance_of_a_false_alarm():
    six = [1] * 6 + [0] * 6
    assert sign_flip.adjust([six, six[::-1]]) == pytest.approx([1 - (63 / 64) ** 2] * 2)


def test_the_weaker_of_two_findings_pays_nothing_for_the_stronger():
    assert sign_flip.adjust([[1] * 8 + [0] * 5, [0] * 8 + [1] * 5])[1] == 1 / 32


def test_metrics_that_move_together_or_not_at_all_cost_nothing():
    family = [[1] * 5, [0.2, 0.3, 0.5, 0.1, 0.9], [2, 1, 1, 3, 1], [0] * 5]
    assert sign_flip.adjust(family) == [1 / 32, 1 / 32, 1 / 32, 1]


def test_evidence_is_the_mean_wealth_of_four_bets():
    wealth = np.mean([(1 + bet) ** 12 * (1 - bet) ** 2 for bet in (0.2, 0.4, 0.6, 0.8)])
    assert bounds.Evidence(0, {1: 12, -1: 2, 0: 30}).p == pytest.approx(1 / wealth)
    assert (bounds.Evidence(0, {1: 9000}).p, bounds.Evidence(0, {-1: 9000}).p) == (0, 1)


@pytest.mark.parametrize(("gain", "share"), [(0.2, 0.3), (0.1, 0.1), (0.1, 0.5), (0.4, 0.4)])
def test_the_cases_needed_give_the_exact_test_about_the_promised_power(gain, share):
    cases = paired.cases_needed(gain, share)
    moved = np.arange(1, cases + 1)
    too_few = stats.binom.isf(bounds.ALPHA, moved, 0.5)
    wins = stats.binom.sf(too_few, moved, (1 + gain / share) / 2)
    assert 0.8 < stats.binom.pmf(moved, cases, share) @ wins < 0.95


def test_rounding_never_carries_a_figure_onto_what_it_is_held_against():
    assert [phrases.points(each) for each in (0.256, 0.004, -0.0003, -0.0)] == [
        "+26",
        "+0.4",
        "-0.03",
        "0",
    ]
    assert phrases.points(-0.104, apart_from=-0.1) == "-10.4"
    assert [phrases.p_value(p, bare=True) for p in (0.0504, 0.05, 0.0312)] == [
        "0.0504",
        "0.050",
        "0.031",
    ]
