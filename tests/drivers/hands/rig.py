"""Every hand with its twin. A new model is added to HANDS, and must then keep the contract."""

import contextlib

from drivers.hands.ability import AbilitySettings
from drivers.hands.hand import STOP, WristSettings
from drivers.hands.manual import ManualControl
from drivers.hands.revo import RevoSettings
from drivers.hands.two_site import TwoSiteSettings
from drivers.twins.ability import AbilityTwin
from drivers.twins.bridge import BridgeTwin, TwoSiteTwin
from drivers.twins.revo import RevoTwin

HANDS = {
    "ability": (AbilitySettings, {}, AbilityTwin),
    "revo2 right": (RevoSettings, {}, RevoTwin),
    "revo2 left": (RevoSettings, {"side": "left"}, lambda link, closure: RevoTwin(link, closure, "left")),
    "two-site": (TwoSiteSettings, {}, TwoSiteTwin),
    "ability and wrist": (AbilitySettings, {"wrist": WristSettings(), "button": True}, AbilityTwin),
}


class Bench(ManualControl):
    def __init__(self, settings, twin, bridge):
        super().__init__(settings.open())
        self.settings, self.twin, self.bridge = settings, twin, bridge

    def until(self, condition, command=STOP):
        assert self.hold(command, 30, condition), (self.feedback, self.twin.actions[-5:])

    def connect(self):
        self.until(lambda: self.feedback.connected and self.twin.actions)

    def obeys(self, command):
        seen = len(self.twin.actions)
        self.until(lambda: command.action in self.twin.actions[seen:], command)


@contextlib.contextmanager
def on_bench(folder, name, closure=0.0, **changes):
    """Nothing is connected until the bench is first driven."""
    kind, options, make_twin = HANDS[name]
    with contextlib.ExitStack() as stack:
        twin, bridge = stack.enter_context(make_twin(folder / "hand", closure)), None
        if "wrist" in options:
            bridge = stack.enter_context(BridgeTwin(folder / "bridge"))
            changes["bridge_port"] = str(folder / "bridge")
        bench = Bench(kind(port=str(folder / "hand"), **options | changes), twin, bridge)
        stack.enter_context(bench.hand)
        yield bench
