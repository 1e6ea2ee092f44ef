import select
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drivers.hands.ability import CLOSED_COUNTS, GRIP, AbilitySettings, encode, positions, stuff, unstuff
from drivers.hands.hand import GRIPS, STOP, Command
from drivers.twins.pty import Pty
from tests.drivers.hands.rig import on_bench


@pytest.fixture
def wired(tmp_path):
    """The driver, and the far end of its cable."""
    port = Pty(tmp_path / "hand")
    with AbilitySettings(port=str(port.link)).open() as hand:
        hand.service(0.0)
        assert port.read(30) == bytes.fromhex("7e 50 1d 00 00 93 7e")
        yield hand, port
    port.unplug()


def hear(hand, port, data):
    port.write(data)
    select.select(hand.filenos(), [], [], 30)
    return hand.service(0.0)


def test_requests_match_the_makers_encoder(vectors):
    commands = [it for it in vectors["ability_hand"]["commands"] if it["kind"] in ("grip", "misc")]
    assert len(commands) > 40
    for command in commands:
        given = command["input"]
        body = (GRIP, given["cmd"], given["speed"]) if command["kind"] == "grip" else (given["cmd"],)
        assert encode(given["addr"], *body) == bytes.fromhex(command["wire"])
    for example in vectors["ability_hand"]["stuffing"]:
        assert stuff(bytes.fromhex(example["frame"])) == bytes.fromhex(example["wire"])


def test_bytes_captured_from_a_real_hand_give_its_closure(vectors, wired):
    for capture in vectors["ability_hand"]["captures"]:
        heard = 0
        for chunk, valid in zip(capture["chunks"], capture["valid_frames_after_each_chunk"], strict=True):
            feedback = hear(*wired, bytes.fromhex(chunk)) if chunk else None
            if valid == heard:
                assert feedback is None
            else:
                degrees = capture["frames"][valid - 1]["package_decoded"]["position_deg"]
                assert feedback.closure == pytest.approx(max(degrees[:5]) / 100)
            heard = valid
        assert heard >= 3


def test_replies_are_accepted_and_rejected_as_by_the_makers_parser(vectors):
    for reply in vectors["ability_hand"]["constructed_replies"]:
        assert positions(unstuff(bytes.fromhex(reply["wire"])[1:-1])) == tuple(reply["raw"]["position"])
    for reply in vectors["ability_hand"]["rejected_replies"]:
        assert positions(bytes.fromhex(reply["frame"])) is None


@pytest.mark.parametrize(
    ("command", "wire"),
    [
        (Command("open", 1.0), "7e 50 1d 00 fe 95 7e"),
        (Command("power", 19 / 253), "7e 50 1d 01 14 7d 5e 7e"),
        (Command("key", 1e-9), "7e 50 1d 02 01 90 7e"),
        (Command("pinch", 7.0), "7e 50 1d 03 fe 92 7e"),
        (Command("tripod", 1.0), "7e 50 1d 04 fe 91 7e"),
        (Command("point", 1.0), "7e 50 1d 09 fe 8c 7e"),
    ],
)
def test_a_movement_is_one_grip_command_within_the_linear_speeds(wired, command, wire):
    hand, port = wired
    hand.command(command, 0.0)
    assert port.read(30) == bytes.fromhex(wire)


@pytest.mark.parametrize(
    ("actions", "closure"), [(["key", "open"], 0.1), (["open"], 0.1), (["power", "open"], 0.9), ([], 0.9)]
)
def test_an_opened_key_grip_counts_as_open_though_its_fingers_stay_curled(wired, actions, closure):
    hand, port = wired
    for action in actions:
        hand.command(Command(action, 1.0), 0.0)
    joints = [int(0.9 * CLOSED_COUNTS), 0] * 4 + [int(0.1 * CLOSED_COUNTS), 0, 0, 0]
    reply = encode(*struct.pack("<B12h13x", 0xA2, *joints))
    assert hear(hand, port, reply).closure == pytest.approx(closure, abs=0.01)


def test_a_hand_that_does_not_answer_grip_commands_is_polled(tmp_path):
    with on_bench(tmp_path, "ability", closure=0.5) as bench:
        bench.twin.answers_grips = False
        bench.until(lambda: bench.closure)
        assert bench.closure == pytest.approx(0.5, abs=0.01)


def test_a_hand_that_never_answers_still_obeys(tmp_path):
    with on_bench(tmp_path, "ability") as bench:
        bench.twin.silent = True
        bench.until(lambda: "We16" in bench.feedback.problem)
        assert bench.feedback.connected
        for command in (*(Command(grip, 1.0) for grip in GRIPS), STOP):
            bench.obeys(command)


@given(st.lists(st.sampled_from(b"\x7e\x7d\x5e\x5d\0\x12")).map(bytes))
def test_stuffing_is_undone_exactly(data):
    assert b"\x7e" not in stuff(data)[1:-1]
    assert unstuff(stuff(data)[1:-1]) == data


@given(st.binary(max_size=80))
def test_any_bytes_give_six_joints_or_nothing(data):
    joints = positions(unstuff(data))
    assert joints is None or len(joints) == 6
