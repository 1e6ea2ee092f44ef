"""Whether the hand may be holding something, and what it is then allowed to do."""

from msgspec import Struct

from drivers.hands.hand import GRIPS, Command, Feedback

HOLDING_AFTER_S = 0.3
HOLDING_CLOSURE = 0.2
REPORTED_OPEN = 0.1  # stricter, since nothing is known of how the hand came to be there


class Grasp(Struct):
    holding: bool = True
    assumed: bool = True
    """Holding only for want of knowing better, after a start or a reconnection."""
    grip: str = ""
    closure: float = 1.0
    closing_s: float = 0.0

    def allows(self, action: str, deliberate: bool) -> bool:
        """Opening, and turning a cup over, take more than a passing misread."""
        return not self.holding or (action == self.grip if action in GRIPS else deliberate)

    def advance(self, command: Command, elapsed_s: float, travel_s: tuple[float, float]) -> None:
        """Account for the time that `command` has been in force."""
        slowest_s, fastest_s = travel_s
        travel = elapsed_s / (slowest_s + (fastest_s - slowest_s) * command.speed)
        if command.action in GRIPS:
            self.grip, self.assumed = command.action, False
            self.closure = min(1.0, self.closure + travel)
            self.closing_s += elapsed_s
            self.holding |= self.closing_s >= HOLDING_AFTER_S - 1e-6 or self.closure > HOLDING_CLOSURE
        elif command.action == "open":
            self.closure = max(0.0, self.closure - travel)
            self.closing_s = max(0.0, self.closing_s - elapsed_s)
            if self.holding and self.closure < HOLDING_CLOSURE:
                self.holding, self.assumed, self.closing_s = False, False, 0.0

    def hear(self, feedback: Feedback) -> None:
        if not feedback.connected:
            self.assumed |= not self.holding
            self.holding, self.closure = True, 1.0
        elif feedback.closure is not None:
            self.closure = feedback.closure
            if self.assumed and self.closure < REPORTED_OPEN:
                self.holding = self.assumed = False
            self.holding |= self.closure > HOLDING_CLOSURE
