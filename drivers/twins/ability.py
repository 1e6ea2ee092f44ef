"""The Ability Hand's twin."""

import struct
from pathlib import Path

from drivers.framing import Splitter
from drivers.hands.ability import CLOSED_COUNTS, FLAG, GRIP, GRIP_BYTES, REPLY_BYTES, encode, unstuff
from drivers.twins.hand import HandTwin

_ACTIONS = {byte: action for action, byte in GRIP_BYTES.items()}


class AbilityTwin(HandTwin):
    def __init__(self, link: Path, closure: float = 0.0) -> None:
        super().__init__(link, closure)
        self.answers_grips = True
        self._requests = Splitter(FLAG)
        self._variant = 0

    def _receive(self, data: bytes) -> None:
        for request in map(unstuff, self._requests.feed(data)):
            if len(request) < 3 or request[0] != 0x50 or sum(request) % 256:
                continue
            if request[1] == GRIP and len(request) == 5:
                grip, speed = request[2:4]
                self._move(_ACTIONS[grip] if speed else "stop", 2.0 - 1.71 * (speed - 1) / 253)
                if not self.answers_grips:
                    continue
            elif request[1] in (0xA0, 0xA1, 0xA2):
                self._variant = request[1] & 0x0F
            counts = int(self.closure * CLOSED_COUNTS)
            reply = struct.pack("<B12h", 0xA0 | self._variant, *[counts, 0] * 5, -counts, 0)
            self._reply(encode(*reply.ljust(REPLY_BYTES[self._variant] - 1, b"\0")))
