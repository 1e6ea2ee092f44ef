"""A synthetic wearer of an FSR socket.

A few muscles press on many sensors, so channels are correlated. No two holds of a grip are alike, the arm's
position loads the socket, and the sensors creep.
"""

import itertools
import zlib
from collections.abc import Callable, Iterator

import numpy as np

from drivers.sensor import Sample

MUSCLES = 7
RESPONSE_S = 0.06


class FsrWearer:
    def __init__(self, seed: int = 0, channels: int = 64, difficulty: float = 1.0) -> None:
        """At difficulty 1 plain LDA gets 70 to 90 %; at 0 only the sensors' noise is left."""
        self._seed, self._difficulty = seed, difficulty
        self._random = np.random.default_rng(seed)
        places = np.column_stack(np.divmod(np.arange(channels), 16)) / [max(channels // 16, 1), 16]
        centres = self._random.uniform(0, 1, (MUSCLES, 1, 2))
        centres[:, 0, 1] = (np.arange(MUSCLES) + 0.5) / MUSCLES
        self._muscles = 150 * np.exp(-(((places - centres) / [0.7, 0.13]) ** 2).sum(axis=2))
        self._arm = 25 * np.array([np.cos(2 * np.pi * places[:, 1]), np.sin(2 * np.pi * places[:, 1])])
        self._preload = self._random.uniform(300, 550, channels)

    def samples(self, intent: Callable[[], str], rate_hz: float = 10) -> Iterator[Sample]:
        """Endless, making whichever grip `intent` names at that moment."""
        random, hard, period_s = self._random, self._difficulty, 1 / rate_hz
        label, target, force = "", np.zeros(MUSCLES), np.zeros(MUSCLES)
        arm, creep = np.zeros(2), np.zeros(len(self._preload))
        for sequence in itertools.count():
            if (wanted := intent()) != label:
                label, pattern = wanted, self._pattern(wanted)
                sloppiness = 0.08 if label == "rest" else 0.33
                target = pattern * random.normal(1, 0.1 * hard) + random.normal(0, sloppiness * hard, MUSCLES)
            force += (target - force) * (1 - np.exp(-period_s / RESPONSE_S))
            arm += -arm * period_s / 5 + random.normal(0, hard * np.sqrt(2 * period_s / 5), 2)
            creep += -creep * period_s / 300 + random.normal(0, 0.4 * hard * np.sqrt(period_s), len(creep))
            tremor = random.normal(0, 0.02 + 0.05 * hard, MUSCLES)
            load = self._preload + (force + tremor) @ self._muscles + arm @ self._arm + creep
            counts = np.clip(np.rint(load + random.normal(0, 6, len(load))), 0, 1023)
            yield Sample("fsr", sequence, sequence * period_s, counts)

    def _pattern(self, label: str) -> np.ndarray:
        if label == "rest":
            return np.zeros(MUSCLES)
        pattern = np.random.default_rng([self._seed, zlib.crc32(label.encode())]).normal(0, 1, MUSCLES)
        # Grips share their flexors, and open works against them.
        return pattern / np.linalg.norm(pattern) + (-0.4 if label == "open" else 0.5)
