"""Linear discriminant analysis, solved from statistics."""

import math
import operator

import numpy as np
from msgspec import Struct

from controld.decoding.decoder import IMPOSSIBLE, Decoder, Judgement
from controld.decoding.statistics import Statistics

COLLINEAR = 1e-8  # an eigenvalue of the correlation matrix
WEAKEST, STRONGEST = 0.6, 1.6  # a grip this much weaker or stronger than in calibration is still that grip


class Lda(Struct, tag="lda", frozen=True, kw_only=True):
    """The defaults are the textbook method."""

    statistics: Statistics
    used: list[int]
    shrinkage: float = 0.0
    """How far correlations are pulled towards zero, from 0 to 1."""
    variance_floor: float = 0.0
    """The least variance that a feature is given."""
    equal_priors: bool = False

    def regularise(self, covariance: np.ndarray) -> np.ndarray:
        shrunk = (1 - self.shrinkage) * covariance
        np.fill_diagonal(shrunk, np.maximum(covariance.diagonal(), self.variance_floor))
        return shrunk

    def build(self, rest: int | None) -> "LdaDecoder":
        return LdaDecoder(self, rest)


class LdaDecoder(Decoder):
    """Works in coordinates where the classes are round, rest is the origin and the first axes span the means."""

    def __init__(self, lda: Lda, rest: int | None) -> None:
        self.used = lda.used
        counts, self.means, covariance = lda.statistics.pooled(lda.used)
        self._rest = rest if rest is not None and counts[rest] else None
        origin = self.means[int(counts.argmax()) if self._rest is None else self._rest]
        self.means[counts == 0] = origin

        whiten = _whitening(lda.regularise(covariance), self.means)
        axes, spread, _ = np.linalg.svd(((self.means - origin) @ whiten).T)
        self.whiten = whiten @ axes
        self._plane = int((spread > 1e-9).sum())
        centres = (self.means - origin) @ self.whiten

        self.separations = ((centres[:, None] - centres) ** 2).sum(axis=2)
        """Squared Mahalanobis distances between the classes."""
        lengths = (centres**2).sum(axis=1)
        priors = np.zeros(len(counts)) if lda.equal_priors else np.log(np.maximum(counts, 1) / counts.sum())
        bases = np.where(counts > 0, priors - lengths / 2, IMPOSSIBLE)
        self._lengths, self._bases = lengths.tolist(), bases.tolist()
        halves = np.maximum(self.separations / 2, 1e-12).tolist()
        self._halves = [[it for it in enumerate(row) if it[0] != label] for label, row in enumerate(halves)]
        # One product with all the features then gives the classes' scores, followed by the coordinates.
        self._width = lda.statistics.means.shape[2]
        self._weights = np.zeros((len(centres) + centres.shape[1], self._width))
        self._weights[:, self.used] = np.vstack([centres @ self.whiten.T, self.whiten.T])
        at_origin = self._weights[:, self.used] @ origin
        self._offsets = (bases - at_origin[: len(centres)]).tolist()
        self._origin = tuple(at_origin[len(centres) :].tolist())
        self._origin_in_plane = self._origin[: self._plane]

        # Distances are given as multiples of the training rows' mean, so that a gate's limits still hold
        # when the LDA is solved again on other features.
        variances = np.einsum("ij,ij->j", self.whiten, covariance @ self.whiten)
        self._usual_distance = max(float(variances[: self._plane].sum()), 1e-3)
        self.usual_novelty = max(float(variances.sum()), 1e-3)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        classes = len(self._bases)
        return rows[:, self.used] @ self._weights[:classes, self.used].T + self._offsets

    def judge(self, features: np.ndarray) -> Judgement:
        """Features beyond those that the statistics cover are ignored."""
        result = self._weights.dot(features if len(features) == self._width else features[: self._width]).tolist()
        scores = list(map(operator.add, result, self._offsets))
        point = result[len(scores) :]
        top = max(scores)
        best = scores.index(top)
        certainty = math.inf
        for other, half in self._halves[best]:
            if (lead := (top - scores[other]) / half) < certainty:
                certainty = lead

        length, along = self._lengths[best], top - self._bases[best]
        effort = strength = 1.0
        if self._rest is not None:
            effort = along / length if length else 0.0
            strength = WEAKEST if effort < WEAKEST else STRONGEST if effort > STRONGEST else effort
        to_class = strength * (strength * length - 2.0 * along)
        in_plane, in_all = math.dist(point[: self._plane], self._origin_in_plane), math.dist(point, self._origin)
        distance = (in_plane * in_plane + to_class) / self._usual_distance
        novelty = (in_all * in_all + to_class) / self.usual_novelty
        return Judgement(scores, best, certainty, distance, novelty, effort)


def _whitening(covariance: np.ndarray, means: np.ndarray) -> np.ndarray:
    """Constant and collinear features drop out."""
    deviations = np.sqrt(covariance.diagonal())
    # Rounding leaves a constant feature with a trace of variance.
    varies = deviations > 1e-10 * np.abs(means).max(axis=0, initial=0)
    scale = np.divide(1, deviations, out=np.zeros_like(deviations), where=varies)
    values, vectors = np.linalg.eigh(covariance * scale * scale[:, None])
    kept = values > COLLINEAR
    return scale[:, None] * vectors[:, kept] / np.sqrt(values[kept])
