"""The thread behind each twin."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from drivers.sensor import Sample


class Twin(ABC):
    """Runs for the length of a `with` block."""

    def __init__(self) -> None:
        self.silent = False
        """While set, the device keeps its port but sends nothing."""
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    @abstractmethod
    def _run(self) -> None:
        """Play the device until `_stopping` is set."""

    @abstractmethod
    def _close(self) -> None: ...

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._close()


class SensorTwin(Twin):
    """Sends samples, spaced as their times say."""

    def __init__(self, samples: Iterable["Sample"]) -> None:
        super().__init__()
        self._samples = samples
        self.finished = threading.Event()

    @abstractmethod
    def _send(self, sample: "Sample") -> None: ...

    def _run(self) -> None:
        offset_s = None
        for sample in self._samples:
            if offset_s is None:
                offset_s = time.monotonic() - sample.time
            if self._stopping.wait(max(0.0, sample.time + offset_s - time.monotonic())):
                break
            if not self.silent:
                self._send(sample)
        self.finished.set()
