"""Relief-F: a column is good if it differs more to a row's nearest misses than to its nearest hits."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from calibration.selection.base import Selector

_BLOCK_ROWS = 128


@dataclass(kw_only=True, eq=False, repr=False)
class ReliefF(Selector):
    neighbours: int = 5

    def _rank(self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
        # A constant column weighs 0, which would put it ahead of useful ones that weigh a little less.
        return np.lexsort((-relieff_weights(values, labels, self.neighbours), np.ptp(values, axis=0) == 0))


def relieff_weights(values: np.ndarray, labels: np.ndarray, neighbours: int = 5) -> np.ndarray:
    """Labels count from 0. A class with too few rows gives the neighbours that it has."""
    span = np.ptp(values, axis=0)
    scaled = (values - values.min(axis=0)) / np.where(span > 0, span, 1)
    classes = [scaled[labels == label] for label in np.unique(labels)]
    weights = np.zeros(values.shape[1])
    for own in classes:
        for other in classes:
            if other is own:
                weights -= _neighbour_gaps(own, own, min(neighbours, len(own) - 1))
            else:
                share = len(other) / (len(values) - len(own))
                weights += share * _neighbour_gaps(own, other, min(neighbours, len(other)))
    return weights / len(values)


def _neighbour_gaps(rows: np.ndarray, pool: np.ndarray, neighbours: int) -> np.ndarray:
    """Each column's mean gap from a row to its nearest others in `pool`, summed over the rows."""
    total = np.zeros(rows.shape[1])
    for start in range(0, len(rows), _BLOCK_ROWS):
        block = rows[start : start + _BLOCK_ROWS]
        places = np.arange(len(block))
        distances = cdist(block, pool, "cityblock")
        if rows is pool:
            distances[places, start + places] = np.inf
        # For a few neighbours this is quicker than a partition, and a tie goes to the first row.
        for _ in range(neighbours):
            nearest = distances.argmin(axis=1)
            distances[places, nearest] = np.inf
            total += np.abs(block - pool[nearest]).sum(axis=0) / neighbours
    return total
