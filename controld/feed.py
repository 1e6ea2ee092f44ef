"""Follows what the running classifier consumes and decides."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

from controld import bus
from controld.messages import Snapshot, Step
from controld.recordings.segments import decode

MAX_BATCH = 2000


class Feed:
    """It starts with a snapshot, and asks for another after losing steps. A slow reader never slows the hand."""

    def __init__(self, run_dir: Path, live: bool = True) -> None:
        """Unless some reader is `live`, steps may come half a second late, which saves the service's CPU."""
        self._socket = bus.subscribe(run_dir, "step", *["live"] * live, "snapshot")
        self._expected: int | None = None
        self.lost = False
        """Steps went missing before the message just given, and there has been no snapshot since."""

    def ask_for_snapshot(self) -> None:
        prefix = bus.TOPICS["snapshot"].prefix
        self._socket.unsubscribe(prefix)
        self._socket.subscribe(prefix)

    def read(self, timeout_s: float = 0.0) -> Iterator[tuple[Snapshot | Step, bytes]]:
        """What has arrived, each with its bytes. Waits only if there is nothing yet."""
        if timeout_s > 0:
            self._socket.poll(round(1000 * timeout_s))
        for _ in range(MAX_BATCH):
            if not (framed := bus.take(self._socket)):
                return
            payload = bus.payload_of(framed)
            message = decode(payload)
            is_step = isinstance(message, Step)
            if self._expected not in (None, message.number):
                self.lost = True
                if is_step:
                    self.ask_for_snapshot()
            self._expected = message.number + is_step
            yield message, payload
            self.lost &= is_step

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
