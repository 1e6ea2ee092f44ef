"""A recording's files: MCAP, holding the bus's messages. Each begins with a snapshot, and so replays alone."""

import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Chunk, Header, Message
from mcap.stream_reader import StreamReader, get_chunk_data_stream
from mcap.writer import IndexType, Writer
from zstandard import ZstdError

from controld import codec
from controld.errors import InputError
from controld.messages import Snapshot, Step
from controld.storage import create, sync_folder

FORMAT = "controld"
VERSIONS = (f"{FORMAT}.1", f"{FORMAT}.2")  # the second may hold batches
MAX_RECORD_BYTES = 1 << 29
_RECORD = struct.Struct("<BQ")  # opcode, length
_BEFORE_PAYLOAD = struct.calcsize("<HIQQ")  # a message's channel, sequence and two times

_decode = codec.decoder(Snapshot | Step | list[Step]).decode


def decode(payload: bytes) -> Sequence[Snapshot | Step]:
    """A snapshot, a step, or a batch of steps."""
    decoded = _decode(payload)
    return decoded if isinstance(decoded, list) else (decoded,)


class SegmentWriter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = create(path)
        self._mcap = Writer(self._file, index_types=IndexType.CHUNK)
        self._mcap.start(VERSIONS[-1])
        self._channels = {
            kind: self._mcap.register_channel(kind.__name__.lower(), "msgpack", 0) for kind in (Snapshot, Step)
        }
        sync_folder(path.parent)

    def write(self, message: Snapshot | Step, payload: bytes) -> None:
        time_ns = round(message.now * 1e9)
        self._mcap.add_message(self._channels[type(message)], time_ns, payload, time_ns, message.number % 2**32)

    def sync(self) -> None:
        """Left to itself, mcap writes nothing for minutes at our rates."""
        self._mcap.flush()  # type: ignore[no-untyped-call]
        os.fdatasync(self._file.fileno())

    def size(self) -> int:
        return self._file.tell()

    def close(self) -> None:
        with self._file:
            self._mcap.finish()  # type: ignore[no-untyped-call]
            self._file.flush()
            os.fdatasync(self._file.fileno())

    def abandon(self) -> None:
        """After a failed write, when nothing more can be flushed."""
        self._file.raw.close()  # type: ignore[attr-defined]


def is_recording(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() == ".mcap"


def segments_of(path: Path) -> list[Path]:
    segments = sorted(path.rglob("*.mcap"), key=lambda it: (it.parent, len(it.name), it)) if path.is_dir() else [path]
    if not segments:
        raise InputError(f"There is no recording (no .mcap file) in {path}. Name a recording's folder, or a table.")
    return segments


def read_segment(path: Path) -> Iterator[Snapshot | Step]:
    """In file order. A torn tail, as a power cut leaves, ends it."""
    with path.open("rb") as file:
        if not b"\x89MCAP0\r\n".startswith(file.read(8)):
            raise InputError(f"{path} is not a recording. Give one that controld made.")
        file.seek(0)
        try:
            reader = StreamReader(file, emit_chunks=True, validate_crcs=True, record_size_limit=MAX_RECORD_BYTES)
            for record in reader.records:
                if isinstance(record, Chunk):
                    yield from _messages(record)
                elif isinstance(record, Message):
                    yield from decode(record.data)
                elif isinstance(record, Header) and record.profile not in VERSIONS:
                    later = record.profile.startswith(f"{FORMAT}.")
                    cause = "a later controld. Upgrade this one" if later else "another program. Give one of controld's"
                    raise InputError(f"{path} was recorded by {cause}.")
        except (McapError, ZstdError, ValueError, OverflowError, MemoryError, struct.error, msgspec.DecodeError):
            return


def _messages(chunk: Chunk) -> Iterator[Snapshot | Step]:
    """The library's own loop parses each field of each message, which takes longer than decoding them."""
    stream, size = get_chunk_data_stream(chunk, validate_crc=True)
    data, end = stream.read(size), 0
    while end < size:
        opcode, length = _RECORD.unpack_from(data, end)
        start = end + _RECORD.size
        end = start + length
        if opcode == Opcode.MESSAGE:
            yield from decode(data[start + _BEFORE_PAYLOAD : end])


def read_recording(path: Path) -> Iterator[Snapshot | Step]:
    for segment in segments_of(path):
        yield from read_segment(segment)
