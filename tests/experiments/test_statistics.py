"""The expected values are from SciPy and statsmodels. The benchmark `verdicts` tries many more."""

from fractions import Fraction

import pytest

from studio.experiments.statistics import change_interval, rate_interval, sign_flip_p


def changes(gains, losses, same=0):
    return [Fraction(each) for each in [1] * gains + [-1] * losses + [0] * same]


def test_intervals_are_the_reference_librarys():
    assert rate_interval(15, 20) == pytest.approx((0.5312991223812559, 0.8881382985923344))
    assert rate_interval(0, 7) == pytest.approx((0, 0.3543304350666875))
    assert rate_interval(12.5, 30, 0.01) == pytest.approx((0.22140876696218778, 0.642109341074164))
    assert change_interval(changes(9, 2, 19)) == pytest.approx((0.0113273608775, 0.4261726391225))
    assert (rate_interval(0, 0), change_interval([])) == (None, None)


def test_p_values_are_the_reference_librarys():
    assert sign_flip_p(changes(9, 2, 19)) == sign_flip_p(changes(2, 9)) == 0.0654296875
    assert sign_flip_p([Fraction(each, 3) for each in (3, 2, 2, -1, 3, 1, 0, 2)]) == 0.046875
    assert sign_flip_p(changes(2600, 2400)) == pytest.approx(0.004883649737517494, rel=0.01)
    assert sign_flip_p(changes(3, 3)) == sign_flip_p(changes(0, 0, 5)) == 1
