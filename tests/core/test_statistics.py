from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from evalkit import Attempt, Case, Transcript, Verdict
from evalkit.core import paired
from evalkit.core.stats import summarise, wilson


def attempts(**cases):
    statuses = {"+": ("passed", 1), "-": ("failed", 0), "!": ("error", None)}
    return [
        Attempt(
            case=Case(id=name, turns=[]),
            repeat=n,
            transcript=Transcript(),
            verdicts={"j": Verdict(status=statuses[mark][0], score=statuses[mark][1])},
        )
        for name, marks in cases.items()
        for n, mark in enumerate(marks)
    ]


def compare(differences):
    after = {str(n): each for n, each in enumerate(differences)}
    return paired.compare(dict.fromkeys(after, 0), after)


@pytest.mark.parametrize(("passes", "cases"), [(0, 1), (3, 8), (8, 8), (0, 60), (81, 263)])
def test_wilson_is_scipys(passes, cases):
    expected = stats.binomtest(passes, cases).proportion_ci(method="wilson")
    assert wilson(passes, cases) == pytest.approx(tuple(expected))


def test_no_case_has_no_interval():
    assert wilson(0, 0) is None


def test_repeats_are_averaged_first_and_errors_left_out():
    summary = summarise(attempts(a="++++", b="-!!!", c="!!!!"))
    assert (summary.pass_rate, summary.graded_cases) == (0.5, 2)
    assert summary.interval == wilson(1, 2)
    assert summary.counts == {"passed": 4, "failed": 1, "error": 7, "skipped": 0}


def test_pass_hat_k():
    found = summarise(attempts(a="+++-", b="++++")).pass_hat_k
    assert found == pytest.approx({1: 7 / 8, 2: 3 / 4, 3: 5 / 8, 4: 1 / 2})


@pytest.mark.parametrize(("fixed", "broken"), [(3, 0), (5, 0), (12, 4), (2, 9), (300, 260)])
def test_one_attempt_a_case_gives_the_exact_sign_test(fixed, broken):
    found = compare([1] * fixed + [-1] * broken + [0] * 7)
    for p, side in ((found.p_higher, "greater"), (found.p_lower, "less")):
        assert p == pytest.approx(stats.binomtest(fixed, fixed + broken, alternative=side).pvalue)


@settings(max_examples=40)
@given(st.lists(st.integers(-6, 6), min_size=1, max_size=8))
def test_few_differences_give_the_p_of_every_flip_counted(sixths):
    sums = [np.dot(signs, sixths) for signs in product((1, -1), repeat=len(sixths))]
    found = compare([each / 6 for each in sixths])
    assert found.p_higher == pytest.approx(np.mean([each >= sum(sixths) for each in sums]))
    assert found.p_lower == pytest.approx(np.mean([each <= sum(sixths) for each in sums]))
    assert found.interval[0] < found.interval[1]


def test_many_differences_give_a_seeded_p_near_the_t_tests():
    differences = list(np.random.default_rng(1).normal(0.05, 0.3, 60))
    found = compare(differences)
    expected = stats.ttest_1samp(differences, 0, alternative="greater").pvalue
    assert found.p_higher == pytest.approx(expected, abs=0.02)
    assert found == compare(differences)


@pytest.mark.parametrize(("fixed", "broken", "cases"), [(3, 0, 8), (0, 0, 10), (15, 3, 60)])
def test_the_interval_is_walds_with_half_a_case_added_to_each_cell(fixed, broken, cases):
    b, c, n = fixed + 0.5, broken + 0.5, cases + 2
    expected = stats.norm.interval(0.95, (b - c) / n, (b + c - (b - c) ** 2 / n) ** 0.5 / n)
    found = compare([1] * fixed + [-1] * broken + [0] * (cases - fixed - broken))
    assert found.interval == pytest.approx(expected)


def test_only_shared_cases_are_compared():
    found = paired.compare({"a": 0, "b": 1}, {"a": 1, "c": 0})
    assert (found.cases, found.difference, found.rose, found.fell) == (1, 1, ["a"], [])
    assert paired.compare({"a": 1}, {"b": 1}) is None


@pytest.mark.parametrize(("gain", "flips"), [(0.2, 0.3), (0.1, 0.1), (0.1, 0.5), (0.4, 0.4)])
def test_the_cases_needed_give_the_exact_test_about_the_promised_power(gain, flips):
    cases = paired.cases_needed(gain, flips)
    moved = np.arange(1, cases + 1)
    too_few = stats.binom.isf(paired.ALPHA, moved, 0.5)
    wins = stats.binom.sf(too_few, moved, (1 + gain / flips) / 2)
    assert 0.8 < stats.binom.pmf(moved, cases, flips) @ wins < 0.95
