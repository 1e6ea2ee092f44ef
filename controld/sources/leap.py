"""The sound hand as a source: its features, and whether the tracking of it can be believed."""

import math

import numpy as np
from msgspec import Struct, field

from controld.decoding.decoder import Judgement
from controld.decoding.hand_pose import POSE, Trail, pose
from controld.decoding.lda import Lda
from controld.decoding.network import Network
from controld.decoding.sliding_trial import Recent, SlidingTrial
from controld.faults import Fault
from controld.sources.source import Context, Reading, Source, SourceModel
from drivers.sensor import Sample

FROZEN_AFTER_S = 0.6
SETTLING_S = 0.15  # a hand at the edge of the view is only partly seen, and its fingers are guessed

FROZEN = Fault("frozen", "The Leap reports a hand that does not move at all. Restart its tracking service, leapd.")


class LeapMemory(Struct):
    last_values: bytes = b""
    changed_at: float = 0.0
    absent_at: float = -math.inf
    trail: Trail = field(default_factory=Trail)
    recent: Recent = field(default_factory=Recent)


class LeapModel(SourceModel, tag="leap", frozen=True, kw_only=True):
    decoder: Lda | Network
    trial: SlidingTrial | None = None
    """How the network's features are made. The LDA takes the hand's pose."""

    def start(self, context: Context) -> "LeapSource":
        return LeapSource(self, context)


class LeapSource(Source):
    memory: LeapMemory

    def __init__(self, model: LeapModel, context: Context) -> None:
        super().__init__(model, context)
        self.memory, self._trial = LeapMemory(), model.trial
        self._remembers = isinstance(model.decoder, Lda) and len(model.decoder.used) > POSE

    def check(self, sample: Sample) -> Fault | None:
        """A live hand trembles, so its numbers never repeat for long."""
        memory, values = self.memory, sample.values.tobytes()
        self._in_view = np.count_nonzero(sample.values) > 0
        if not self._in_view:
            memory.absent_at = memory.changed_at = sample.time
        elif values != memory.last_values or sample.time < memory.changed_at:
            memory.last_values, memory.changed_at = values, sample.time
        return FROZEN if sample.time - memory.changed_at > FROZEN_AFTER_S else None

    def features(self, sample: Sample) -> np.ndarray | None:
        if not self._in_view:
            return None
        if self._trial:
            self.memory.recent.add(sample.time, sample.values, self._trial.seconds)
            return self._trial.features(self.memory.recent)
        now = pose(sample.values)
        return self.memory.trail.follow(sample.time, now, sample.values[:3]) if self._remembers else now

    def review(self, reading: Reading, features: np.ndarray, judgement: Judgement, resting: bool) -> None:
        reading.repeats = self.memory.changed_at != reading.time
        if judgement.best != self.rest and 0 <= reading.time - self.memory.absent_at < SETTLING_S:
            reading.accepted = False
