"""The hand bridge's twin, and that of a two-site hand wired to it."""

import math
import time
from pathlib import Path

from drivers.framing import VERSION, Deframer, frame
from drivers.hands.bridge import DRIVE, FULL_LEVEL, HOLD_S, LEVELS, REPORT, STATUS, SUPPLY_V
from drivers.hands.hand import between
from drivers.hands.two_site import TwoSiteSettings
from drivers.twins.hand import HandTwin

STATUS_EVERY_S = 0.05


class BridgeTwin(HandTwin):
    def __init__(self, link: Path, closure: float = 0.0) -> None:
        super().__init__(link, closure)
        self.button = False
        self.outputs = (0.0, 0.0, 0.0)
        """Open and close in volts, and the wrist from -1 to 1."""
        self._messages, self._note, self._driven_at = Deframer(), 0, -math.inf
        self.reset()

    def reset(self) -> None:
        self._reset_at, self._sequence, self._driven_at = time.monotonic(), 0, -math.inf

    def _run(self) -> None:
        reported_at = -math.inf
        while not self._stopping.is_set():
            if (data := self.port.read(STATUS_EVERY_S / 2)) and not self.deaf:
                self._receive(data)
            now = time.monotonic()
            if any(self.outputs) and now - self._driven_at > HOLD_S:
                self._output(0, 0, 0)
            if now - reported_at >= STATUS_EVERY_S:
                reported_at, self._sequence = now, (self._sequence + 1) % 2**16
                uptime_ms = max(0, int(1000 * (now - self._reset_at)))
                self._reply(frame(REPORT.pack(STATUS, VERSION, self._sequence, uptime_ms, self.button, self._note)))

    def _receive(self, data: bytes) -> None:
        for payload in self._messages.feed(data):
            if payload[0] == DRIVE:
                open_level, close_level, wrist, note = LEVELS.unpack(payload[2:])
                self._note, self._driven_at = note or self._note, time.monotonic()
                self._output(
                    SUPPLY_V * open_level / FULL_LEVEL, SUPPLY_V * close_level / FULL_LEVEL, wrist / FULL_LEVEL
                )

    def _output(self, open_v: float, close_v: float, wrist: float) -> None:
        self.outputs = (open_v, close_v, wrist)
        self._move("pronate" if wrist > 0 else "supinate" if wrist < 0 else "stop", math.inf)


class TwoSiteTwin(BridgeTwin):
    """Behaves as `truth` says, which a test may make differ from what the driver is told."""

    def __init__(self, link: Path, closure: float = 0.0, truth: TwoSiteSettings | None = None) -> None:
        super().__init__(link, closure)
        self._truth = truth or TwoSiteSettings(port=str(link))
        self._cycle, self._place = self._truth.opposed, 0
        self._opened_at = -math.inf

    @property
    def grip(self) -> str:
        return self._cycle[self._place % len(self._cycle)]

    def move_thumb(self, opposed: bool) -> None:
        self._cycle = self._truth.opposed if opposed else self._truth.unopposed
        self._place = 0 if self._truth.thumb_resets_grip else self._place

    def switch_off_and_on(self) -> None:
        self._place = 0

    def _output(self, open_v: float, close_v: float, wrist: float) -> None:
        truth, now = self._truth, time.monotonic()
        threshold_v = truth.slowest_v - 0.01
        was_opening, was_closing = (volts >= threshold_v for volts in self.outputs[:2])
        opening, closing = open_v >= threshold_v, close_v >= threshold_v
        if truth.switch == "open-open":
            again = now - self._opened_at < truth.switch_window_s
            self._place += opening and not was_opening and again and self.closure == 0
        else:
            self._place += min(open_v, close_v) >= truth.switch_v - 0.01 and not (was_opening and was_closing)
        if was_opening:
            self._opened_at = now
        if not (opening or closing):
            super()._output(open_v, close_v, wrist)
            return
        self.outputs = (open_v, close_v, wrist)
        speed = (max(open_v, close_v) - threshold_v) / (truth.fastest_v - threshold_v)
        # The worst reading of two equal signals, so that a careless switch shows up as a dropped object.
        self._move("open" if open_v >= close_v else self.grip, between(*truth.travel_s(), speed))
