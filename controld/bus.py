"""ZeroMQ sockets under run_dir. Each message is one frame, its topic and then msgpack: CONFLATE needs that."""

from collections.abc import Iterator
from pathlib import Path

import zmq
import zmq.backend
from msgspec import Struct

Socket = zmq.Socket[bytes]


class Topic(Struct, frozen=True):
    endpoint: str
    prefix: bytes
    newest_only: bool = False


TOPICS = {
    # Sample or Trouble, from each sensor's process
    "fsr": Topic("fsr", b"fsr ", newest_only=True),
    "ultrasound": Topic("ultrasound", b"ultrasound ", newest_only=True),
    "leap": Topic("leap", b"leap ", newest_only=True),
    # From the classifier. Subscribing to snapshots makes it send one.
    "step": Topic("decisions", b"step "),
    "batch": Topic("decisions", b"batch "),
    "snapshot": Topic("decisions", b"snapshot "),
    "direction": Topic("decisions", b"direction "),
}
REQUESTS = "requests"
_READABLE, _AT_ONCE = int(zmq.POLLIN), int(zmq.DONTWAIT)
# The wrappers around these cost as much as the work.
_send, _receive = zmq.backend.Socket.send, zmq.backend.Socket.recv


def address(run_dir: Path, endpoint: str) -> str:
    return f"ipc://{run_dir / endpoint}"


def new_socket(kind: int) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.linger = 0
    socket.reconnect_ivl = 25
    socket.reconnect_ivl_max = 200
    return socket


def bind(run_dir: Path, endpoint: str, kind: int) -> Socket:
    """A second bind would succeed silently, so only the holder of the service's lock may call this."""
    socket = new_socket(kind)
    socket.bind(address(run_dir, endpoint))
    return socket


def subscribe(run_dir: Path, *topics: str) -> Socket:
    """The topics must share an endpoint."""
    socket = new_socket(zmq.SUB)
    socket.conflate = TOPICS[topics[0]].newest_only
    for topic in topics:
        socket.subscribe(TOPICS[topic].prefix)
    socket.connect(address(run_dir, TOPICS[topics[0]].endpoint))
    return socket


def publish(socket: Socket, topic: str, payload: bytes) -> None:
    _send(socket, TOPICS[topic].prefix + payload)


def take(socket: Socket) -> bytes | None:
    """The next message, if there is one."""
    try:
        return _receive(socket, _AT_ONCE)
    except zmq.Again:
        return None


def payload_of(message: bytes) -> bytes:
    return message.partition(b" ")[2]


def waiting(socket: Socket) -> bool:
    return bool(zmq.zmq_poll([(socket, _READABLE)], 0))


def drain(socket: Socket) -> Iterator[bytes]:
    """The payloads of all that is waiting."""
    while waiting(socket):
        yield payload_of(_receive(socket, _AT_ONCE))


def doorbell(socket: Socket) -> int:
    """A descriptor to wait on, at a fraction of the cost of polling the socket itself.

    It rings only for what comes after `take`, `waiting` or `drain` last found nothing, and a send can swallow the ring.
    """
    return socket.fileno()
