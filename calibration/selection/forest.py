"""A random forest's out-of-bag permutation importance, which scikit-learn's own forest does not give."""

from typing import Any

import numpy as np
import sklearn
from sklearn.tree import DecisionTreeClassifier


def permutation_importance(
    values: np.ndarray, labels: np.ndarray, trees: int, rows_per_tree: int | None, random: np.random.Generator
) -> np.ndarray:
    """Each column's mean drop in a tree's accuracy when it is shuffled, over the standard error of that mean.

    With `rows_per_tree`, a tree draws only that many rows, and is tested on at most as many others.
    """
    values = np.ascontiguousarray(values, np.float32)
    size = min(len(values), rows_per_tree or len(values))
    drops = np.zeros((trees, values.shape[1]))
    # Seeding a RandomState takes as long as growing a small tree, so the trees share one.
    tree = DecisionTreeClassifier(max_features="sqrt", random_state=np.random.RandomState(random.integers(2**32)))
    with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
        for drop in drops:
            bag = random.integers(len(values), size=size)
            others = random.permutation(np.flatnonzero(np.bincount(bag, minlength=len(values)) == 0))[:size]
            if len(others):
                tree.fit(values[bag], labels[bag], check_input=False)
                shift = int(random.integers(len(others)))
                drop[:] = accuracy_drops(tree, values[others], labels[others], shift)
    error = drops.std(axis=0, ddof=1) / np.sqrt(trees)
    return np.divide(drops.mean(axis=0), error, out=np.zeros_like(error), where=error > 0)


def accuracy_drops(tree: Any, values: np.ndarray, labels: np.ndarray, shift: int) -> np.ndarray:
    """The rows are in random order, so rolling a column down by `shift` shuffles it.

    Only the columns on a row's own path can change its leaf, so only those pairs are tried.
    """
    nodes = tree.tree_
    verdicts = tree.classes_[nodes.value[:, 0].argmax(axis=1)]
    paths = nodes.decision_path(values)
    on_path = np.zeros((len(values), values.shape[1] + 2), bool)
    # A leaf's feature is -2, which falls in the two spare columns.
    on_path[np.repeat(np.arange(len(values)), np.diff(paths.indptr)), nodes.feature[paths.indices]] = True
    rows, columns = np.nonzero(on_path[:, :-2])
    changed = values[rows]
    changed[np.arange(len(rows)), columns] = values[rows - shift, columns]
    before, after = (verdicts[nodes.apply(values)] == labels)[rows], verdicts[nodes.apply(changed)] == labels[rows]
    return np.bincount(columns, before.astype(float) - after, minlength=values.shape[1]) / len(values)
