"""Tells a failed FSR from a working one, and a socket that is off or frozen from one that is worn."""

import math
import operator
from itertools import compress

import numpy as np
from msgspec import Struct

from controld.faults import Fault
from controld.sources.source import STALE_AFTER_S

FROZEN_AFTER_S = 0.65
OFF_BELOW = 0.1  # of the lightest total load in calibration
FLAT_SUSPECT_FOR_S = 0.25

FROZEN = Fault("frozen", "The FSR readings have stopped changing. Unplug the board and plug it in again.")
SOCKET_OFF = Fault("socket-off", "The sensors feel no arm. Put the socket on, or check the strips' connector.")


class Habits(Struct, frozen=True):
    """How each channel behaved in calibration."""

    low: np.ndarray
    high: np.ndarray
    flat_s: np.ndarray
    """A working sensor does not hold one value for this long, unless it is idle."""
    idle: np.ndarray
    """Two rows of levels at which it may sit: unloaded and saturated. NaN where it never did."""
    lightest_load: float


class Watch(Struct, gc=False):
    previous: list[float] = []
    previous_at: float = -math.inf
    moved_at: float = 0.0
    flat_at: list[float] = []
    """When each of the repeating channels becomes suspect, unless it changes first."""
    repeating: list[int] | None = None
    """The channels that stood still when the sample last changed. None is all of them."""
    flat: list[int] = []
    dead: list[int] = []
    """Those of the flat channels that have been so for long enough to give up on."""


def is_idle(habits: Habits, values: np.ndarray) -> np.ndarray:
    return (values == habits.idle).any(axis=0)


class Watcher:
    """In plain lists: after a tenth of a second asleep, each NumPy routine costs more to load than this to run."""

    def __init__(self, habits: Habits) -> None:
        self._off_below = OFF_BELOW * habits.lightest_load
        self._channels = list(range(len(habits.flat_s)))
        self._flat_s: list[float] = habits.flat_s.tolist()
        self._low, self._high = habits.low.tolist(), habits.high.tolist()
        self._idle: list[list[float]] = habits.idle.T.tolist()

    def see(self, watch: Watch, values: list[float], time: float) -> Fault | None:
        """Updates `watch`, and returns what is wrong with the socket as a whole."""
        previous, watch.previous = watch.previous, values
        gap_s, watch.previous_at = time - watch.previous_at, time
        if not 0.0 <= gap_s <= STALE_AFTER_S:
            self._forget(watch, time)
            watch.moved_at = time
        elif values != previous:
            # When every channel repeats at once no single one is to blame, so only a changed sample gets here.
            self._find_flat(watch, list(compress(self._channels, map(operator.eq, values, previous))), time)
            watch.moved_at = time

        if sum(values) < self._off_below:
            self._forget(watch, time)
            return SOCKET_OFF
        if time - watch.moved_at > FROZEN_AFTER_S and not all(map(operator.contains, self._idle, values)):
            self._forget(watch, time)
            return FROZEN
        return None

    def is_strangely_zero(self, values: list[float], channels: list[int]) -> bool:
        if all(values):
            return False
        return any(not values[channel] and 0 not in self._idle[channel] for channel in channels)

    def unseen(self, values: list[float], channels: list[int]) -> list[int]:
        """Those that read outside all that they did in calibration."""
        return [channel for channel in channels if not self._low[channel] <= values[channel] <= self._high[channel]]

    def _find_flat(self, watch: Watch, repeating: list[int], time: float) -> None:
        flat_at, watch.flat, watch.dead = watch.flat_at, [], []
        for channel in repeating:
            if watch.repeating is not None and channel not in watch.repeating:
                flat_at[channel] = watch.moved_at + self._flat_s[channel]
            if flat_at[channel] > time:
                continue
            if watch.previous[channel] in self._idle[channel]:
                flat_at[channel] = time + self._flat_s[channel]
                continue
            watch.flat.append(channel)
            if flat_at[channel] + FLAT_SUSPECT_FOR_S <= time:
                watch.dead.append(channel)
        watch.repeating = repeating

    def _forget(self, watch: Watch, time: float) -> None:
        watch.flat_at, watch.flat, watch.dead = [time + flat_s for flat_s in self._flat_s], [], []
        watch.repeating = None
