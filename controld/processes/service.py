"""The live controller: it commands the hand, publishes each step, and answers requests."""

import os
import time
from pathlib import Path

import msgspec

from controld import bus, codec, faults
from controld.config import Config
from controld.control.controller import Controller
from controld.control.status import status_of
from controld.errors import InputError
from controld.faults import Fault
from controld.messages import Decision, Direction, Event, Snapshot, Step
from controld.processes.journal import Journal
from controld.processes.life import log
from controld.profile import profile_bytes, read_profile
from controld.requests import (
    Assume,
    Call,
    Demonstrate,
    GetStatus,
    Notice,
    Pause,
    Reload,
    Reply,
    Request,
    Sound,
    Status,
)
from controld.settings import Settings
from controld.store import Store, Stored, require_wearable
from drivers.hands.hand import STOP, Feedback, Hand

GIVEN_PROFILE = "profile"  # in run_dir: a copy of --profile, until another is installed
REPEAT_S, LOG_EVERY_S = 0.95, 2.9
BATCH_S, BATCH_STEPS = 1.75, 32  # the recorder syncs a batch as it comes, so a crash loses under two seconds
STARTING_S = 2.0


class Service:
    def __init__(self, config: Config, settings: Settings, hand: Hand | None, decisions: bus.Socket) -> None:
        self.controller = Controller(settings)
        self._config, self._hand, self._decisions = config, hand, decisions
        self._store, self._journal = Store(config.state_dir), Journal()
        self._number, self._run, self._started_at = 0, 0, time.monotonic()
        self._told, self._told_at, self._logged_at = Decision(STOP, "", 0.0), 0.0, 0.0
        self._batch: list[Step] = []
        self._step_prefixes: set[bytes] = set()
        """The subscriptions that take single steps. Most of the day there is none, and the sending is saved."""
        self._profile_path = ""
        self._profile_bytes: bytes | None = None
        self._profile_trouble: Fault | None = None
        self._notices: dict[Fault, float] = {}
        self._pause_setups: dict[str, tuple[int, ...]] | None = None
        self._wearer = self._store.wearer()
        given = config.run_dir / GIVEN_PROFILE
        try:
            self._load(
                Stored(Path("given with --profile"), read_profile(given)) if given.exists() else self._store.active()
            )
        except InputError as error:
            self._do_without_profile(error)

    def step(self, event: Event) -> None:
        now = time.monotonic()
        decision = self.controller.step(event, now)
        if self._hand:
            self._hand.command(decision.command, now)
        step = Step(self._number, now, event, decision)
        self._number += 1
        self._batch.append(step)
        if self._step_prefixes:
            bus.publish(self._decisions, "step", codec.encode(step))
        # The recorder answers the button.
        if now - self._batch[0].now >= BATCH_S or decision.presses or len(self._batch) >= BATCH_STEPS:
            self.publish_batch()
        if decision.state != self._told.state or decision.fault != self._told.fault:
            self._told, self._told_at, self._logged_at = decision, 0.0, 0.0
        if now - self._told_at >= REPEAT_S:
            self._tell(decision.state, now)

    def hear(self, feedback: Feedback) -> None:
        state = self.controller.state
        # Most replies come from a hand that stands still, and change nothing.
        known = feedback == state.hand and feedback.closure in (None, state.grasp.closure)
        if feedback.button is not None or not known or (state.grasp.holding and state.command != STOP):
            self.step(feedback)

    def answer(self, payload: bytes) -> Reply:
        try:
            call = msgspec.msgpack.decode(payload, type=Call)
            if time.monotonic() < call.expires_at:
                self._carry_out(call.request)
                # Whoever asked may be waiting for the recorder too.
                self.publish_batch()
        except msgspec.DecodeError as error:
            return Reply(self._status(), f"The service did not understand the request: {error}. Check its values.")
        except (InputError, OSError) as error:
            return Reply(self._status(), str(error))
        return Reply(self._status())

    def note_subscription(self, change: bytes) -> None:
        """As an XPUB socket gives it: 1 or 0 for joining or leaving, then the prefix."""
        joins, prefix = change[:1] == b"\1", change[1:]
        if not joins:
            self._step_prefixes.discard(prefix)
        elif prefix == bus.TOPICS["snapshot"].prefix:
            self._publish_snapshot()
        elif bus.TOPICS["step"].prefix.startswith(prefix):
            # Its snapshot may have gone out a moment ago, and the steps since then are in the batch.
            for step in () if self._step_prefixes else self._batch:
                bus.publish(self._decisions, "step", codec.encode(step))
            self._step_prefixes.add(prefix)

    def publish_batch(self) -> None:
        if self._batch:
            bus.publish(self._decisions, "batch", codec.encode(self._batch))
            self._batch = []

    def _publish_snapshot(self) -> None:
        self.publish_batch()
        settings, state = self.controller.settings, self.controller.save()
        times = time.monotonic(), time.time()
        snapshot = Snapshot(self._run, self._number, *times, self._wearer, settings, self._profile_bytes, state)
        bus.publish(self._decisions, "snapshot", codec.encode(snapshot))

    def _carry_out(self, request: Request) -> None:
        if isinstance(request, Reload):
            if self._hand:
                self._hand.command(STOP, time.monotonic())
            try:
                self._load(self._store.active())
            except InputError as error:
                # It keeps the profile that it has, unless that is now somebody else's.
                if self._store.wearer() == self._wearer:
                    raise
                self._do_without_profile(error)
            (self._config.run_dir / GIVEN_PROFILE).unlink(missing_ok=True)
        elif isinstance(request, Sound):
            self._direct(request.name)
        elif isinstance(request, Notice):
            self._notices[request.fault] = time.monotonic() + request.seconds
        elif isinstance(request, Assume):
            if self._hand:
                self._hand.assume(request.grip)
        elif not isinstance(request, GetStatus):
            if isinstance(request, Pause) and request.setups != self._pause_setups:
                self._pause_setups, self._told_at = request.setups, 0.0
            self.step(request)
            state = self.controller.state
            if isinstance(request, Demonstrate) and not (state.may_demonstrate and state.now < state.paused_until):
                raise InputError("The hand may be holding something, or is not paused. Open it fully, then try again.")

    def _load(self, stored: Stored | None) -> None:
        profile = stored.profile if stored else None
        if profile:
            require_wearable(profile)
        self.controller.load(profile)
        self._profile_path, self._profile_trouble = (str(stored.path), stored.notice) if stored else ("", None)
        self._profile_bytes = profile_bytes(profile) if profile else None
        self._wearer = profile.wearer.id if profile else self._store.wearer()
        self._run, self._told_at = int.from_bytes(os.urandom(4)), 0.0
        self._publish_snapshot()
        if stored:
            log(f"Using the profile {stored.path}.")

    def _do_without_profile(self, error: InputError) -> None:
        self._load(None)
        self._profile_trouble = Fault("profile", str(error))

    def _tell(self, state: str, now: float) -> None:
        """To the wearer and to the journal."""
        self._told_at = now
        # Sensors take a moment to start, and that is no fault.
        starting = now - self._started_at < STARTING_S
        self._direct("waiting" if state == "paused" or (starting and state == "fault") else state)
        if now - self._logged_at >= LOG_EVERY_S:
            self._logged_at, status = 0.0 if starting else now, self._status()
            troubles = [*status.faults, *status.notices]
            self._journal.update([it for it in troubles if not (starting and it.code in faults.WHILE_STARTING)], now)

    def _direct(self, signal: str) -> None:
        state, profile = self.controller.state, self.controller.profile
        setups = {source: model.setup for source, model in profile.sources.items()} if profile else {}
        if self._pause_setups is not None and state.now < state.paused_until:
            setups = self._pause_setups
        bus.publish(self._decisions, "direction", codec.encode(Direction(signal, setups)))

    def _status(self) -> Status:
        status, now = status_of(self.controller), time.monotonic()
        self._notices = {fault: until for fault, until in self._notices.items() if until > now}
        status.notices += self._notices
        if trouble := self._profile_trouble:
            status.faults = [trouble if fault == faults.NO_PROFILE else fault for fault in status.faults]
            status.notices += [] if trouble in status.faults else [trouble]
        status.hand = str(self._config.hand.__struct_config__.tag) if self._config.hand else ""
        status.wearer, status.profile = self._wearer, self._profile_path
        return status
