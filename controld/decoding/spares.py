"""Which unused feature would help an LDA most."""

from collections.abc import Sequence

import numpy as np

from controld.decoding.lda import Lda


def rank_spares(lda: Lda, candidates: Sequence[int]) -> list[int]:
    """Best first, by the Bhattacharyya bound on the error once that one joins those in use."""
    used = len(lda.used)
    counts, means, covariance = lda.statistics.pooled([*lda.used, *candidates])
    covariance, means = lda.regularise(covariance), means[counts > 0]
    first, second = np.triu_indices(len(means), 1)
    gaps = means[first] - means[second]
    precision = np.linalg.pinv(covariance[:used, :used], hermitian=True)
    slopes = precision @ covariance[:used, used:]
    unexplained = covariance.diagonal()[used:] - (covariance[:used, used:] * slopes).sum(axis=0)
    gains = (gaps[:, used:] - gaps[:, :used] @ slopes) ** 2 / np.where(unexplained > 1e-12, unexplained, np.inf)
    separations = (gaps[:, :used] @ precision * gaps[:, :used]).sum(axis=1, keepdims=True) + gains
    return [candidates[place] for place in np.logaddexp.reduce(-separations / 8).argsort(kind="stable")]
