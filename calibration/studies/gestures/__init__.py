"""The feature-ranking study of Nogales and Benalcázar (2023), on Leap Motion trials."""

RANKERS = "mrmr", "sfs", "nca", "nca-tuned", "relieff", "tree"
CLASSIFIERS = "network", "svm", "knn", "tree"
