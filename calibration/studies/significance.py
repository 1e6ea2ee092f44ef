"""The paired t-test, for comparing two methods fold by fold."""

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
    """Needs two pairs or more. Folds share training rows, so a large p does not show that two methods are alike."""
    differences = np.subtract(first, second, dtype=float).round(12)
    mean, freedom = float(differences.mean()), len(differences) - 1
    if np.ptp(differences) == 0:
        return PairedTest(mean, mean, mean, float(mean == 0))
    error = float(differences.std(ddof=1) / np.sqrt(len(differences)))
    margin = error * float(stdtrit(freedom, 1 - ALPHA / 2))
    return PairedTest(mean, mean - margin, mean + margin, 2 * float(stdtr(freedom, -abs(mean) / error)))
