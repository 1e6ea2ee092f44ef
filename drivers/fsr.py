"""The FSR board: up to nine strips of sixteen force sensors, and the release button."""

import select
import struct
import time

import numpy as np

from drivers.clock import DeviceClock
from drivers.errors import DeviceError
from drivers.framing import Deframer
from drivers.sensor import Sample, Sensor
from drivers.serial_port import SerialPort

BAUD = 500_000
SENSORS_PER_STRIP = 16
SCAN, VERSION = 0x01, 1
HEADER = struct.Struct("<BBHIBB")  # type, version, sequence, uptime in ms, flags, strips
SILENT_AFTER_S = 3.0  # opening the port resets the board, and its bootloader takes 1.5 s


class FsrBoard(Sensor):
    def __init__(self, path: str, strips: int, rate_hz: int) -> None:
        self._path, self._strips, self._rate_hz = path, strips, rate_hz
        self._port: SerialPort | None = None

    def read(self, timeout_s: float) -> Sample | None:
        port = self._port or self._connect()
        deadline = time.monotonic() + timeout_s
        while select.select([port.fileno()], [], [], timeout_s)[0]:
            try:
                data = port.read()
            except DeviceError:
                self._port = None
                raise
            now = time.monotonic()
            for payload in reversed(self._frames.feed(data)):
                if payload[0] == SCAN and len(payload) >= HEADER.size:
                    self._scanned_at = now
                    return self._sample(payload, now)
            self._noise_at = now
            if (timeout_s := deadline - now) <= 0:
                break
        if time.monotonic() - self._scanned_at > SILENT_AFTER_S:
            raise self._silence()
        return None

    def close(self) -> None:
        if self._port:
            self._port.close()
            self._port = None

    def _connect(self) -> SerialPort:
        self._port = SerialPort(self._path, BAUD, "FSR board")
        self._frames, self._clock = Deframer(), DeviceClock()
        self._scanned_at = self._noise_at = time.monotonic()
        return self._port

    def _sample(self, payload: bytes, now: float) -> Sample:
        _, version, sequence, uptime_ms, flags, strips = HEADER.unpack_from(payload)
        if version != VERSION or len(payload) != HEADER.size + 2 * SENSORS_PER_STRIP * strips:
            raise DeviceError(f"The board at {self._path} speaks another protocol. Flash this release's firmware.")
        if strips != self._strips:
            raise DeviceError(
                f"The FSR board has {strips} strips, but the configuration says {self._strips}. "
                "Correct strips under [fsr]."
            )
        counts = np.frombuffer(payload, "<u2", offset=HEADER.size)
        return Sample("fsr", sequence, self._clock.host_time(uptime_ms / 1000, now), counts, bool(flags & 1))

    def _silence(self) -> DeviceError:
        if time.monotonic() - self._noise_at < SILENT_AFTER_S:
            return DeviceError(
                f"The device at {self._path} sends bytes but no valid frames. Check that it is the FSR board, "
                f"with controld's firmware at {BAUD} baud."
            )
        return DeviceError(f"The FSR board at {self._path} is silent. Check its power and that it has been flashed.")
