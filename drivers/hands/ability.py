"""PSYONIC's Ability Hand, through its own grip commands.

Joint control would lift the wearer's power limit, and the fingers may move when it times out. With grip
commands, a dead host leaves a held object held.
"""

import math
import struct
from functools import cache
from typing import Annotated

from msgspec import Meta

from drivers.framing import Splitter
from drivers.hands.hand import GRIPS, Command, Feedback, Hand, HandSettings, between
from drivers.hands.serial_hand import SILENT_AFTER_S, SerialHand

FLAG = b"\x7e"
GRIP, READ_ONLY = 0x1D, 0xA2
GRIP_BYTES = {"open": 0x00, "power": 0x01, "key": 0x02, "pinch": 0x03, "tripod": 0x04, "point": 0x09}
REPLY_BYTES = {0: 72, 1: 72, 2: 39}  # by the low four bits of the header
POSITIONS = struct.Struct("<x" + "h2x" * 6)  # index, middle, ring, little, thumb flexor, thumb rotator
CLOSED_COUNTS = 100 * 32767 / 150
POLL_AFTER_S = 0.03  # RS-485 is half duplex, so a poll keeps clear of a command and its reply
STILL_POLL_AFTER_S = 0.6
LISTEN_EVERY_S, STILL_LISTEN_EVERY_S = 0.08, 0.45


class AbilitySettings(HandSettings, tag="ability", frozen=True, kw_only=True):
    baud: Annotated[int, Meta(ge=1200, le=1_000_000)] = 460_800
    address: Annotated[int, Meta(ge=1, le=255)] = 0x50

    def driver(self) -> Hand:
        return AbilityHand(self)


def stuff(frame: bytes) -> bytes:
    return FLAG + frame.replace(b"\x7d", b"\x7d\x5d").replace(FLAG, b"\x7d\x5e") + FLAG


def unstuff(piece: bytes) -> bytes:
    return piece.replace(b"\x7d\x5e", FLAG).replace(b"\x7d\x5d", b"\x7d")


@cache
def encode(*body: int) -> bytes:
    return stuff(bytes((*body, -sum(body) % 256)))


def positions(reply: bytes) -> tuple[int, ...] | None:
    """The joints' counts. The length matters: the lone zero that some adapters add passes the checksum."""
    if reply and REPLY_BYTES.get(reply[0] & 0x0F) == len(reply) and sum(reply) % 256 == 0:
        return POSITIONS.unpack_from(reply)
    return None


class AbilityHand(SerialHand):
    def __init__(self, settings: AbilitySettings) -> None:
        super().__init__(settings.port, settings.baud, "hand", ("open", *GRIPS))
        self._settings = settings
        self._thumb_alone = False
        self._gripped = False
        self._listening = False
        self._closure: float | None = None

    def _begin(self, now: float) -> Feedback:
        self._replies, self._action, self._silent = Splitter(FLAG), "", False
        return Feedback()

    def filenos(self) -> list[int]:
        """Few replies are worth waking for, least of all a still hand's. The rest are read in batches."""
        return super().filenos() if self._listening or self.due_at == math.inf else []

    def _send(self, command: Command, now: float) -> None:
        grip = GRIP_BYTES.get(command.action)
        # 255 is a jump in speed, so the linear range ends at 254.
        speed = 0 if grip is None else round(between(1, 254, command.speed))
        changed, self._action = command.action != self._action, command.action
        moving = speed and (grip or self._closure != 0)
        if changed or now - self._heard_at >= (LISTEN_EVERY_S if moving else STILL_LISTEN_EVERY_S):
            self._listening = True
        if (due_at := now + (POLL_AFTER_S if self._listening else STILL_POLL_AFTER_S)) < self.due_at:
            self.due_at = due_at
        self._write(encode(self._settings.address, GRIP, grip or 0, speed))
        # Opening a key grip lifts the thumb alone, and leaves the fingers curled. A grip from before this
        # driver started may have been one.
        if grip:
            self._thumb_alone, self._gripped = command.action == "key", True
        elif speed and not self._gripped:
            self._thumb_alone = True

    def _listen(self, data: bytes, now: float) -> Feedback | None:
        for piece in reversed(self._replies.feed(data)):
            if joints := positions(unstuff(piece)):
                self._heard_at, self.due_at, self._listening = now, math.inf, False
                if self._silent:
                    # Its own lead or power may have been off, while the adapter stayed plugged in.
                    self._silent = False
                    return Feedback(connected=False, problem="The hand answers again. Relax the arm to carry on.")
                flexed = joints[4] if self._thumb_alone else max(joints[:5])
                self._closure = min(1.0, max(0.0, flexed / CLOSED_COUNTS))
                return Feedback(closure=self._closure)
        if now < self.due_at:
            return None
        # The maker does not say that a grip command is answered. This one was not, so ask.
        self.due_at = math.inf
        self._write(encode(self._settings.address, READ_ONLY))
        if now - self._heard_at < SILENT_AFTER_S:
            return None
        self._silent = True
        return Feedback(
            problem=f"The hand at {self._settings.port} does not answer, so its position is estimated. Check its "
            f"power, its wiring and that it runs at {self._settings.baud} baud. A new hand needs We16, We46 and "
            "We47, sent over Bluetooth from the PSYONIC app and not over this cable."
        )
