"""Tells a failed FSR from a working one, and a socket that is off or frozen from one that is worn."""

import math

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
    previous: np.ndarray | None = None
    previous_at: float = -math.inf
    changed_at: np.ndarray | None = None
    moved_at: float = 0.0
    look_at: float = 0.0
    flat: list[int] = []
    dead: list[int] = []
    """Those of the flat channels that have been so for long enough to give up on."""


def is_idle(habits: Habits, values: np.ndarray) -> np.ndarray:
    return (values == habits.idle).any(axis=0)


def watch_sample(watch: Watch, habits: Habits, values: np.ndarray, time: float) -> Fault | None:
    """Updates `watch`, and returns what is wrong with the socket as a whole."""
    previous, watch.previous = watch.previous, values
    gap_s, watch.previous_at = time - watch.previous_at, time
    if previous is None or watch.changed_at is None or not 0 <= gap_s <= STALE_AFTER_S:
        _forget(watch, len(values), time)
        watch.moved_at = time
    elif values.tobytes() != previous.tobytes():
        np.putmask(watch.changed_at, values != previous, time)
        watch.moved_at = time

    if np.add.reduce(values) < OFF_BELOW * habits.lightest_load:
        _forget(watch, len(values), time)
        return SOCKET_OFF
    if time - watch.moved_at > FROZEN_AFTER_S and not is_idle(habits, values).all():
        _forget(watch, len(values), time)
        return FROZEN
    # When every channel repeats at once, no single one is to blame.
    if watch.moved_at == time and time >= watch.look_at:
        assert watch.changed_at is not None
        watch.changed_at[is_idle(habits, values)] = time
        due_at = watch.changed_at + habits.flat_s
        watch.look_at = float(due_at.min())
        watch.flat = np.flatnonzero(due_at <= time).tolist()
        watch.dead = [channel for channel in watch.flat if due_at[channel] + FLAT_SUSPECT_FOR_S <= time]
    return None


def _forget(watch: Watch, channels: int, time: float) -> None:
    watch.changed_at, watch.look_at, watch.flat, watch.dead = np.full(channels, time), time, [], []
