"""What every hand promises."""

import math
import random
import resource
import subprocess
import sys
import time
from typing import get_args

import pytest

from drivers.hands import AnyHandSettings
from drivers.hands.hand import STOP, Command
from tests.drivers.hands.rig import HANDS, on_bench
from tests.support import wait_for

OPEN, CLOSE = Command("open", 1.0), Command("tripod", 0.5)


@pytest.fixture(params=HANDS)
def bench(request, tmp_path):
    with on_bench(tmp_path, request.param, closure=0.6) as bench:
        yield bench


def test_every_model_is_under_contract():
    assert {kind for kind, _, _ in HANDS.values()} == set(get_args(AnyHandSettings))


def test_reading_the_settings_imports_nothing_heavy():
    code = "import sys, drivers.hands; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_stop_is_first_even_when_the_caller_asks_to_open(bench):
    bench.obeys(OPEN)
    assert bench.twin.actions[0] == "stop"


def test_connecting_and_reconnecting_never_loosen_the_grip(bench):
    bench.connect()
    bench.obeys(CLOSE)
    bench.twin.port.unplug()
    bench.until(lambda: not bench.feedback.connected, CLOSE)
    assert str(bench.twin.port.link) in bench.feedback.problem
    bench.hold(STOP, 0.2)
    seen = len(bench.twin.actions)
    bench.twin.port.plug()
    bench.until(lambda: bench.feedback.connected and len(bench.twin.actions) > seen + 2)
    assert set(bench.twin.actions[seen:]) == {"stop"}
    assert "open" not in bench.twin.actions
    assert bench.twin.closure >= 0.6
    bench.obeys(OPEN)


def test_a_lost_stop_is_sent_again(bench):
    bench.obeys(CLOSE)
    bench.twin.deaf = True
    bench.hold(STOP, 0.05)
    bench.twin.deaf = False
    bench.obeys(STOP)


def test_closing_the_driver_stops_the_hand(bench):
    bench.obeys(CLOSE)
    bench.hand.close()
    wait_for(lambda: bench.twin.actions[-1] == "stop")
    assert bench.hand.filenos() == []


@pytest.mark.parametrize(
    "command", [Command("pronate", 1.0), Command("wave", 1.0), Command("open", 0.0), Command("open", math.nan)], ids=str
)
def test_what_the_hand_cannot_do_is_a_stop(bench, command):
    bench.obeys(CLOSE)
    bench.until(lambda: bench.twin.actions[-3:] == ["stop"] * 3, command)


@pytest.mark.parametrize("unplugged", [False, True], ids=["dead", "unplugged"])
def test_no_call_blocks(bench, unplugged):
    """A call that waits gives up the CPU, and the kernel counts that however busy the machine is."""
    bench.connect()
    for twin in filter(None, (bench.twin, bench.bridge)):
        twin._stopping.set()
        twin._thread.join()
    if unplugged:
        bench.twin.port.unplug()
    # In virtual time, so that every time-out passes and the port's buffer fills.
    now, waits = time.monotonic(), resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw
    for step in range(5000):
        bench.hand.command((OPEN, CLOSE)[step % 2], now + step / 20)
        bench.hand.service(now + step / 20)
    assert resource.getrusage(resource.RUSAGE_THREAD).ru_nvcsw - waits < 50


def test_a_silent_hand_is_reported_and_taken_back(bench):
    bench.connect()
    bench.twin.silent = True
    bench.until(lambda: "answer" in bench.feedback.problem)
    bench.twin.silent = False
    bench.until(lambda: bench.feedback.connected and not bench.feedback.problem)
    assert set(bench.twin.actions) == {"stop"}


def test_split_and_stray_bytes_are_survived(bench):
    noise, write = random.Random(0), bench.twin.port.write

    def badly(reply):
        cut = noise.randrange(1, len(reply))
        write(noise.randbytes(noise.randrange(40)) + noise.choice([b"\x7d", b"\x7f\x04", b"\x7e\x04"]) + b"\0")
        write(reply[:cut])
        time.sleep(0.002)
        write(reply[cut:])

    bench.twin.port.write = badly
    bench.connect()
    bench.obeys(CLOSE)
    bench.hold(STOP, 1.1)
    bench.until(lambda: bench.feedback.connected and not bench.feedback.problem)
    assert bench.closure is None or bench.closure > 0.3
    assert "open" not in bench.twin.actions
