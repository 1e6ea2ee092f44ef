"""The controller's state, as people are told it."""

from controld import faults
from controld.control.controller import Controller
from controld.faults import Fault
from controld.requests import SensorStatus, Status
from controld.sources.fsr import FsrSource


def status_of(controller: Controller) -> Status:
    state, senses, profile, fault = controller.state, controller.senses, controller.profile, controller.fault()
    sensors = {name: SensorStatus(fault=it.fault, driving=name in state.team) for name, it in senses.readings.items()}
    if isinstance(fsr := senses.sources.get("fsr"), FsrSource):
        sensors["fsr"].used = [fsr.model.channels[channel] for channel in fsr.decoder.used]
        sensors["fsr"].failed = list(fsr.failed)

    unwell = [sensor.fault for sensor in sensors.values() if sensor.fault]
    stopping = [fault, None if profile else faults.NO_PROFILE, *([] if state.team else unwell), state.intent.advice()]
    notices = [*(unwell if state.team else []), *(it for source in senses.sources.values() for it in source.notices())]
    if state.hand.connected and state.hand.problem:
        notices.append(Fault("hand", state.hand.problem))
    if any(button.is_stuck() for button in state.buttons.values()):
        notices.append(faults.BUTTON_STUCK)
    if not state.buttons:
        notices.append(faults.NO_BUTTON)
    return Status(
        state=controller.condition(fault),
        faults=list(dict.fromkeys(filter(None, stopping))),
        notices=notices,
        sensors=sensors,
        command=state.command,
        accepted=state.accepted,
        closure=state.grasp.closure,
        holding=state.grasp.holding,
        wearer=profile.wearer.id if profile else "",
        labels=profile.labels if profile else [],
        accuracy=profile.accuracy if profile else None,
    )
