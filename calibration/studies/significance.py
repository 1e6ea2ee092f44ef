"""The paired t-test, for comparing two methods fold by fold."""

import statistics
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

ALPHA = 0.05


@dataclass(frozen=True)
class PairedTest:
    difference: float
    """The mean of first minus second."""
    low: float
    high: float
    """The ends of the difference's 95 % interval."""
    p: float
    """Two-sided."""

    @property
    def significant(self) -> bool:
        return self.p < ALPHA


def paired_test(first: ArrayLike, second: ArrayLike) -> PairedTest:
    """Needs two folds or more. Folds share training rows, so a large p does not show that two methods are alike.

    Each argument may have a row for each repeat. Repeats use the same data again, so they steady the mean and the
    variance over folds, but count as one.
    """
    differences = np.subtract(first, second, dtype=float).round(12)
    values, folds = differences.ravel().tolist(), differences.shape[-1]
    # Exact sums, so that identical repeats give exactly what one does.
    mean = round(statistics.mean(values), 12)
    if np.ptp(differences) == 0:
        return PairedTest(mean, mean, mean, float(mean == 0))
    error = float(np.sqrt(statistics.pvariance(values) / (folds - 1)))
    margin = error * float(stdtrit(folds - 1, 1 - ALPHA / 2))
    return PairedTest(mean, mean - margin, mean + margin, 2 * float(stdtr(folds - 1, -abs(mean) / error)))
