"""FSR strips as a source: it leaves a failed sensor out, brings in a spare, and solves its LDA again."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct, field, structs

from controld.decoding.decoder import Judgement
from controld.decoding.lda import Lda, LdaDecoder
from controld.decoding.spares import rank_spares
from controld.errors import InputError
from controld.faults import Fault
from controld.settings import Settings
from controld.sources.fsr_health import Habits, Watch, Watcher, is_idle
from controld.sources.source import Context, Reading, Source, SourceModel
from drivers.fsr_settings import PER_STRIP
from drivers.sensor import Sample

ODD_SPIKE_S = 0.25
ODD_SUSPECT_FOR_S = 0.45
ODD_DEVIATIONS = 10.0
ODD_SHARE = 0.8  # of the whole distance from the nearest class
TAKE_BACK_AFTER_S = 2.0
TAKE_BACK_DEVIATIONS = 6.0
ENOUGH_SEPARATION = 4.0**2
KEPT_SEPARATION = 0.7**2


class Transform(Struct, frozen=True):
    """Acts on each channel alone, so that the statistics of any subset stay valid."""

    name: Literal["none", "sqrt", "log"] = "none"
    offset: float = 0.0

    def __call__(self, values: np.ndarray) -> np.ndarray:
        if self.name == "none":
            return values.astype(float, copy=False)
        shifted = np.maximum(values, 0, dtype=float) + self.offset
        return np.sqrt(shifted) if self.name == "sqrt" else np.log(shifted)


class FsrModel(SourceModel, tag="fsr", frozen=True, kw_only=True):
    """Its `setup` lists the channels' board inputs, if it was calibrated under a layout."""

    decoder: Lda
    transform: Transform
    habits: Habits
    spares: list[int]
    """Unused channels that may stand in for a failed one."""

    def start(self, context: Context) -> "FsrSource":
        return FsrSource(self, context)

    def used_channels(self) -> list[str]:
        return [self.channels[channel] for channel in self.decoder.used]

    def inputs(self, settings: Settings) -> list[int | None]:
        """Each channel's board input, or None if this socket lacks it."""
        if settings.layout is not None:
            wired = {name.casefold(): place for name, place in settings.layout.items()}
            if missing := [name for name in self.used_channels() if name.casefold() not in wired]:
                raise InputError(
                    f"The profile uses channels that the layout or table lacks: {', '.join(missing[:8])}. "
                    "Use the profile that was made for this socket, or calibrate again."
                )
            return [wired.get(name.casefold()) for name in self.channels]
        # The fit check leaves sensors out, and the rest are named after their inputs.
        if self.channels == [f"s{place}" for place in self.setup] and max(self.setup) < settings.fsr_inputs:
            return list(self.setup)
        if self.setup and self.setup != tuple(range(len(self.channels))):
            raise InputError("The profile was calibrated with a socket layout. Set layout under [fsr] to that file.")
        if not 0 <= settings.fsr_inputs - len(self.channels) < PER_STRIP:
            raise InputError(
                f"The profile has {len(self.channels)} channels, but the board has {settings.fsr_inputs} inputs. "
                "Correct strips under [fsr], give a layout, or calibrate again."
            )
        return list(range(len(self.channels)))


class Memory(Struct, gc=False):
    watch: Watch = field(default_factory=Watch)
    failed: dict[int, float] = {}
    """For each channel that is left out, when it last looked wrong."""
    failures: dict[int, int] = {}
    odd: int | None = None
    odd_since: float = 0.0


