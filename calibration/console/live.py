"""Turns the service's feed into frames for the pages. There is only ever the newest frame, so nothing queues up."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from calibration.console.pattern import Pattern, pattern_of
from calibration.console.work import Work
from controld.actions import label_key
from controld.client import ask
from controld.config import Config
from controld.decoding.pictures import departure
from controld.errors import Failure
from controld.feed import Feed
from controld.messages import Decision, Snapshot, Step
from controld.requests import Cue, GetStatus, Status
from drivers.sensor import Sample

FRAME_S = 1 / 30
QUIET_FRAME_S = 0.2
STATUS_EVERY_S = 0.5
STATUS_PATIENCE_S = 2.0
SHOWN_FOR_S = 1.0

encode = msgspec.json.Encoder(enc_hook=lambda it: it.name if isinstance(it, Path) else it.tolist()).encode


class Live(threading.Thread):
    def __init__(self, config: Config, work: Work) -> None:
        super().__init__(daemon=True)
        self.frame = ""
        self.listeners: set[Callable[[], object]] = set()
        """Each is called from this thread when there is a new frame."""
        self.pattern: Pattern | None = None
        self._config, self._work, self._closing = config, work, threading.Event()
        self._samples: dict[str, Sample] = {}
        self._decision: Decision | None = None
        self._run: int | None = None
        self._status: Status | None = None
        self._trouble, self._asked_at = "", 0.0
        self._trace: float | None = None
        self._rest_picture: Sample | None = None

    def run(self) -> None:
        with Feed(self._config.run_dir) as feed:
            due_at = made_at = 0.0
            while not self._closing.wait(max(due_at - time.monotonic(), 0.0)):
                fresh = sum(self._see(message) for message, _ in feed.read(QUIET_FRAME_S))
                now = time.monotonic()
                if not self.listeners:
                    due_at = now + QUIET_FRAME_S
                elif fresh or now - made_at >= QUIET_FRAME_S:
                    self.frame, made_at = encode(self._frame(now)).decode(), now
                    for listener in list(self.listeners):
                        listener()
                    # A late frame is made up for, so that a sensor at the full rate loses none to jitter.
                    due_at = max(due_at, now - FRAME_S) + FRAME_S

    def close(self) -> None:
        self._closing.set()
        self.join()

    def _see(self, message: Snapshot | Step) -> bool:
        if isinstance(message, Snapshot):
            if message.run != self._run:
                self._run, self.pattern, self._asked_at = message.run, pattern_of(message), 0.0
                self._work.revision += 1
            return False
        self._decision, event = message.decision, message.event
        if isinstance(event, Cue) and label_key(event.label) == "rest":
            self._rest_picture = None
        if isinstance(event, Sample):
            self._samples[event.source] = event
            if event.source == "ultrasound":
                self._trace, self._rest_picture = message.decision.trace, self._rest_picture or event
        return isinstance(event, Sample)

    def _frame(self, now: float) -> dict[str, object]:
        if now - self._asked_at >= STATUS_EVERY_S:
            self._ask_status()
        work, pattern = self._work, self.pattern
        samples = {source: it for source, it in self._samples.items() if now - it.time < SHOWN_FOR_S}
        frame: dict[str, object] = {
            "revision": work.revision,
            "working": work.view,
            "progress": work.progress,
            "status": self._status,
            "trouble": self._trouble,
            "decision": self._decision if self._status else None,
            "pattern": pattern.live(samples[pattern.source]) if pattern and pattern.source in samples else None,
        }
        if fsr := samples.get("fsr"):
            frame["fsr"] = fsr.values
        if leap := samples.get("leap"):
            frame["leap"] = leap.values.round(2)
        if picture := samples.get("ultrasound"):
            trace = self._trace
            if trace is None or work.view == "calibrate":
                trace = departure(picture.values, (self._rest_picture or picture).values)
            frame["ultrasound"] = {"width": picture.values.shape[1], "grey": picture.values.tobytes(), "trace": trace}
        return frame

    def _ask_status(self) -> None:
        try:
            self._status, self._trouble = ask(self._config.run_dir, GetStatus(), STATUS_PATIENCE_S), ""
        except Failure as error:
            self._status, self._trouble = None, str(error)
        self._asked_at = time.monotonic()
