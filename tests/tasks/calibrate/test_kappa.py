import numpy as np
import pytest

from evalkit.tasks.calibrate.kappa import kappa

CELLS = [(True, True), (True, False), (False, True), (False, False)]


def cases(*counts, repeats=1):
    return [[cell] * repeats for cell, n in zip(CELLS, counts, strict=True) for _ in range(n)]


def test_kappa_is_agreement_beyond_chance():
    # They agree on 70%, and would on 50% by chance.
    value, (low, high) = kappa(cases(20, 5, 10, 15))
    assert value == pytest.approx(0.4)
    assert 0.1 < low < 0.2 and 0.6 < high < 0.7


@pytest.mark.parametrize("counts", [(0, 0, 0, 0), (9, 0, 0, 0), (0, 0, 0, 9)])
def test_it_is_undefined_where_both_always_say_one_thing(counts):
    assert kappa(cases(*counts)) is None


def test_a_few_cases_that_agree_prove_little():
    value, (low, _) = kappa(cases(1, 0, 0, 1))
    assert value == 1 and low < 0
    assert kappa(cases(30, 0, 0, 30))[1][0] > 0.85


def test_repeats_of_a_case_add_no_certainty():
    assert kappa(cases(3, 1, 1, 3, repeats=20)) == kappa(cases(3, 1, 1, 3))


def test_each_case_weighs_the_same():
    assert kappa([*cases(3, 0, 1, 3), [(True, False)] * 50])[0] == pytest.approx(0.5)


def test_the_interval_usually_holds_the_true_kappa():
    draws = np.random.default_rng(0).multinomial(20, [0.4, 0.1, 0.1, 0.4], 150)
    intervals = [kappa(cases(*counts))[1] for counts in draws]
    assert np.mean([low <= 0.6 <= high for low, high in intervals]) > 0.9
