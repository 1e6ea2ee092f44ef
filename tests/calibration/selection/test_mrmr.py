import numpy as np
import pytest
from sklearn.metrics import mutual_info_score

from calibration.selection.mrmr import Mrmr
from tests.calibration.selection.sockets import dense, planted


def bits(first, second):
    return mutual_info_score(first, second) / np.log(2)


@pytest.mark.parametrize(("offset_bits", "threshold_sd"), [(0.01, 1.0), (0.0, 0.5)])
def test_the_order_is_that_of_the_quotient_worked_with_scikit_learn(offset_bits, threshold_sd):
    values, labels, groups = dense(width=9, rows_per_hold=20)
    states = np.digitize((values - values.mean(axis=0)) / values.std(axis=0, ddof=1), [-threshold_sd, threshold_sd]).T
    order = [max(range(9), key=lambda it: bits(states[it], labels))]

    def quotient(column):
        redundancy = np.mean([bits(states[column], states[other]) for other in order])
        return bits(states[column], labels) / (redundancy + offset_bits)

    while len(order) < 9:
        order.append(max((column for column in range(9) if column not in order), key=quotient))
    assert Mrmr(offset_bits=offset_bits, threshold_sd=threshold_sd).fit(values, labels, groups).ranking_ == order


def test_a_copy_of_a_kept_channel_counts_as_redundant():
    values, labels, groups = planted(columns=(2, 5, 9))
    values[:, 11] = values[:, 2]
    assert set(Mrmr(keep=[11], exclude=[0]).fit(values, labels, groups).ranking_[:3]) == {11, 5, 9}
