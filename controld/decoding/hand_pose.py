"""What the default Leap decoder sees of a hand: its pose, and how that has been changing. Causal, at any rate."""

import math

import numpy as np

SHAPE = 39
"""So many features come first that depend on neither where the hand is nor which way it faces."""
POSE = SHAPE + 21
"""So many come first that have no memory."""
ALL = 2 * POSE + 3

MEMORY_S = 1.0
REACH_MM = 50.0  # fingertip positions are divided by this, which gives them the range of the unit vectors
STILL_MM = 20.0
_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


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


def follow(values: np.ndarray, memory: np.ndarray | None, elapsed_s: float) -> tuple[np.ndarray, np.ndarray]:
    """ALL features of one sample, and the memory to give with the next: a fading mean of the pose and the place."""
    now = np.concatenate([pose(values), values[:3]])
    memory = now if memory is None else now + (memory - now) * math.exp(-elapsed_s / MEMORY_S)
    travel_mm = now[POSE:] - memory[POSE:]
    # Which way the palm went tells gestures apart better than how far.
    heading = travel_mm / math.hypot(*travel_mm, STILL_MM)
    return np.concatenate([now[:POSE], memory[:POSE], heading]), memory
