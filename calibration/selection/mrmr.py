"""Minimum redundancy, maximum relevance, by the mutual information quotient (Ding and Peng 2005)."""

from dataclasses import dataclass

import numpy as np

from calibration.selection.base import Selector


@dataclass(kw_only=True, eq=False, repr=False)
class Mrmr(Selector):
    threshold_sd: float = 1.0
    """Each column is cut into three states, this far either side of its mean."""
    offset_bits: float = 0.01
    """Added to the redundancy, as Peng's own code does."""

    def _rank(self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> list[int]:
        deviations = values - values.mean(axis=0)
        cut = self.threshold_sd * values.std(axis=0, ddof=1)
        states = np.stack([deviations < -cut, np.abs(deviations) <= cut, deviations > cut], axis=2).astype(np.float32)
        relevance = _information_bits(states, np.eye(labels.max() + 1, dtype=np.float32)[labels, None])[:, 0]
        shared = _information_bits(states, states)
        redundancy = np.zeros(len(relevance))
        constant = np.ptp(values, axis=0) == 0
        allowed = [column for column in range(self.n_features_in_) if column not in self.exclude]
        kept = [allowed.index(column) for column in dict.fromkeys(self.keep)]
        order: list[int] = []
        for taken in range(len(relevance)):
            quotient = relevance / np.maximum(redundancy / max(taken, 1) + self.offset_bits, 1e-12)
            quotient[constant] = -1
            quotient[order] = -np.inf
            order.append(kept[taken] if taken < len(kept) else int(quotient.argmax()))
            redundancy += shared[order[-1]]
        return order


def _information_bits(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between each column of `first` and each of `second`. Both are row by column by state, with a 1 in the state."""
    joint = np.tensordot(first, second, axes=(0, 0)).astype(float) / len(first)
    apart = joint.sum(axis=1, keepdims=True) * joint.sum(axis=3, keepdims=True)
    ratio = np.divide(joint, apart, out=np.ones_like(joint), where=joint > 0)
    # Rounded, so that equal information is a tie whatever the order of the sum.
    return (joint * np.log2(ratio)).sum(axis=(1, 3)).round(12)
