"""What can be wrong, in words for the wearer's helper or clinician."""

from msgspec import Struct


class Fault(Struct, frozen=True):
    code: str
    """A short fixed name, for programs."""
    message: str
    """The cause, then the next step."""


SENSOR_NAMES = {"fsr": "FSR board", "ultrasound": "ultrasound probe", "leap": "Leap"}
WHILE_STARTING = ("stale", "hand")  # the codes that every start passes through

NO_PROFILE = Fault("no-profile", "There is no profile, so the hand stays stopped. Run: controld calibrate")
REJECTING = Fault(
    "recalibrate",
    "The wearer's signals no longer match the calibration. Seat the socket again; if that does not help, recalibrate.",
)
NO_REST = Fault(
    "recalibrate",
    "Rest has not been recognised for a long while. Relax the arm fully; if the hand stays stopped, recalibrate.",
)
BUTTON_STUCK = Fault("button-stuck", "The release button is stuck down, and is ignored. Free it, or check its wire.")
NO_BUTTON = Fault("no-button", "No release button is configured. Fit one: it opens the hand when nothing else does.")


def stale(source: str) -> Fault:
    return Fault("stale", f"No fresh data from the {SENSOR_NAMES[source]}. Check its cable and power.")


def not_finite(source: str) -> Fault:
    return Fault("not-finite", f"The {SENSOR_NAMES[source]} gave values that are not numbers. Plug it in again.")


def other_setup(source: str) -> Fault:
    return Fault(
        "other-setup",
        f"The {SENSOR_NAMES[source]} is not set up as it was at calibration (resolution or crop). "
        "Put the setting back, or recalibrate.",
    )
