import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from calibration.selection.boruta import CONFIRMED, REJECTED, TENTATIVE, Boruta, decide
from calibration.selection.forest import accuracy_drops, permutation_importance
from tests.calibration.selection.sockets import dense, planted


@pytest.mark.parametrize(("width", "first_round"), [(63, 13), (58, 13), (37, 12)])
def test_no_decision_comes_before_the_binomial_test_allows(width, first_round):
    def extremes(rounds):
        return decide(np.array([rounds, 0, *[rounds // 2] * (width - 2)]), rounds)[:3].tolist()

    assert extremes(first_round - 1) == [TENTATIVE] * 3
    assert extremes(first_round) == [CONFIRMED, REJECTED, TENTATIVE]


def test_following_paths_gives_the_drop_of_shuffling_each_whole_column():
    values, labels, groups = dense(width=8, rows_per_hold=10)
    values = values.astype(np.float32)
    train = (groups > 0) & (labels != 2)
    tree = DecisionTreeClassifier(random_state=0).fit(values[train], labels[train])
    values, labels = values[groups == 0], labels[groups == 0]
    expected = []
    for column in range(8):
        shuffled = values.copy()
        shuffled[:, column] = np.roll(values[:, column], 17)
        expected.append(tree.score(values, labels) - tree.score(shuffled, labels))
    assert np.count_nonzero(expected) > 3
    assert accuracy_drops(tree, values, labels, 17) == pytest.approx(expected)


def test_importance_is_out_of_bag_so_noise_that_trees_memorise_earns_none():
    random = np.random.default_rng(0)
    values = np.column_stack([random.normal(size=(400, 10)), np.zeros(400)])
    importance = permutation_importance(values, random.integers(2, size=400), 30, None, random)
    assert abs(importance[:10].mean()) < 1.5
    assert importance[10] == 0


def test_planted_channels_are_confirmed_and_noise_is_not():
    search = Boruta(trees=20).fit(*planted(columns=(2, 5, 9)))
    assert np.flatnonzero(search.decisions_ == CONFIRMED).tolist() == [2, 5, 9]
    assert np.count_nonzero(search.decisions_ == REJECTED) >= 7


def test_leftovers_can_be_confirmed_by_their_median():
    table = planted(columns=(2, 5, 9))
    assert set(Boruta(trees=20, max_rounds=5).fit(*table).decisions_) == {TENTATIVE}
    search = Boruta(trees=20, max_rounds=5, confirm_leftovers=True).fit(*table)
    assert np.flatnonzero(search.decisions_ == CONFIRMED).tolist() == [2, 5, 9]


def test_it_finds_a_pair_that_no_linear_method_could():
    values = np.random.default_rng(0).normal(size=(600, 6))
    labels = (values[:, 1] > 0) ^ (values[:, 4] > 0)
    assert set(Boruta(trees=30, max_rounds=5).fit(values, labels).ranking_[:2]) == {1, 4}
