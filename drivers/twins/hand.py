"""What the twins of all hands share: a port, fingers that travel, and a log of what they were told."""

import time
from abc import abstractmethod
from pathlib import Path

from drivers.twins.pty import Pty
from drivers.twins.twin import Twin


class HandTwin(Twin):
    def __init__(self, link: Path, closure: float = 0.0) -> None:
        super().__init__()
        self.port = Pty(link)
        self.actions: list[str] = []
        """Every command obeyed, in order: "stop", "open", a grip or a turn."""
        self.deaf = False
        self.object_at = 1.0
        """The closure at which the fingers meet something."""
        self._motion = (closure, 0.0, time.monotonic())

    @property
    def closure(self) -> float:
        closure, rate_per_s, since = self._motion
        return min(max(self.object_at, closure), max(0.0, closure + rate_per_s * (time.monotonic() - since)))

    @abstractmethod
    def _receive(self, data: bytes) -> None: ...

    def _move(self, action: str, travel_s: float = 1.0) -> None:
        self._motion = (self.closure, {"stop": 0, "open": -1}.get(action, 1) / travel_s, time.monotonic())
        self.actions.append(action)

    def _reply(self, data: bytes) -> None:
        if not self.silent:
            self.port.write(data)

    def _run(self) -> None:
        while not self._stopping.is_set():
            if (data := self.port.read(0.1)) and not self.deaf:
                self._receive(data)

    def _close(self) -> None:
        self.port.unplug()
