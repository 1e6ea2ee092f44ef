"""The 17 feature functions of Nogales and Benalcázar (2023), for any number of windows and channels at once.

The paper only describes them. The formulas are those of Jingwei Too's EMG toolbox, whose names it uses.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class FeatureSettings:
    """The paper states no thresholds. These are the toolbox's, and suit channels scaled to 0-1."""

    ssc_threshold: float = 0.01
    myop_threshold: float = 0.016
    wa_threshold: float = 0.01
    positive_taper: bool = False
    """The toolbox gives the end of MMAV2's window negative weights, which looks like a slip. True mends that."""


TOOLBOX = FeatureSettings()


class _Terms:
    """What several features share, worked out on first use. Frames run along the first axis."""

    def __init__(self, x: np.ndarray, settings: FeatureSettings) -> None:
        self.x = x
        self.settings = settings
        self.n = len(x)
        self.i = np.arange(1, self.n + 1)[:, None]

    @cached_property
    def size(self) -> np.ndarray:
        return np.abs(self.x)

    @cached_property
    def step(self) -> np.ndarray:
        return self.x[1:] - self.x[:-1]

    @cached_property
    def step_size(self) -> np.ndarray:
        return np.abs(self.step)

    @cached_property
    def energy(self) -> np.ndarray:
        return np.square(self.x).sum(0)

    @cached_property
    def exponent(self) -> np.ndarray:
        return np.where((5 * self.i >= self.n) & (5 * self.i <= 4 * self.n), 0.75, 0.5)

    def mean(self, terms: np.ndarray) -> np.ndarray:
        return terms.sum(0) / self.n

    def tapered_mean(self, before: np.ndarray | float, after: np.ndarray | float) -> np.ndarray:
        return self.mean(self.size * np.where(4 * self.i < self.n, before, np.where(4 * self.i > 3 * self.n, after, 1)))


def _mmav2(t: _Terms) -> np.ndarray:
    sign = 1 if t.settings.positive_taper else -1
    return t.tapered_mean(4 * t.i / t.n, sign * 4 * (t.n - t.i) / t.n)


def _log_detector(t: _Terms) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.exp(t.mean(np.log(t.size)))


def _slope_sign_changes(t: _Terms) -> np.ndarray:
    steep = t.step_size >= t.settings.ssc_threshold
    return ((t.step[:-1] * t.step[1:] < 0) & (steep[:-1] | steep[1:])).sum(0)


_FUNCTIONS: dict[str, Callable[[_Terms], np.ndarray]] = {
    "MAV": lambda t: t.mean(t.size),
    "EMAV": lambda t: t.mean(t.size**t.exponent),
    "MMAV": lambda t: t.tapered_mean(0.5, 0.5),
    "MMAV2": _mmav2,
    "VAR": lambda t: t.energy / (t.n - 1),  # Not centred, as is usual for EMG.
    "RMS": lambda t: np.sqrt(t.energy / t.n),
    "DASDV": lambda t: np.sqrt(np.square(t.step).sum(0) / (t.n - 1)),
    "SD": lambda t: np.sqrt(np.square(t.x - t.mean(t.x)).sum(0) / (t.n - 1)),
    "MV": lambda t: t.mean(t.x),
    "AAC": lambda t: t.mean(t.step_size),
    "WL": lambda t: t.step_size.sum(0),
    "EWL": lambda t: (t.step_size ** t.exponent[1:]).sum(0),
    "LD": _log_detector,
    "SSC": _slope_sign_changes,
    "MYOP": lambda t: t.mean(t.size >= t.settings.myop_threshold),
    "WA": lambda t: (t.step_size >= t.settings.wa_threshold).sum(0),
    "SSI": lambda t: t.energy,
}

FEATURES = tuple(_FUNCTIONS)


def window_features(
    windows: np.ndarray, names: Sequence[str] = FEATURES, settings: FeatureSettings = TOOLBOX
) -> np.ndarray:
    """From (..., frames, channels) to (..., names, channels). A window needs at least two frames."""
    by_frame = np.moveaxis(np.asarray(windows, float), -2, 0)
    terms = _Terms(by_frame.reshape(len(by_frame), -1), settings)
    rows = np.array([_FUNCTIONS[name](terms) for name in names], float)
    return np.moveaxis(rows.reshape(len(names), *by_frame.shape[1:]), 0, -2)
