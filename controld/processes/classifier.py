"""The classifier's process: it feeds events to the controller, and its commands to the hand."""

import contextlib
import select
import time

import zmq

from controld import bus, codec
from controld.config import Config
from controld.messages import Tick, Trouble
from controld.processes.life import Life
from controld.processes.service import Service
from controld.settings import Settings
from drivers.hands.hand import Hand
from drivers.sensor import Sample

TICK_S = 0.12
SWEEP_S = 1.0  # for a subscription whose ring was swallowed
TICK = Tick()

_decode_sample = codec.decoder(Sample | Trouble).decode


def run_classifier(life: Life, config: Config, settings: Settings) -> None:
    with config.hand.open() if config.hand else contextlib.nullcontext() as hand:
        # Connecting sends stop. That comes before anything else, since the last classifier may have died in mid-move.
        greeting = hand.service(time.monotonic()) if hand else None
        decisions = bus.bind(config.run_dir, bus.TOPICS["step"].endpoint, zmq.XPUB)
        decisions.xpub_verbose = True
        service = Service(config, settings, hand, decisions)
        if greeting:
            service.step(greeting)
        _loop(life, config, service, hand, decisions)


def _loop(life: Life, config: Config, service: Service, hand: Hand | None, decisions: bus.Socket) -> None:
    requests = bus.bind(config.run_dir, bus.REQUESTS, zmq.REP)
    sensors = [bus.subscribe(config.run_dir, source) for source in config.sensors()]
    sockets = {bus.doorbell(socket): socket for socket in (*sensors, requests, decisions)}
    tick_at = sweep_at = time.monotonic()
    # Sockets that may hold more. Each gives one message a turn, so that none can starve the rest.
    busy: list[int] = []
    while life.goes_on():
        due_at = min(tick_at, hand.due_at) if hand else tick_at
        bells = [*sockets, *hand.filenos()] if hand else list(sockets)
        ready = select.select(bells, (), (), 0.0 if busy else max(0.0, due_at - time.monotonic()))[0]
        hand_spoke, rung, busy = False, ready + busy, []
        for bell in rung:
            if (socket := sockets.get(bell)) is None:
                hand_spoke = True
            elif bus.waiting(socket):
                if socket is requests:
                    requests.send(codec.encode(service.answer(requests.recv())))
                elif socket is not decisions:
                    service.step(_decode_sample(bus.receive(socket)))
                    tick_at = _next_tick(service)
                elif decisions.recv() == b"\1" + bus.TOPICS["snapshot"].prefix:
                    service.publish_snapshot()
                if bell not in busy and bus.waiting(socket):
                    busy.append(bell)
        now = time.monotonic()
        if hand and (hand_spoke or now >= hand.due_at) and (feedback := hand.service(now)):
            service.hear(feedback)
        if now >= tick_at:
            service.step(TICK)
            tick_at = _next_tick(service)
        if now >= sweep_at:
            busy, sweep_at = list(sockets), now + SWEEP_S


def _next_tick(service: Service) -> float:
    controller = service.controller
    return min(controller.state.now + TICK_S, controller.senses.stale_at() + 1e-3)
