import itertools
import re
import signal
import subprocess
from functools import partial

from msgspec import structs

from calibration.demo.actor import Actor
from calibration.demo.show import PROTOCOL
from calibration.evaluation import calibrate
from calibration.fitting.options import Options
from controld.profile import Wearer
from tests.rig import synthetic_track
from tests.support import CONTROLD, controld_json


def actors_samples(source, waited, intent):
    """The wearer draws random numbers while it waits for the first cue, so no two runs of the demo are alike."""
    actor = Actor()
    stream = actor.samples(source)
    start = next(itertools.islice(stream, waited, None)).time
    actor.intent = intent
    return (structs.replace(sample, time=sample.time - start) for sample in stream)


def test_the_demo_calibrates_moves_the_hand_and_verifies():
    result = controld_json("demo", "--seconds", 8)
    assert result["data"] == "synthetic" and len(result["sensors"]) == 7
    assert result["movements"] and result["replay"]["differences"] == 0


def test_its_force_sensors_calibrate_however_long_the_service_took_to_start():
    timing = PROTOCOL.labels, PROTOCOL.repetitions, PROTOCOL.hold_s, PROTOCOL.move_s
    tracks = [synthetic_track(partial(actors_samples, "fsr", waited), *timing) for waited in range(30)]
    assert "failed" not in {calibrate({"fsr": it}, Options(), {}, Wearer())[1].result for it in tracks}


def test_other_commands_reach_the_service_behind_its_console():
    with subprocess.Popen(
        [CONTROLD, "demo", "--sensor", "fsr", "--console"], stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            config = next(found[1] for line in demo.stdout if (found := re.search(r"--config (.+)", line)))
            assert controld_json("status", "--config", config)["labels"] == list(PROTOCOL.labels)
        finally:
            demo.send_signal(signal.SIGINT)
        assert "give the recorded decisions" in demo.stdout.read()
