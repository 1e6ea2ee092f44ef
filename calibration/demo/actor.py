"""The synthetic wearer's mind: it does as it is cued, and otherwise as its script says."""

import importlib
import math
import time
from collections.abc import Iterator

import numpy as np
from msgspec import structs

from controld.actions import label_key
from controld.requests import Cue
from drivers.sensor import Sample
from drivers.twins.wearer import FsrWearer

SEED = 3
SOCKET_OFF = "socket off"
SCRIPT = (
    *(("rest", 1.0), ("power", 1.6), ("rest", 0.8), ("key", 1.0), ("rest", 0.6), ("open", 1.8)),
    *(("rest", 0.8), ("key", 1.6), ("rest", 0.8), ("open", 2.0)),
)
SCRIPT_S = sum(seconds for _, seconds in SCRIPT)
RELAXED_AFTER_CUE_S = 4.0


class Actor:
    def __init__(self) -> None:
        self._asked, self._asked_until = "rest", -math.inf
        self._script_from = math.inf

    def ask(self, label: str, seconds: float) -> None:
        self._asked, self._asked_until = label_key(label), time.monotonic() + seconds

    def hear(self, cue: Cue) -> None:
        self.ask(cue.asks or cue.label or "rest", cue.seconds + 0.2)
        self.perform(cue.seconds + RELAXED_AFTER_CUE_S)

    def perform(self, after_s: float = 0.0) -> None:
        self._script_from = time.monotonic() + after_s

    def intent(self) -> str:
        now = time.monotonic()
        if now < self._asked_until:
            return self._asked
        if now >= self._script_from:
            left_s = (now - self._script_from) % SCRIPT_S
            for label, seconds in SCRIPT:
                if (left_s := left_s - seconds) < 0:
                    return label
        return "rest"

    def samples(self, source: str) -> Iterator[Sample]:
        def motion() -> str:
            return "rest" if (intent := self.intent()) == SOCKET_OFF else intent

        if source != "fsr":
            yield from importlib.import_module(f"drivers.twins.{source}").synthetic_samples(motion, SEED)
        for sample in FsrWearer(SEED).samples(motion):
            yield (
                structs.replace(sample, values=np.zeros_like(sample.values)) if self.intent() == SOCKET_OFF else sample
            )
