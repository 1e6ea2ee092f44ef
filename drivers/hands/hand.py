"""What every hand takes and gives."""

import math
from abc import ABC, abstractmethod
from typing import Self

from msgspec import Struct

GRIPS = ("power", "tripod", "point", "key", "pinch")
TURNS = ("pronate", "supinate")
RESEND_S = 0.08  # just under a 10 Hz sensor's period, so that every sample's command goes out
RECONNECT_S = 0.25


class Command(Struct, frozen=True, array_like=True):
    action: str
    """Either "stop", "open", one of GRIPS or one of TURNS."""
    speed: float = 0.0
    """Above 0 and up to 1, for a movement."""


STOP = Command("stop")


class Feedback(Struct, tag="feedback", frozen=True, omit_defaults=True):
    connected: bool = True
    """False stops control, and the hand is then assumed to be holding something."""
    closure: float | None = None
    """As measured: 0 is open and 1 is closed."""
    button: bool | None = None
    """The release button's state, from a frame that has just arrived."""
    problem: str = ""
    """What is wrong or worth knowing just now, with the next step."""


class Hand(ABC):
    """No call blocks or raises for the device's sake, and the first thing sent on each connection is stop.

    The caller gives the current command at least every 125 ms, and calls `service` when one of `filenos` is
    readable or `due_at` has passed. Making one touches no device: the first `service` connects.
    """

    due_at: float = -math.inf

    @abstractmethod
    def command(self, command: Command, now: float) -> None: ...

    @abstractmethod
    def service(self, now: float) -> Feedback | None:
        """Read replies, poll, reconnect. Returns what there is to tell, if anything."""

    @abstractmethod
    def filenos(self) -> list[int]: ...

    @abstractmethod
    def close(self) -> None:
        """Stop the hand, and let go of its port."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class HandSettings(Struct, tag_field="model", frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The [hand] table. Each model subclasses it, with its name as the tag."""

    port: str

    def open(self) -> Hand:
        raise NotImplementedError

    def actions(self) -> frozenset[str]:
        """The grips and turns that this hand can make."""
        return frozenset(GRIPS)

    def has_button(self) -> bool:
        return False

    def travel_s(self) -> tuple[float, float]:
        """The time from open to closed at the lowest and the highest speed, for estimating closure."""
        return 2.0, 0.29
