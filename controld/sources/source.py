"""The path from one sensor's sample to a judged reading. A kind of sensor adds its features and its health check."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from msgspec import Struct

from controld import faults
from controld.actions import rest_of
from controld.decoding.decoder import Judgement
from controld.decoding.gate import Gate
from controld.decoding.lda import Lda
from controld.decoding.network import Network
from controld.decoding.templates import Templates
from controld.faults import Fault
from controld.settings import Settings
from drivers.sensor import Sample

STALE_AFTER_S = 0.25


class Reading(Struct, gc=False):
    time: float
    fault: Fault | None = None
    best: int | None = None
    """None when there was nothing to decode."""
    scores: list[float] = []
    accepted: bool = False
    effort: float = 0.0
    repeats: bool = False
    """It shows nothing that the one before did not. Each kind's `review` says so."""
    changed: bool = False
    """The decoder was solved again, so the hand must wait for rest."""


class Context(Struct, frozen=True):
    """What a source is told of the profile and the socket."""

    actions: list[str]
    sensitivities: list[float]
    settings: Settings


class SourceModel(Struct, frozen=True, kw_only=True):
    """One source's part of a profile. Each kind subclasses it, with its source's name as the tag."""

    decoder: Lda | Templates | Network
    gate: Gate = Gate()
    channels: list[str] = []
    setup: tuple[int, ...] = ()

    def start(self, context: Context) -> "Source":
        """Raises InputError if the socket does not fit."""
        raise NotImplementedError

    def used_channels(self) -> list[str]:
        return []


class Source(ABC):
    memory: Any
    """A struct with all that changes from sample to sample, so that a recording can restore it."""

    def __init__(self, model: SourceModel, context: Context) -> None:
        self.context, self.gate, self._setup = context, model.gate, model.setup
        self.trace: float | None = None
        """A number worth watching live, where the kind has one."""
        self.failed: tuple[str, ...] = ()
        """The channels that it is doing without."""
        self.rest = rest_of(context.actions)
        self.decoder = model.decoder.build(self.rest)

    @abstractmethod
    def check(self, sample: Sample) -> Fault | None:
        """Called on every finite sample, before `features`."""

    @abstractmethod
    def features(self, sample: Sample) -> np.ndarray | None:
        """From this sample and earlier ones. None means that nobody is there, which counts as rest."""

    def restore(self, memory: Any) -> None:
        """Arrays in `memory` are read-only."""
        self.memory = memory

    def notices(self) -> list[Fault]:
        """What is wrong but does not stop the hand."""
        return []

    def read(self, sample: Sample, resting: bool) -> Reading:
        values = sample.values
        if values.dtype.kind == "f" and not math.isfinite(np.add.reduce(values, None)):
            return Reading(sample.time, faults.not_finite(sample.source))
        if sample.setup and sample.setup != self._setup:
            return Reading(sample.time, faults.other_setup(sample.source))
        reading = Reading(sample.time, self.check(sample))
        if (features := self.features(sample)) is not None:
            judgement = self.decoder.judge(features)
            reading.best, reading.scores, reading.effort = judgement.best, judgement.scores, judgement.effort
            reading.accepted = self.gate.accepts(judgement, self.context.sensitivities[judgement.best], self.rest)
            self.review(reading, features, judgement, resting)
        return reading

    def review(self, reading: Reading, features: np.ndarray, judgement: Judgement, resting: bool) -> None:  # noqa: B027
        """The part of a health check that needs the decoder's answer. It may amend the reading."""
