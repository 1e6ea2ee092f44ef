import pytest
from scipy.stats import ttest_rel

from calibration.studies.significance import PairedTest, paired_test


def test_the_p_value_and_interval_are_scipys():
    first, second = [0.81, 0.9, 0.77, 0.85, 0.93], [0.8, 0.84, 0.79, 0.78, 0.86]
    ours, peer = paired_test(first, second), ttest_rel(first, second)
    assert (ours.p, ours.low, ours.high) == pytest.approx((peer.pvalue, *peer.confidence_interval()))


def test_equal_folds_give_a_p_of_one_despite_rounding():
    assert paired_test([0.1 + 0.2, 0.6 + 0.3], [0.3, 0.9]) == PairedTest(0, 0, 0, 1)
