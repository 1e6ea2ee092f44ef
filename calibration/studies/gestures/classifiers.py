"""The paper's four classifiers. Each standardises its inputs on the rows that it is fitted to."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

CLASSIFIERS = ("network", "svm", "knn", "tree")
PAPER_ITERATIONS = 2000


def fit_classifier(
    name: str, rows: np.ndarray, codes: np.ndarray, seed: int = 0, iterations: int = PAPER_ITERATIONS
) -> Pipeline:
    """A scaler and then the classifier. `iterations` caps the network's training."""
    classifier = {
        # scikit-learn cannot mix activations, so the second layer is ReLU where the paper's is logistic.
        "network": MLPClassifier((25, 15), solver="lbfgs", alpha=10, max_iter=iterations, random_state=seed),
        "svm": SVC(gamma=0.01),
        "knn": KNeighborsClassifier(3, algorithm="brute"),
        "tree": DecisionTreeClassifier(criterion="entropy", max_depth=100, random_state=seed),
    }[name]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return make_pipeline(StandardScaler(), classifier).fit(rows, codes)
