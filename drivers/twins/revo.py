"""The Revo 2's twin."""

import struct
from pathlib import Path

from drivers.hands.revo import ADDRESSES, FULL, POSES, POSITIONS, POSITIONS_AND_SPEEDS, SERIAL_NUMBER, SPEEDS, UNITS
from drivers.modbus import READ_HOLDING, READ_INPUT, REFUSED, WRITE_MANY, sealed
from drivers.twins.hand import HandTwin


class RevoTwin(HandTwin):
    def __init__(self, link: Path, closure: float = 0.0, side: str = "right") -> None:
        super().__init__(link, closure)
        self.serial_number = b"BCXRR0000J000000A"
        self.units = 0
        self.refusing = False
        self.writes: list[tuple[int, tuple[int, ...]]] = []
        """Every register written, with the values."""
        self._address, self._pending, self._pose = ADDRESSES[side], b"", POSES["tripod"]

    def _receive(self, data: bytes) -> None:
        self._pending += data
        while len(self._pending) >= 8:
            length = 9 + self._pending[6] if self._pending[1] == WRITE_MANY else 8
            if len(self._pending) < length:
                return
            request = self._pending[:length]
            intact = sealed(request[:-2]) == request
            self._pending = self._pending[length if intact else 1 :]
            if intact and request[0] == self._address:
                self._reply(sealed(request[:1] + self._answer(request)))

    def _answer(self, request: bytes) -> bytes:
        function, register, count = struct.unpack_from(">xBHH", request)
        if self.refusing:
            return bytes((function | REFUSED, 6))
        if function in (READ_HOLDING, READ_INPUT):
            content = {
                SERIAL_NUMBER: self.serial_number,
                UNITS: struct.pack(">H", self.units),
                POSITIONS: struct.pack(">6H", *(round(self.closure * target) for target in self._pose)),
            }.get(register, b"")
            return bytes((function, 2 * count)) + content.ljust(2 * count, b"\0")
        values = struct.unpack_from(f">{count}h", request, 7) if function == WRITE_MANY else (count,)
        self.writes.append((register, values))
        if register == UNITS:
            self.units = count
        elif register == SPEEDS and not any(values):
            self._move("stop")
        elif register == POSITIONS_AND_SPEEDS:
            self._approach(values[::2], max(values[1], *values[5::2]))
        return request[1:6]

    def _approach(self, targets: tuple[int, ...], speed: int) -> None:
        action = "open"
        if targets[0] or any(targets[2:]):
            action = min(POSES, key=lambda grip: sum(abs(a - b) for a, b in zip(POSES[grip], targets, strict=True)))
            self._pose = targets
        self._move(action, 0.65 * FULL / speed)