class FsrSource(Source):
    decoder: LdaDecoder
    memory: Memory

    def __init__(self, model: FsrModel, context: Context) -> None:
        super().__init__(model, context)
        self.model, self.memory, self._untransformed = model, Memory(), model.transform.name == "none"
        inputs = model.inputs(context.settings)
        fitted = np.array([place is not None for place in inputs])
        self._inputs = np.array([place or 0 for place in inputs])
        self._spares = [channel for channel in model.spares if fitted[channel]]
        self._habits = model.habits
        if not fitted.all():
            # Channels that this socket lacks read as the first fitted one, and are never judged.
            self._inputs[~fitted] = self._inputs[fitted][0]
            lightest = len(inputs) * model.habits.low[fitted].min()
            flat_s = np.where(fitted, model.habits.flat_s, math.inf)
            self._habits = structs.replace(model.habits, flat_s=flat_s, lightest_load=lightest)
        self._watcher, self._in_order = Watcher(self._habits), inputs == list(range(len(inputs)))
        self._whole, self._helpless = self.decoder, False
        _, self._means, covariance = model.decoder.statistics.pooled(range(len(inputs)))
        self._deviations = np.sqrt(model.decoder.regularise(covariance).diagonal())

    def restore(self, memory: Memory) -> None:
        self.memory = memory
        self._solve()

    def check(self, sample: Sample) -> Fault | None:
        whole = self._in_order and len(sample.values) == len(self._inputs)
        self._values = sample.values if whole else sample.values.take(self._inputs)
        return self._watcher.see(self.memory.watch, self._values.tolist(), sample.time)

    def features(self, sample: Sample) -> np.ndarray:
        # The decoder's product converts whole counts for less than a call of its own would cost.
        return self._values if self._untransformed else self.model.transform(self._values)

    def review(self, reading: Reading, features: np.ndarray, judgement: Judgement, resting: bool) -> None:
        memory, time = self.memory, reading.time
        reading.repeats = memory.watch.moved_at != time
        # A wire that has just broken reads zero, and by chance that may look like a grip.
        if reading.best != self.rest and self._watcher.is_strangely_zero(memory.watch.previous, self.decoder.used):
            reading.accepted = False
        odd = self._oddest(features) if judgement.novelty > self.gate.usual_novelty and not reading.fault else None
        if odd != memory.odd:
            memory.odd, memory.odd_since = odd, time
        if reading.fault or not (odd is not None or memory.watch.flat or memory.failed):
            return

        used = self.decoder.used
        suspects, failing = [channel for channel in memory.watch.flat if channel in used], set(memory.watch.dead)
        if odd is not None:
            # A knock on one sensor stops the hand while it lasts, but the wearer need not relax after it.
            reading.accepted = False
            suspects += [odd] * (time - memory.odd_since > ODD_SPIKE_S)
            failing.update([odd] * (time - memory.odd_since > ODD_SUSPECT_FOR_S))
        before = set(memory.failed)
        for channel in sorted(failing - before):
            memory.failed[channel] = time
            memory.failures[channel] = memory.failures.get(channel, 0) + 1
        # A decoder too poor to go on cannot say what rest is. The hand is stopped then, and waits for rest after.
        self._take_back(features, time, self._helpless or (resting and reading.best == self.rest))
        if before != set(memory.failed):
            reading.changed = self._helpless
            self._solve()
            reading.changed |= bool(failing.intersection(used))

        if suspects:
            reading.fault = Fault(
                "suspect-channel", f"Checking sensor {self.model.channels[suspects[0]]}. Relax the arm."
            )
        elif self._helpless:
            reading.fault = Fault(
                "too-few-channels",
                f"Without sensor {', '.join(self.failed)}, open and rest cannot be told from the grips. "
                "Have the socket repaired; the release button still opens the hand.",
            )

    def notices(self) -> list[Fault]:
        return [
            Fault("failed-channel", f"Sensor {name} has failed and is left out. Check it and its wire.")
            for name in self.failed
        ]

    def _oddest(self, features: np.ndarray) -> int | None:
        """The one channel, if any, that is far from what the others imply while they look like some class."""
        decoder = self.decoder
        unseen = self._watcher.unseen(self.memory.watch.previous, decoder.used)
        if len(decoder.used) < 3 or not unseen:
            return None
        offsets = (features[decoder.used] - decoder.means) @ decoder.whiten
        distances = (offsets**2).sum(axis=1, keepdims=True)
        shares = (offsets @ decoder.whiten.T) ** 2 / np.maximum((decoder.whiten**2).sum(axis=1), 1e-300)
        label, place = np.unravel_index((distances - shares).argmin(), shares.shape)
        share, distance, channel = shares[label, place], distances[label, 0], decoder.used[place]
        others_fit = distance - share < self.gate.usual_novelty * decoder.usual_novelty
        stands_out = share > max(ODD_DEVIATIONS**2, ODD_SHARE * distance)
        return channel if others_fit and stands_out and channel in unseen else None

    def _take_back(self, features: np.ndarray, time: float, resting: bool) -> None:
        memory, idle = self.memory, is_idle(self._habits, self._values)
        for channel, wrong_at in list(memory.failed.items()):
            off_rest = abs(features[channel] - self._means[self.rest or 0, channel])
            plausible = idle[channel] or off_rest <= TAKE_BACK_DEVIATIONS * self._deviations[channel]
            if not (resting and plausible) or channel in memory.watch.flat or time < wrong_at:
                memory.failed[channel] = time
            # A loose contact would otherwise interrupt every grip.
            elif time - wrong_at > TAKE_BACK_AFTER_S * 2 ** min(memory.failures[channel] - 1, 6):
                del memory.failed[channel]

    def _solve(self) -> None:
        whole, failed = self.model.decoder, self.memory.failed
        self.failed = tuple(self.model.channels[channel] for channel in sorted(failed))
        lda = structs.replace(whole, used=[channel for channel in whole.used if channel not in failed])
        spares = [channel for channel in self._spares if channel not in failed]
        while spares and len(lda.used) < len(whole.used):
            best, *spares = rank_spares(lda, spares)
            lda = structs.replace(lda, used=[*lda.used, best])
        if lda.used == whole.used or not lda.used:
            self.decoder, self._helpless = self._whole, not lda.used
            return
        self.decoder = lda.build(self.rest)
        actions = np.array(self.context.actions)
        vital = np.isin(actions, ("rest", "open"))[:, None] & (actions[:, None] != actions)
        needed = np.minimum(ENOUGH_SEPARATION, KEPT_SEPARATION * self._whole.separations)
        self._helpless = bool((self.decoder.separations < needed)[vital].any())
