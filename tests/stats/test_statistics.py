import pytest
from scipy import stats

from evalkit import Attempt, Case, Transcript, Verdict
from evalkit.stats.summary import summarise, wilson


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


def test_a_failing_case_that_lacks_an_attempt_does_not_raise_pass_hat_k():
    found = summarise(attempts(a="++++", b="+++-", c="+--")).pass_hat_k
    assert found[4] == pytest.approx(1 / 3)


def test_pass_hat_k():
    found = summarise(attempts(a="+++-", b="++++")).pass_hat_k
    assert found == pytest.approx({1: 7 / 8, 2: 3 / 4, 3: 5 / 8, 4: 1 / 2})
