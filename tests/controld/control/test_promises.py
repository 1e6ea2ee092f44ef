"""Arbitrary events against the controller's promises, which are checked from its inputs and outputs alone."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from controld.control.controller import Controller
from controld.messages import Tick, Trouble
from controld.requests import Pause, Resume
from drivers.hands.hand import GRIPS, Feedback
from drivers.sensor import Sample
from tests.script import SETTINGS, Script, moves

LABELS = st.sampled_from(["rest", "rest", "open", "power", "key"])
PERIODS = st.sampled_from([0.0, 0.01, 0.1, 0.1, 0.1, 0.2, 0.6])


class Promises(RuleBasedStateMachine):
    def __init__(self, profile, track):
        super().__init__()
        self.script, self.profile = Script(profile, track).ready(), profile
        self.fresh = [(self.script.now, "rest", False)]
        self.holding, self.grip, self.closing_s, self.action, self.at = False, "", 0.0, "stop", self.script.now

    def send(self, event):
        now = self.script.now
        self.closing_s = self.closing_s + now - self.at if self.action in GRIPS else 0.0
        self.holding |= self.closing_s >= 0.3
        decision = self.script.send(event)
        opened = self.action == "open" and (decision.closure < 0.2 or not decision.holding)
        self.holding &= not opened
        action = decision.command.action
        if action != "stop":
            assert now - self.fresh[-1][0] <= 0.25 + 1e-9, "it moves on stale input"
        if action in GRIPS:
            assert self.fresh[-1][1] == action, "it makes a grip that was not asked for"
            assert not self.holding or action == self.grip, "it changes grip while holding"
            self.grip = action
        if action == "open" and not self.has_run(lambda _, down: down, 2, 0.5):
            evidence = (3, 0.2) if self.holding else (1, 0.0)
            assert self.has_run(lambda label, _: label == "open", *evidence), "it opens without the evidence"
        self.action, self.at = action, now

    def has_run(self, matches, samples, seconds):
        run = []
        for time, label, down in self.fresh:
            run = [*run, time] if matches(label, down) else []
        return len(run) >= samples and run[-1] - run[0] >= seconds - 1e-6

    def sample(self, label, counts, period_s, button, age_s=0.0):
        self.script.now += period_s
        if age_s <= 0.25:
            self.fresh.append((self.script.now - age_s, label, button))
        self.send(Sample("fsr", 0, self.script.now - age_s, counts, button))

    @rule(label=LABELS, count=st.integers(1, 8), period_s=PERIODS, button=st.sampled_from([False, False, True]))
    def wear(self, label, count, period_s, button):
        for _ in range(count):
            self.sample(label, self.script.counts(label), period_s, button)

    @rule(label=LABELS, count=st.integers(1, 8), button=st.booleans())
    def backlog(self, label, count, button):
        for _ in range(count):
            self.sample(label, self.script.counts(label), 0.01, button, age_s=0.5)

    @rule(level=st.sampled_from([0, 1023, np.nan, np.inf, None]), count=st.integers(1, 10), button=st.booleans())
    def garbage(self, level, count, button):
        for _ in range(count):
            counts = self.script.random.integers(0, 1024, 64) if level is None else np.full(64, level)
            self.sample("garbage", counts, 0.1, button)

    @rule(event=st.sampled_from([Tick(), Trouble("fsr", "Gone."), Pause(0.5), Pause(100), Resume()]), wait_s=PERIODS)
    def other(self, event, wait_s):
        self.script.now += wait_s
        self.send(event)

    @rule(connected=st.booleans(), closure=st.sampled_from([None, 0.0, 0.15, 0.5, 1.0]))
    def hand(self, connected, closure):
        self.send(Feedback(connected, closure if connected else None))

    @rule()
    def restore_from_a_snapshot(self):
        saved, self.script.controller = self.script.controller.save(), Controller(SETTINGS, self.profile)
        self.script.controller.restore(saved)

    def teardown(self):
        """The wearer can always get to open, by signal and by button."""
        self.script.send(Feedback())
        self.script.play(lambda: np.zeros(64), 0.1)
        assert self.script.play(lambda: np.zeros(64), 0.7, button=True)[-1] == "open"
        self.script.send(Resume())
        self.script.play("rest", 0.5)
        patience_s = 1.2 if self.script.decision.state == "recalibrate" else 0.5
        assert moves(self.script.play("open", patience_s)) == {"open"}


def test_the_controller_keeps_its_promises_under_arbitrary_events(easy_profile, easy_track):
    run_state_machine_as_test(
        lambda: Promises(easy_profile, easy_track), settings=settings(max_examples=120, stateful_step_count=40)
    )
