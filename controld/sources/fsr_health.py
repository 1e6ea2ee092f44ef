"""Tells a failed FSR from a working one, and a socket that is off or frozen from one that is worn."""

import math
import operator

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


class Watch(Struct):
    previous: list[float] = []
    previous_at: float = -math.inf
    moved_at: float = 0.0
    flat_at: list[float] = []
    """When each channel becomes suspect, unless it changes first."""
    flat: list[int] = []
    dead: list[int] = []
    """Those of the flat channels that have been so for long enough to give up on."""


def is_idle(habits: Habits, values: np.ndarray) -> np.ndarray:
    return (values == habits.idle).any(axis=0)


class Watcher:
    """In plain lists: after a tenth of a second asleep, each NumPy routine costs more to load than this to run."""

    def __init__(self, habits: Habits) -> None:
        self._off_below = OFF_BELOW * habits.lightest_load
        self._flat_s: list[float] = habits.flat_s.tolist()
        self._idle: list[list[float]] = habits.idle.T.tolist()

    def see(self, watch: Watch, values: list[float], time: float) -> Fault | None:
        """Updates `watch`, and returns what is wrong with the socket as a whole."""
        previous, watch.previous = watch.previous, values
        gap_s, watch.previous_at = time - watch.previous_at, time
        if not 0 <= gap_s <= STALE_AFTER_S:
            self._forget(watch, time)
            watch.moved_at = time
        elif values != previous:
            rows = zip(values, previous, watch.flat_at, self._flat_s, strict=True)
            watch.flat_at = [flat_at if now == then else time + flat_s for now, then, flat_at, flat_s in rows]
            watch.moved_at = time
            # When every channel repeats at once no single one is to blame, so only a changed sample gets here.
            if watch.flat or min(watch.flat_at) <= time:
                self._find_flat(watch, time)

        if sum(values) < self._off_below:
            self._forget(watch, time)
            return SOCKET_OFF
        if time - watch.moved_at > FROZEN_AFTER_S and not all(map(operator.contains, self._idle, values)):
            self._forget(watch, time)
            return FROZEN
        return None

    def is_strangely_zero(self, values: list[float], channels: np.ndarray) -> bool:
        return 0 in values and any(
            not values[channel] and 0 not in self._idle[channel] for channel in channels.tolist()
        )

    def _find_flat(self, watch: Watch, time: float) -> None:
        watch.flat = []
        for channel, flat_at in enumerate(watch.flat_at):
            if flat_at <= time:
                if watch.previous[channel] in self._idle[channel]:
                    watch.flat_at[channel] = time + self._flat_s[channel]
                else:
                    watch.flat.append(channel)
        watch.dead = [channel for channel in watch.flat if watch.flat_at[channel] + FLAT_SUSPECT_FOR_S <= time]

    def _forget(self, watch: Watch, time: float) -> None:
        watch.flat_at, watch.flat, watch.dead = [time + flat_s for flat_s in self._flat_s], [], []
