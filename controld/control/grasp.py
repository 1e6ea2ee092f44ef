"""Whether the hand may be holding something, and what it is then allowed to do."""

import math

from msgspec import Struct

from drivers.hands.hand import GRIPS, HOLDING_CLOSURE, Command, Feedback

HOLDING_AFTER_S = 0.3
REPORTED_OPEN = 0.1  # stricter, since nothing is known of how the hand came to be there
MEASURED_FOR_S = 0.5


class Grasp(Struct, gc=False):
    holding: bool = True
    assumed: bool = True
    """Holding only for want of knowing better, after a start or a reconnection."""
    grip: str = ""
    closure: float = 1.0
    closing_s: float = 0.0
    unmeasured_s: float = math.inf
    """How long it has moved since it last reported its position."""
    measured_grip: str = ""

    def allows(self, action: str, deliberate: bool) -> bool:
        """Opening, and turning a cup over, take more than a passing misread."""
        return not self.holding or (action == self.grip if action in GRIPS else deliberate)

    def advance(self, command: Command, elapsed_s: float, travel_s: tuple[float, float]) -> None:
        """Account for the time that `command` has been in force."""
        slowest_s, fastest_s = travel_s
        travel = elapsed_s / (slowest_s + (fastest_s - slowest_s) * command.speed)
        self.unmeasured_s += elapsed_s
        if command.action in GRIPS:
            self.grip, self.assumed = command.action, False
            self.closure = min(1.0, self.closure + travel)
            self.closing_s += elapsed_s
            self.holding |= self.closing_s >= HOLDING_AFTER_S - 1e-6 or self.closure > HOLDING_CLOSURE
        elif command.action == "open":
            self.closure = max(0.0, self.closure - travel)
            self.closing_s = max(0.0, self.closing_s - elapsed_s)
            # A hand that reports its position may be slower than the estimate, so its own word is waited for.
            if self.unmeasured_s > MEASURED_FOR_S:
                self._let_go_if_open()

    def hear(self, feedback: Feedback, command: Command) -> None:
        if not feedback.connected:
            # It may never have heard the commands that changed its grip.
            if not self.holding or (self.grip != self.measured_grip and self.unmeasured_s < math.inf):
                self.grip = ""
            self.assumed |= not self.holding
            self.holding, self.closure = True, 1.0
        elif feedback.closure is not None:
            self.closure, self.unmeasured_s, self.measured_grip = feedback.closure, 0.0, self.grip
            if command.action == "open" or (self.assumed and self.closure < REPORTED_OPEN):
                self._let_go_if_open()
            self.holding |= self.closure > HOLDING_CLOSURE

    def _let_go_if_open(self) -> None:
        if self.holding and self.closure < HOLDING_CLOSURE:
            self.holding, self.assumed, self.closing_s = False, False, 0.0
