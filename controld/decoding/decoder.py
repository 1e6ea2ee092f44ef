"""What every decoder answers."""

from abc import ABC, abstractmethod

import numpy as np
from msgspec import Struct

IMPOSSIBLE = -1e30  # the score of a class that had no training rows


class Judgement(Struct, frozen=True, gc=False):
    scores: list[float]
    """One for each of the profile's labels; higher is likelier."""
    best: int
    certainty: float
    """0 on the boundary with another class, and about 1 for a typical member of the best."""
    distance: float
    """From the best class, in the directions that tell classes apart. Squared, in any unit."""
    novelty: float
    """From the best class, in all directions. Squared, in any unit."""
    effort: float
    """0 at rest, and 1 at the strength shown in calibration."""


class Decoder(ABC):
    @abstractmethod
    def judge(self, features: np.ndarray) -> Judgement: ...
