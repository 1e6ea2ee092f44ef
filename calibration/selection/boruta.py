"""Boruta (Kursa and Rudnicki 2010): a column matters if it keeps beating shuffled copies of the columns."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from calibration.selection.base import Selector
from calibration.selection.forest import permutation_importance

CONFIRMED, TENTATIVE, REJECTED = 1, 0, -1
ALPHA = 0.01
MIN_SHADOWS = 5
PUBLISHED = {"trees": 500, "max_rounds": 99, "rows_per_tree": None}


@dataclass(kw_only=True, eq=False, repr=False)
class Boruta(Selector):
    """The defaults are a small forest. `Boruta(**PUBLISHED)` is the paper's.

    `decisions_` and `importances_` (medians over the rounds) have an entry for each column that is not excluded.
    """

    trees: int = 60
    max_rounds: int = 30
    rows_per_tree: int | None = 400
    confirm_leftovers: bool = False
    """Confirm a column that is still tentative at the end if its median beats that of the best shadow."""

    def _rank(self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
        random = np.random.default_rng(self.seed)
        width = values.shape[1]
        # The trees work in single precision, in which a large offset would swallow the signal.
        values = (values - values.mean(axis=0)).astype(np.float32)
        decisions, hits = np.full(width, TENTATIVE), np.zeros(width, int)
        history, best_shadows = np.full((self.max_rounds, width), np.nan), []
        for done in range(1, self.max_rounds + 1):
            alive = np.flatnonzero(decisions != REJECTED)
            copies = alive
            while len(copies) < MIN_SHADOWS:
                copies = np.tile(copies, 2)
            table = np.hstack([values[:, alive], random.permuted(values[:, copies], axis=0)])
            importance = permutation_importance(table, labels, self.trees, self.rows_per_tree, random)
            history[done - 1, alive] = importance[: len(alive)]
            best_shadows.append(importance[len(alive) :].max())
            hits += history[done - 1] > best_shadows[-1]
            decisions = np.where(decisions == TENTATIVE, decide(hits, done), decisions)
            if TENTATIVE not in decisions:
                break
        self.importances_ = np.nanmedian(history, axis=0)
        if self.confirm_leftovers:
            decisions[(decisions == TENTATIVE) & (self.importances_ > np.median(best_shadows))] = CONFIRMED
        self.decisions_, self.iterations_ = decisions, len(best_shadows)
        return np.lexsort((-self.importances_, np.ptp(values, axis=0) == 0, -decisions))


def decide(hits: np.ndarray, rounds: int) -> np.ndarray:
    """A binomial test each way, with Bonferroni's correction for all the columns."""
    as_many, as_few = bdtr(rounds - hits, rounds, 0.5), bdtr(hits, rounds, 0.5)
    return np.select([len(hits) * as_many < ALPHA, len(hits) * as_few < ALPHA], [CONFIRMED, REJECTED], TENTATIVE)
