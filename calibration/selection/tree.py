"""Ranks columns by the information that one decision tree gains from each."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from calibration.selection.base import Selector


@dataclass(kw_only=True, eq=False, repr=False)
class TreeRanker(Selector):
    def _rank(self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
        tree = DecisionTreeClassifier(criterion="entropy", random_state=self.seed).fit(values, labels)
        return np.argsort(-tree.feature_importances_, kind="stable")
