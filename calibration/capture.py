"""Records cued holds from the running service, with the hand paused. Every face of calibration uses this."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from calibration.protocols import Prompt
from controld.client import ask
from controld.config import Config
from controld.decoding.pictures import coarsen
from controld.errors import Failure
from controld.faults import SENSOR_NAMES
from controld.feed import Feed
from controld.messages import Snapshot, Step
from controld.progress import Show
from controld.recordings.inputs import load
from controld.recordings.tape import Tape
from controld.recordings.track import Track
from controld.requests import Cue, GetStatus, Pause, Resume, Sound
from controld.sources.ultrasound import Liveness, Watch
from drivers.sensor import Sample

PAUSE_S, RENEW_S = 3.0, 0.5
SENSOR_PATIENCE_S = 15.0
SILENCE_S = 3.0
PROBE_PATIENCE_S = 1.0
SET_UP_S = 0.5
SHOW_EVERY_S = 0.05

Setups = dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class Moment:
    """What a face shows."""

    prompt: Prompt
    left_s: float
    done: float
    """The share of the whole protocol."""
    samples: dict[str, Sample]


class Capture:
    def __init__(self, config: Config, folder: Path | None, tape: Tape) -> None:
        self.folder, self._config, self._tape = folder, config, tape
        self.samples: dict[str, Sample] = {}
        self.snapshot: Snapshot | None = None
        self.on_step: Callable[[Step], object] = lambda step: None
        self.setups: Setups | None = None
        self.needs_tissue = True
        """Whether a lifted or frozen ultrasound probe breaks it off."""
        self._renewed_at = 0.0
        self._probe, self._probe_well_at = Watch(), time.monotonic()

    def wait_for_sensors(self, afresh: bool, setups: Setups | None = None) -> None:
        """With `afresh`, each driver sets itself up as `setups` says or else anew, and is then held to that."""
        self.setups, self._renewed_at = (setups or {}) if afresh else None, 0.0
        start = time.monotonic()
        settled_at = start + (SET_UP_S if afresh and "ultrasound" in self._config.sensors() else 0.0)
        while (missing := self._silent_since(settled_at)) or not self.snapshot:
            self.idle(SHOW_EVERY_S)
            if time.monotonic() - start > SENSOR_PATIENCE_S:
                raise self._failure(missing, "")
        self._probe_well_at = time.monotonic()
        if afresh:
            self.setups, self._renewed_at = {source: it.setup for source, it in self.samples.items()}, 0.0

    def play(self, prompts: Sequence[Prompt], show: Callable[[Moment], object]) -> None:
        """`show` is called some twenty times a second, and may raise to break off."""
        total_s, done_s = sum(prompt.seconds for prompt in prompts), 0.0
        try:
            for prompt in prompts:
                self.cue(prompt)
                start = time.monotonic()
                while (left_s := start + prompt.seconds - time.monotonic()) > 0:
                    show(Moment(prompt, left_s, (done_s + prompt.seconds - left_s) / total_s, self.samples))
                    self.idle(min(SHOW_EVERY_S, left_s))
                    self.check_sensors()
                done_s += prompt.seconds
        finally:
            # Ends the hold under way, if it was broken off.
            with contextlib.suppress(Failure):
                ask(self._config.run_dir, Cue("", prompts[-1].repetition, SHOW_EVERY_S), 1.0)
        ask(self._config.run_dir, Sound("done"))

    def cue(self, prompt: Prompt) -> None:
        label = prompt.label if prompt.phase == "hold" else ""
        asks = prompt.label if prompt.phase in ("move", "hold") else "rest"
        ask(self._config.run_dir, Cue(label, prompt.repetition, prompt.seconds, prompt.position, prompt.redo, asks))
        if prompt.phase in ("move", "return"):
            ask(self._config.run_dir, Sound("cue"))

    def idle(self, seconds: float) -> None:
        """Go on recording, and keep the hand paused. Left uncalled for three seconds, the pause runs out."""
        end = time.monotonic() + seconds
        while True:
            if time.monotonic() - self._renewed_at > RENEW_S:
                ask(self._config.run_dir, Pause(PAUSE_S, self.setups))
                self._renewed_at = time.monotonic()
            for message in self._tape.pump():
                if isinstance(message, Snapshot):
                    self.snapshot = message
                    continue
                if isinstance(message.event, Sample):
                    self.samples[message.event.source] = message.event
                self.on_step(message)
            if (left_s := end - time.monotonic()) <= 0:
                return
            time.sleep(min(left_s, SHOW_EVERY_S))

    def check_sensors(self) -> None:
        """Raises Failure if one has gone silent, or shows no arm. Call it often."""
        now, ending = time.monotonic(), " What was recorded so far is kept." if self.folder else ""
        if missing := self._silent_since(now - SILENCE_S):
            raise self._failure(missing, ending)
        picture = self.samples.get("ultrasound") if self.needs_tissue else None
        if not (picture and (fault := self._probe.see(coarsen(picture.values), picture.time, Liveness()))):
            self._probe_well_at = now
        elif now - self._probe_well_at > PROBE_PATIENCE_S:
            raise Failure(fault.message + ending)

    def _silent_since(self, since: float) -> list[str]:
        return [it for it in self._config.sensors() if it not in self.samples or self.samples[it].time < since]

    def _failure(self, missing: list[str], ending: str) -> Failure:
        sensors = ask(self._config.run_dir, GetStatus()).sensors
        causes = [fault.message for source in missing if source in sensors and (fault := sensors[source].fault)]
        names = " and the ".join(SENSOR_NAMES[source] for source in missing) or "service"
        return Failure((" ".join(causes) or f"Nothing comes from the {names}. See: controld status") + ending)


def wait_for_turn(config: Config) -> None:
    """Two sets of cues at once would spoil both. The pause of one that was killed soon runs out."""
    deadline = time.monotonic() + PAUSE_S + RENEW_S
    while ask(config.run_dir, GetStatus()).state == "paused":
        if time.monotonic() > deadline:
            raise Failure("The hand is paused for another calibration or test. Finish that, then try again.")
        time.sleep(SHOW_EVERY_S)


@contextlib.contextmanager
def capturing(
    config: Config, folder: Path | None, afresh: bool = True, setups: Setups | None = None
) -> Iterator[Capture]:
    """Adds to the recording in `folder`, if any. Control comes back at the end, or by itself if this process dies."""
    with Feed(config.run_dir) as feed, Tape.into(feed, folder) if folder else Tape(feed, lambda _: None) as tape:
        capture = Capture(config, folder, tape)
        try:
            capture.wait_for_sensors(afresh, setups)
            yield capture
        finally:
            with contextlib.suppress(Failure):
                ask(config.run_dir, Resume(), 1.0)


def captured_tracks(
    paths: Sequence[Path], mirror: bool = True, crop: tuple[int, ...] = (), show: Show = lambda done, total: None
) -> dict[str, Track]:
    """Where a Leap watched the sound hand beside another sensor, it gives each hold's true start and end."""
    tracks = load(paths, crop, show)
    if mirror and "leap" in tracks and len(tracks) > 1:
        from calibration.mirror import relabel

        return relabel(tracks)
    return tracks
