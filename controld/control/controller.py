"""The one controller. The service, replay and calibration's verdict all call `step`."""

import math

from msgspec import Struct, field

from controld import codec, faults
from controld.control.button import Button
from controld.control.grasp import Grasp
from controld.control.intent import Intent
from controld.control.senses import Senses, Team
from controld.faults import Fault
from controld.messages import Decision, Event, Trouble
from controld.profile import Profile
from controld.requests import Demonstrate, Pause, Resume
from controld.settings import Settings
from controld.sources.source import Reading
from drivers.hands.hand import STOP, Command, Feedback
from drivers.sensor import Sample

RELEASE = Command("open", 0.3)
DEMONSTRATION_SPEED = 0.5
SLOWEST = 0.01


class State(Struct, gc=False):
    now: float = -math.inf
    grasp: Grasp = field(default_factory=Grasp)
    intent: Intent = field(default_factory=Intent)
    buttons: dict[str, Button] = {}
    team: Team = ()
    hand: Feedback = Feedback()
    paused_until: float = -math.inf
    may_demonstrate: bool = False
    demonstration: str = ""
    demonstrate_until: float = -math.inf
    predicted: str = ""
    accepted: str = ""
    effort: float = 0.0
    wanted: Command = STOP
    """What the decoder asks for."""
    command: Command = STOP


_Saved = tuple[State, dict[str, Reading], dict[str, bytes]]


