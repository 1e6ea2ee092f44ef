"""The release button."""

import math

from msgspec import Struct

from controld.sources.source import STALE_AFTER_S

HELD_S = 0.5
STUCK_S = 5.0
SHORT_S = 0.4
SERIES_GAP_S = 0.8


class Button(Struct, gc=False):
    seen_at: float = -math.inf
    down_since: float | None = None
    armed: bool = False
    """It was seen up before this press, with no gap in the frames since."""
    released_at: float = -math.inf
    presses: int = 0

    def see(self, down: bool, time: float) -> int:
        """Returns the number of short presses in a series that has just ended."""
        if not 0 <= time - self.seen_at <= STALE_AFTER_S:
            self.armed, self.presses = False, 0
        self.seen_at = time
        if down:
            self.down_since = time if self.down_since is None else self.down_since
            return 0
        if self.down_since is not None:
            self.presses = self.presses + 1 if self.armed and time - self.down_since <= SHORT_S + 1e-3 else 0
            self.released_at = time
        self.down_since, self.armed = None, True
        if self.presses and time - self.released_at > SERIES_GAP_S:
            presses, self.presses = self.presses, 0
            return presses
        return 0

    def releases(self, now: float) -> bool:
        if self.down_since is None:
            return False
        return self.armed and now - self.seen_at <= STALE_AFTER_S and HELD_S - 1e-6 <= self._down_for_s() <= STUCK_S

    def is_stuck(self) -> bool:
        return self._down_for_s() > STUCK_S

    def _down_for_s(self) -> float:
        return 0.0 if self.down_since is None else self.seen_at - self.down_since
