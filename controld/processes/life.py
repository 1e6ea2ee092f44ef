"""A process's tie to whoever started it: its heartbeat, its notice to stop, and the journal."""

import contextlib
import ctypes
import mmap
import os
import select
import signal
import sys
import time

PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def log(message: str) -> None:
    """A line is lost rather than waited for, so that a stalled journal cannot stall the hand."""
    with contextlib.suppress(OSError):
        if select.select([], [sys.stderr], [], 0)[1]:
            os.write(sys.stderr.fileno(), f"{message}\n".encode())


class Heartbeat:
    """A time in memory that parent and child share. Beating costs no system call and wakes nobody."""

    def __init__(self) -> None:
        self._cell = memoryview(mmap.mmap(-1, 8)).cast("d")

    def beat(self) -> None:
        self._cell[0] = time.monotonic()

    def last(self) -> float:
        """0 until the first beat."""
        return self._cell[0]


class Life:
    """For the main thread. The given signals ask the process to stop; they interrupt nothing but `sleep`."""

    def __init__(self, heartbeat: Heartbeat, *signals: signal.Signals) -> None:
        self._heartbeat, self._stopping = heartbeat, False
        self._woken, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        for number in signals:
            signal.signal(number, self._stop)

    def goes_on(self) -> bool:
        self._heartbeat.beat()
        return not self._stopping

    def sleep(self, seconds: float) -> None:
        if not self._stopping and select.select([self._woken], [], [], max(seconds, 0.0))[0]:
            os.read(self._woken, 256)

    def _stop(self, *_: object) -> None:
        self._stopping = True