class Controller:
    def __init__(self, settings: Settings, profile: Profile | None = None) -> None:
        self.settings = settings
        self.state = State(buttons={origin: Button() for origin in settings.buttons})
        self.load(profile)

    def load(self, profile: Profile | None) -> None:
        """Raises InputError, and changes nothing, if the profile does not fit."""
        self.senses, self.profile = Senses(self.settings, profile), profile
        self.state.intent, self.state.team, self.state.wanted = Intent(), (), STOP

    def save(self) -> bytes:
        memories = {name: codec.encode(source.memory) for name, source in self.senses.sources.items()}
        return codec.encode((self.state, self.senses.readings, memories))

    def restore(self, saved: bytes) -> None:
        self.state, self.senses.readings, memories = codec.decoder(_Saved).decode(saved)
        for name, source in self.senses.sources.items():
            source.restore(codec.decoder(type(source.memory)).decode(memories[name]))

    def step(self, event: Event, now: float) -> Decision:
        state, presses, source = self.state, 0, None
        if state.command.action != "stop":
            state.grasp.advance(state.command, now - state.now, self.settings.travel_s)
        state.now = now
        # Before the event, so that a gap which no tick saw still engages the latch.
        if self.senses.age(now):
            self._pick_team()

        if isinstance(event, Sample):
            if self.senses.read(event, now, state.intent.is_resting()):
                presses = self._see_button(event.source, event.button, event.time)
                self._decide(event.source)
                source = self.senses.sources.get(event.source)
        elif isinstance(event, Feedback):
            state.hand = event
            state.grasp.hear(event, state.command)
            presses = 0 if event.button is None else self._see_button("hand", event.button, now)
        elif isinstance(event, Trouble):
            self.senses.hear(event)
            self._pick_team()
        else:
            self._obey(event, now)

        fault = self.fault()
        state.command = self._command(fault, now)
        grasp = state.grasp
        return Decision(
            state.command,
            self.condition(fault),
            grasp.closure,
            state.predicted,
            state.accepted,
            state.effort,
            grasp.holding,
            fault.code if fault else "",
            presses,
            source.trace if source else None,
            source.failed if source else (),
        )

    def fault(self) -> Fault | None:
        """The first thing that stops the hand."""
        if not self.state.hand.connected:
            return Fault("hand", self.state.hand.problem)
        if not self.profile:
            return faults.NO_PROFILE
        if self.state.team:
            return None
        found = (self.senses.readings[source].fault for source in self.senses.teams[0])
        return next(filter(None, found), faults.stale(self.senses.teams[0][0]))

    def condition(self, fault: Fault | None) -> str:
        if self.state.now < self.state.paused_until:
            return "paused"
        if fault:
            return "fault"
        if self.state.intent.advice():
            return "recalibrate"
        return "waiting" if self.state.intent.latched else "ready"

    def _see_button(self, origin: str, down: bool, time: float) -> int:
        button = self.state.buttons.get(origin)
        return button.see(down, time) if button else 0

    def _pick_team(self) -> None:
        state = self.state
        resting = state.intent.is_resting()
        team = self.senses.choose(state.team, resting)
        if team != state.team:
            if not resting or any(self.senses.readings[source].fault for source in state.team):
                self._latch()
            state.team, state.accepted = team, ""

    def _latch(self) -> None:
        self.state.intent.latch()
        self.state.wanted = STOP

    def _decide(self, source: str) -> None:
        state, profile = self.state, self.profile
        if not profile:
            return
        newest = self.senses.readings[source]
        # The best team stays until one of its members fails.
        if state.team != self.senses.teams[0] or newest.fault or newest.best is None:
            self._pick_team()
            if not state.team:
                state.predicted = "" if newest.best is None else profile.labels[newest.best]
        if source not in state.team:
            return
        if newest.changed:
            self._latch()

        reading = newest if len(state.team) == 1 else self.senses.fused(state.team)
        intent, tuning = state.intent, profile.tuning
        best, accepted = reading.best, reading.accepted
        if best is None:
            best, accepted = self.senses.sources[source].rest, True
        state.predicted = "" if best is None else profile.labels[best]
        state.accepted, state.effort = (state.predicted, reading.effort) if accepted else ("", 0.0)
        action = profile.actions[best] if accepted and best is not None else ""

        # A sensor that freezes on a stray open, or one that only hears another's, adds no evidence for it.
        is_evidence = newest.accepted and newest.best == best and not newest.repeats
        step_s = intent.see(action, reading.time, tuning.vote, is_evidence)
        moves = (
            (action == "open" or action in self.settings.hand_actions)
            and intent.may_move(tuning.vote)
            and state.grasp.allows(action, intent.is_deliberate())
        )
        share = intent.ramp(action if moves else "", step_s, tuning.ramp_ms / 1000)
        state.wanted = STOP
        if moves:
            # Half the calibrated effort is the boundary with rest; a third more than it is full speed.
            speed = min(max((reading.effort - 0.4) / 0.9, 0.1) * tuning.speeds.get(state.accepted, 1.0), 1.0)
            state.wanted = Command(action, round(1000 * max(speed * share, SLOWEST)) / 1000)

    def _obey(self, request: Event, now: float) -> None:
        state = self.state
        if isinstance(request, Pause):
            if now >= state.paused_until:
                state.may_demonstrate, state.demonstrate_until = not state.grasp.holding, -math.inf
            state.paused_until = now + request.seconds
        elif isinstance(request, Resume):
            state.paused_until = -math.inf
        elif isinstance(request, Demonstrate):
            state.demonstration, state.demonstrate_until = request.action, now + request.seconds

    def _command(self, fault: Fault | None, now: float) -> Command:
        """The release button, then a fault or a pause, then the rest latch, then the decoder."""
        state = self.state
        releasing = False
        for button in state.buttons.values():
            releasing |= button.releases(now)
        paused = now < state.paused_until
        if not (releasing or fault or paused):
            wanted = state.wanted
            # The hand may have been found holding since the last sample.
            if wanted.action != "stop" and not state.grasp.allows(wanted.action, state.intent.is_deliberate()):
                state.wanted = STOP
            return state.wanted
        self._latch()
        state.intent.waited_s = 0.0
        if not state.hand.connected:
            state.may_demonstrate = False
            return STOP
        if releasing:
            state.demonstrate_until = -math.inf
            return RELEASE
        action = state.demonstration
        if paused and state.may_demonstrate and now < state.demonstrate_until:
            able = action == "open" or action in self.settings.hand_actions
            return Command(action, DEMONSTRATION_SPEED) if able and state.grasp.allows(action, True) else STOP
        return STOP
