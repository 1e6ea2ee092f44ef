"""Sequential forward selection."""

from dataclasses import dataclass

import numpy as np

from calibration.selection.base import Selector
from calibration.selection.constraints import Constraints
from calibration.selection.folds import make_folds
from calibration.selection.forward import Ranking, rank_forward


@dataclass(kw_only=True, eq=False, repr=False)
class Sfs(Selector):
    stop_early: bool = False
    """Stop when the errors no longer fall (SFS-RII). Otherwise rank every column and take the best prefix."""

    def _search(
        self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray, constraints: Constraints
    ) -> tuple[Ranking, list[int]]:
        ranking = rank_forward(
            make_folds(values, labels, groups),
            max_channels=self.max_channels,
            keep=self.keep,
            exclude=self.exclude,
            blocks=self.blocks,
            stop_early=self.stop_early,
        )
        return ranking, ranking.columns if self.stop_early else ranking.best()
