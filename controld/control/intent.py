"""What the wearer has been asking for lately: the rest latch, the evidence for opening, and the speed ramp."""

import math

from msgspec import Struct

from controld import faults
from controld.faults import Fault

REST_TO_UNLATCH_S = 0.3
DELIBERATE_SAMPLES, DELIBERATE_S = 3, 0.2
INSISTENT_S = 1.0
NO_REST_AFTER_S = 10.0
REJECTION_MEMORY_S = 5.0
REJECTING_ABOVE, ACCEPTING_BELOW = 0.8, 0.5
LONGEST_STEP_S = 0.1
ROUNDING_S = 1e-6


class Intent(Struct, gc=False):
    """Times here are the samples' own, so that a backlog that arrives at once is no evidence."""

    action: str = ""
    """That of the latest decision; nothing if it was rejected."""
    since: float = 0.0
    time: float = -math.inf
    samples: int = 0
    """Those of this run that were evidence."""
    evidence_at: float = 0.0
    latched: bool = True
    waited_s: float = 0.0
    rejected_share: float = 0.0
    rejecting: bool = False
    recent: list[str] = []
    ramps_s: dict[str, float] = {}

    def latch(self) -> None:
        self.latched, self.action, self.samples, self.recent, self.ramps_s = True, "", 0, [], {}

    def see(self, action: str, time: float, vote: int, is_evidence: bool) -> float:
        """Returns the time that this decision stands for."""
        step_s = time - self.time
        step_s = LONGEST_STEP_S if step_s > LONGEST_STEP_S else 0.0 if step_s < 0.0 else step_s
        if action != self.action or time < self.since:
            self.action, self.since, self.samples = action, time, 0
        self.time = time
        if is_evidence:
            self.samples, self.evidence_at = self.samples + 1, time
        if vote > 1:
            self.recent = [*self.recent, action][-vote:]

        if action == "rest":
            self.latched &= time - self.since < REST_TO_UNLATCH_S - ROUNDING_S
        else:
            # Rest is left out, or a wearer whose every grip is rejected would look fine while relaxing.
            self.rejected_share += step_s / REJECTION_MEMORY_S * ((not action) - self.rejected_share)
            was_rejecting = self.rejecting
            self.rejecting = self.rejected_share > (ACCEPTING_BELOW if was_rejecting else REJECTING_ABOVE)
            if self.rejecting and not was_rejecting:
                self.latch()
        self.waited_s = self.waited_s + step_s if self.latched else 0.0
        return step_s

    def is_deliberate(self, for_s: float = DELIBERATE_S) -> bool:
        return self.samples >= DELIBERATE_SAMPLES and self.evidence_at - self.since >= for_s - ROUNDING_S

    def may_move(self, vote: int) -> bool:
        """What passes a gate that rejects nearly everything is mostly chance, but the wearer must be able to let go."""
        return not self.latched and (not self.rejecting or self.is_deliberate(INSISTENT_S)) and self.wins_vote(vote)

    def wins_vote(self, vote: int) -> bool:
        return vote == 1 or 2 * self.recent.count(self.action) > vote

    def is_resting(self) -> bool:
        return self.action == "rest" and self.time - self.since >= REST_TO_UNLATCH_S - ROUNDING_S

    def ramp(self, action: str, step_s: float, ramp_s: float) -> float:
        """The share of full speed that `action` has earned. What is not chosen falls twice as fast as it rose."""
        if not (action or self.ramps_s):
            return 0.0
        earned_s = min(self.ramps_s.get(action, 0.0) + step_s, ramp_s)
        self.ramps_s = {other: left for other, had in self.ramps_s.items() if (left := had - 2 * step_s) > 0}
        if action:
            self.ramps_s[action] = earned_s
        return earned_s / ramp_s if ramp_s else 1.0

    def advice(self) -> Fault | None:
        if self.rejecting:
            return faults.REJECTING
        return faults.NO_REST if self.waited_s > NO_REST_AFTER_S else None
