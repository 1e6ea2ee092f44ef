"""What the default Leap decoder sees of a hand: its pose, and how that has been changing. Causal, at any rate."""

import math

import numpy as np
from msgspec import Struct

SHAPE = 39
"""So many features come first that depend on neither where the hand is nor which way it faces."""
POSE = SHAPE + 21
"""So many come first that have no memory."""
ALL = 2 * POSE + 3

MEMORY_S = 1.0
LOST_AFTER_S = 0.5
REACH_MM = 50.0  # fingertip positions are divided by this, which gives them the range of the unit vectors
STILL_MM = 20.0
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def in_view(values: np.ndarray) -> np.ndarray:
    """Which rows show a hand."""
    return values.any(axis=1) & np.isfinite(values).all(axis=1)


def pose(values: np.ndarray) -> np.ndarray:
    """From (..., 39 channels) to (..., POSE)."""
    rows = values.shape[:-1]
    vectors = values.reshape(*rows, 13, 3)
    normal, forward = vectors[..., 1, :], vectors[..., 2, :]
    across = normal[..., _NEXT] * forward[..., _LAST] - normal[..., _LAST] * forward[..., _NEXT]
    to_palm_axes = np.stack([across, normal, forward], axis=-1)
    tips = (vectors[..., 3::2, :] - vectors[..., :1, :]) / REACH_MM
    reaches = np.concatenate([tips, tips[..., 1:, :] - tips[..., :1, :]], axis=-2)  # from the palm, then the thumb
    parts = (
        tips @ to_palm_axes,
        vectors[..., 4::2, :] @ to_palm_axes,
        np.sqrt(np.square(reaches).sum(-1))[..., None],
        vectors[..., 1:3, :],
        tips,
    )
    return np.concatenate([part.reshape(*rows, part.shape[-2] * part.shape[-1]) for part in parts], axis=-1)


class Trail(Struct):
    """A fading mean of the pose and of the palm's place. It starts afresh after a gap."""

    time: float = -math.inf
    mean: np.ndarray | None = None

    def follow(self, time: float, now: np.ndarray, palm_mm: np.ndarray) -> np.ndarray:
        """ALL features, given the present pose."""
        mean = np.concatenate([now, palm_mm])
        if self.mean is not None and 0 <= time - self.time <= LOST_AFTER_S:
            mean += (self.mean - mean) * math.exp((self.time - time) / MEMORY_S)
        self.time, self.mean = time, mean
        travel_mm = palm_mm - mean[POSE:]
        # Which way the palm went tells gestures apart better than how far.
        return np.concatenate([now, mean[:POSE], travel_mm / math.hypot(*travel_mm.tolist(), STILL_MM)])
