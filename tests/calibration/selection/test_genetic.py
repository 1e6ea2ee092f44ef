import itertools

import numpy as np
import pytest

from calibration.selection.folds import count_errors, make_folds
from calibration.selection.genetic import Genetic
from tests.calibration.selection.sockets import dense, planted


@pytest.mark.parametrize("crossover", ["and", "uniform"])
def test_it_reaches_the_optimum_that_trying_every_subset_finds(crossover):
    table = dense(width=9, rows_per_hold=10)
    folds = make_folds(*table)
    fewest = count_errors(folds, np.array(list(itertools.product([False, True], repeat=9))[1:])).min()
    search = Genetic(crossover=crossover).fit(*table)
    assert count_errors(folds, search.get_support()[None]) == fewest
    assert search.best_errors_ == sorted(search.best_errors_, reverse=True)


def test_it_stops_after_fifty_generations_without_gain():
    search = Genetic().fit(*planted())
    assert search.best_errors_[0] == 0
    assert search.iterations_ == 50


def test_and_crossover_gives_smaller_subsets_than_uniform():
    table = dense(rows_per_hold=10)
    sizes = [Genetic(crossover=it).fit(*table).support_.sum() for it in ("and", "uniform")]
    assert sizes[0] < sizes[1]


def test_it_always_chooses_something():
    values, labels, groups = dense(width=3, rows_per_hold=5)
    for seed in range(10):
        search = Genetic(population=3, max_generations=0, seed=seed).fit(values[:, :1], labels, groups)
        assert search.ranking_ == [0]
