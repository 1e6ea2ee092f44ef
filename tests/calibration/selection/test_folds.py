import subprocess
import sys

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from calibration.selection.folds import count_errors, make_folds
from calibration.selection.forward import rank_forward, score_steps
from controld.errors import InputError
from tests.calibration.selection.sockets import dense


def refitted(values, labels, groups, **settings):
    lda = LinearDiscriminantAnalysis(**settings)
    return cross_val_predict(lda, values, labels, groups=groups, cv=LeaveOneGroupOut())


def textbook_errors(values, labels, groups):
    """scikit-learn's solvers differ on the pooled covariance's divisor, which matters when priors differ."""
    errors = 0
    for group in np.unique(groups):
        x, y = values[groups != group], labels[groups != group]
        classes, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
        means = np.array([x[y == label].mean(axis=0) for label in classes])
        residuals = x - means[codes]
        weights = np.linalg.solve(residuals.T @ residuals / (len(x) - len(classes)), means.T)
        scores = values[groups == group] @ weights - 0.5 * (means.T * weights).sum(axis=0) + np.log(counts / len(x))
        errors += np.count_nonzero(classes[scores.argmax(axis=1)] != labels[groups == group])
    return errors


def test_cached_statistics_give_the_errors_of_refitting():
    values, labels, groups = dense(width=15, rows_per_hold=20)
    masks = np.random.default_rng(0).random((12, 15)) < 0.6
    folds = make_folds(values, labels, groups)
    predictions = [refitted(values[:, mask], labels, groups) for mask in masks]
    assert count_errors(folds, masks).tolist() == [np.count_nonzero(it != labels) for it in predictions]
    assert (sum(fold.confusion(masks[0]) for fold in folds) == confusion_matrix(labels, predictions[0])).all()


def test_uneven_and_missing_classes_are_scored_as_the_formula_says():
    values, labels, groups = dense(width=8, rows_per_hold=30)
    random = np.random.default_rng(1)
    rows = (random.random(len(labels)) < 0.3 + labels / 10) & ((labels != 0) | (groups == 2))
    rows = random.permutation(np.flatnonzero(rows & ~((labels == 3) & (groups == 0))))
    values, labels, groups = values[rows], labels[rows], groups[rows]
    folds = make_folds(values, labels, groups)
    assert count_errors(folds, np.ones((1, 8), bool)) == textbook_errors(values, labels, groups)
    ranking = rank_forward(folds)
    for size, errors in enumerate(ranking.errors):
        taken = ranking.columns[:size]
        tried = {it: textbook_errors(values[:, [*taken, it]], labels, groups) for it in range(8) if it not in taken}
        assert (ranking.columns[size], errors) == min(tried.items(), key=lambda it: it[1])


def test_equal_priors_and_a_regularised_covariance_are_honoured():
    values, labels, groups = dense(width=8, rows_per_hold=30)
    rows = np.random.default_rng(1).random(len(labels)) < 0.3 + labels / 10
    values, labels, groups = values[rows], labels[rows], groups[rows]
    folds = make_folds(values, labels, groups, regularise=lambda it: np.eye(len(it)), equal_priors=True)
    errors = 0
    for group in range(5):
        means = np.array([values[(groups != group) & (labels == label)].mean(axis=0) for label in range(6)])
        nearest = np.linalg.norm(values[groups == group, None] - means, axis=2).argmin(axis=1)
        errors += np.count_nonzero(nearest != labels[groups == group])
    assert count_errors(folds, np.ones((1, 8), bool)) == errors


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1e9, 0), (1, 1e8)])
def test_constant_and_collinear_channels_change_nothing_in_any_unit(scale, offset):
    values, labels, groups = dense(width=6, rows_per_hold=20)
    expected = np.count_nonzero(refitted(values, labels, groups) != labels)
    useless = [np.zeros(len(labels)), np.full(len(labels), 0.1), values[:, 0], values[:, 1] - 3 * values[:, 2]]
    folds = make_folds(np.column_stack([values, *useless]) * scale + offset, labels, groups)
    assert count_errors(folds, np.ones((1, 10), bool)) == expected
    assert score_steps(folds, [(column,) for column in range(10)]).errors[5:] == [expected] * 5
    assert {6, 7} <= set(rank_forward(folds).columns[6:])


def test_a_channel_that_stirs_in_one_repetition_is_ignored_when_that_is_held_out():
    values, labels, groups = dense(width=6, rows_per_hold=20)
    values[:, 5] = 0
    values[3, 5] = 900
    fold = make_folds(values, labels, groups)[0]
    with_it, without = fold.errors(np.array([np.arange(6) < 6, np.arange(6) < 5]))
    assert with_it.tolist() == without.tolist()


def test_one_repetition_is_refused():
    with pytest.raises(InputError, match="only one"):
        make_folds(*dense(width=3, rows_per_hold=5, repetitions=1))


def test_forward_ranking_and_the_options_do_without_scikit_learn():
    script = (
        "import sys, calibration.selection.forward, calibration.selection.options; sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
