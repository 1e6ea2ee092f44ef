import numpy as np
from mlxtend.feature_selection import SequentialFeatureSelector as Mlxtend
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import LeaveOneGroupOut

from calibration.selection import make_selector
from calibration.selection.folds import count_errors, make_folds
from calibration.selection.forward import rank_forward
from tests.calibration.selection.sockets import dense

TABLE = VALUES, LABELS, GROUPS = dense(width=10, rows_per_hold=20, repetitions=4)
SPLITS = list(LeaveOneGroupOut().split(*TABLE))


def right(lda, values, labels):
    return np.count_nonzero(lda.predict(values) == labels)


def test_the_ranking_and_its_global_maximum_are_mlxtends():
    peer = Mlxtend(LinearDiscriminantAnalysis(), k_features=10, scoring=right, cv=SPLITS).fit(VALUES, LABELS)
    ours = make_selector("sfs").fit(*TABLE)
    assert all(set(step["feature_idx"]) == set(ours.ranking_[:size]) for size, step in peer.subsets_.items())
    best = max(peer.subsets_.values(), key=lambda step: step["avg_score"])
    assert tuple(ours.get_support(indices=True)) == best["feature_idx"]


def test_stopping_early_keeps_what_scikit_learn_keeps():
    peer = SequentialFeatureSelector(LinearDiscriminantAnalysis(), tol=1e-6, scoring=right, cv=SPLITS)
    ours = make_selector("sfs-rii").fit(*TABLE)
    assert 1 < len(ours.ranking_) < 9
    assert ours.get_support().tolist() == peer.fit(VALUES, LABELS).get_support().tolist()


def test_each_step_takes_the_block_that_leaves_fewest_errors():
    folds, pairs = make_folds(*TABLE), [(column, column + 1) for column in range(9)]
    ranking, taken = rank_forward(folds, blocks=pairs), set()
    for size, errors in zip(ranking.sizes, ranking.errors, strict=True):
        masks = np.array([np.isin(range(10), [*taken, *pair]) for pair in pairs if not taken >= set(pair)])
        assert errors == count_errors(folds, masks).min()
        taken = set(ranking.columns[:size])


def test_a_tie_goes_to_the_lowest_column():
    labels, groups = np.arange(120) % 2, np.arange(120) // 40
    values = np.random.default_rng(0).normal(size=(120, 3)) + labels[:, None] * [9, 14, 11]
    folds = make_folds(values, labels, groups)
    assert rank_forward(folds, max_channels=1).columns == [0]
