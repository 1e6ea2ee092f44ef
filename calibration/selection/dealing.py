"""Seeded folds and samples that keep the classes in proportion."""

import numpy as np


def deal(labels: np.ndarray, folds: int, random: np.random.Generator, groups: np.ndarray | None = None) -> np.ndarray:
    """Each row's fold. If there are two `groups` or more, each stays whole, and there may be fewer folds."""
    if groups is not None and len(names := np.unique(groups)) > 1:
        return (random.permutation(len(names)) % folds)[np.searchsorted(names, groups)]
    return np.argsort(_shuffled_by_class(labels, random)) % folds


def sample(labels: np.ndarray, most: int, random: np.random.Generator) -> np.ndarray:
    """The places of at most `most` rows, in order."""
    count = min(most, len(labels))
    return np.sort(_shuffled_by_class(labels, random)[np.arange(count) * len(labels) // count])


def _shuffled_by_class(labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return np.lexsort((random.random(len(labels)), labels))
