"""The default ultrasound decoder: an LDA on principal components, taught to overlook a small slip of the probe."""

import cv2
import numpy as np
from msgspec import structs
from sklearn.utils.extmath import randomized_svd

from controld.decoding.lda import Lda
from controld.decoding.pictures import coarsen, standardise
from controld.decoding.statistics import Statistics

COMPONENTS = 60
RIDGE = 0.05  # of the mean variance within classes
SLIPS_PX = ((2, 0), (-2, 0), (4, 0), (-4, 0), (0, 1), (0, -1), (0, 2), (0, -2))
SLIP_WEIGHT = 0.3


def fit_components(
    pictures: np.ndarray, looks: np.ndarray, codes: np.ndarray, repetitions: np.ndarray, classes: int
) -> tuple[np.ndarray, Lda]:
    """`looks` are the pictures coarsened and standardised, and the LDA takes `looks @ components.T`."""
    means = np.array([pictures[codes == code].mean(axis=0, dtype=np.float32) for code in np.unique(codes)])
    slipped = np.array([[_slip(mean, *slip) for mean in means] for slip in SLIPS_PX])
    slips = np.concatenate(standardise(coarsen(slipped)) - standardise(coarsen(means)))
    slips *= np.sqrt(SLIP_WEIGHT / len(slips))

    centred = (looks - looks.mean(axis=0)) / np.float32(np.sqrt(len(looks)))
    components = randomized_svd(np.vstack([centred, slips]), COMPONENTS, n_iter=2, random_state=0)[2]
    used = list(range(len(components)))
    statistics = _balanced(looks @ components.T, codes, repetitions, classes)

    # The slips and the ridge go into the statistics, as if each repetition had shown them.
    ridge = RIDGE * statistics.pooled(used)[2].diagonal().mean() + 1e-10
    slips = (slips @ components.T).astype(float)
    doubt = slips.T @ slips + ridge * np.eye(len(used))
    scatter = statistics.scatter + statistics.counts.sum(axis=1)[:, None, None] * doubt
    return components, Lda(statistics=structs.replace(statistics, scatter=scatter), used=used, equal_priors=True)


def _balanced(features: np.ndarray, codes: np.ndarray, repetitions: np.ndarray, classes: int) -> Statistics:
    """Each class weighs the same. Rest comes in every cycle, and would otherwise set the shape of them all."""
    counts = np.bincount(codes, minlength=classes)
    weights = counts.mean() / np.maximum(counts, 1)
    plain = Statistics.of(features, codes, repetitions, classes)
    scaled = Statistics.of(features * np.sqrt(weights[codes, None]), codes, repetitions, classes)
    return Statistics(plain.counts * weights, plain.means, scaled.scatter)


def _slip(picture: np.ndarray, right_px: int, down_px: int) -> np.ndarray:
    move = np.array([[1, 0, right_px], [0, 1, down_px]], np.float32)
    return cv2.warpAffine(picture, move, picture.shape[::-1], borderMode=cv2.BORDER_REFLECT)
