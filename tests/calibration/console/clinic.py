"""A clinic on twins: a synthetic wearer who follows the cues, and the real service and console."""

import contextlib
import json
import subprocess
import threading
import time
import urllib.error
import urllib.request

import numpy as np
from msgspec import structs
from websockets.sync.client import connect

from calibration.fit_check import SOCKET_OFF
from controld.feed import Feed
from controld.messages import Step
from controld.requests import Cue
from drivers.twins.wearer import FsrWearer
from tests.rig import Rig
from tests.support import CONTROLD, wait_for

OUTSIDE, SATURATED, UNLOADED = [15, 31, 47, 62, 63], [20], [40]
QUICK = {"protocol": "static", "labels": ["rest", "open", "power"], "repetitions": 3, "hold_s": 0.8, "ready_s": 0}


def ill_fitting(intent, rate_hz=10, difficulty=0.1):
    """A socket with some sensors outside it, one squeezed flat and one that barely touches."""
    for sample in FsrWearer(0, 64, difficulty).samples(intent, rate_hz):
        values = np.zeros(64) if intent() == SOCKET_OFF else sample.values
        values[OUTSIDE] = 0
        values[SATURATED] = 1023 * (intent() != SOCKET_OFF)
        values[UNLOADED] *= intent() == "power"
        yield structs.replace(sample, values=values)


class Clinic(Rig):
    def __init__(self, profile=None, wearers=None, tables=None):
        super().__init__(profile, wearers or {"fsr": ill_fitting}, tables)
        self.obedient, self.cues = True, []

    @contextlib.contextmanager
    def running(self):
        with super().running(), contextlib.ExitStack() as self._parts:
            ended = threading.Event()
            follower = threading.Thread(target=self._follow, args=(ended,))
            follower.start()
            self._parts.callback(follower.join)
            self._parts.callback(ended.set)
            self.start_console()
            yield self

    def start_console(self):
        command = [CONTROLD, "console", "--config", self.config_path, "--listen", "127.0.0.1:0"]
        log = self._parts.enter_context(self.log_path.open("ab"))
        self.console = self._parts.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        )
        self._parts.callback(self.console.terminate)
        self.address = self.console.stdout.readline().strip()
        self.origin, token = self.address.split("/?token=")
        self.base = f"{self.origin}/{token}/"
        self.frames_address = f"ws{self.base.removeprefix('http')}frames"

    def _follow(self, ended):
        with Feed(self.config.run_dir) as feed:
            while not ended.is_set():
                for step, _ in feed.read(0.1):
                    if isinstance(step, Step) and isinstance(step.event, Cue):
                        self.cues.append(step.event)
                        if self.obedient:
                            self.intent = step.event.asks or step.event.label or "rest"

    def get(self, path):
        status, body = fetch(self.base + path)
        assert status == 200, body
        return body

    def view(self, name):
        return json.loads(self.get(f"api/{name}"))

    def post(self, path, status=200, **body):
        answered, answer = fetch(f"{self.base}api/{path}", json.dumps(body).encode())
        assert answered == status, answer
        return json.loads(answer)

    def finish(self, name):
        """Waits for the job under way, and returns its view."""
        wait_for(lambda: time.sleep(0.2) or not self.view("live")["working"], "the job to end", 180)
        return self.view(name)

    @contextlib.contextmanager
    def watching(self):
        """Stands in for an open page. Yields the list of frames so far."""
        frames = []
        with connect(self.frames_address, proxy=None) as socket:

            def read():
                with contextlib.suppress(Exception):
                    socket.send("")
                    for text in socket:
                        frames.append(json.loads(text))
                        socket.send("")

            threading.Thread(target=read, daemon=True).start()
            wait_for(lambda: frames, "the first frame")
            yield frames


def fetch(address, data=None, headers=None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(urllib.request.Request(address, data, headers or {}), timeout=120) as response:
            return response.status, response.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()
