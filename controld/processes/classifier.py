"""The classifier's process: it feeds events to the controller, and its commands to the hand."""

import contextlib
import math
import time
from typing import Any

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
    sockets = [(socket, int(zmq.POLLIN)) for socket in (*sensors, requests, decisions)]
    tick_at = time.monotonic()
    while life.goes_on():
        ports = [(port, int(zmq.POLLIN)) for port in hand.filenos()] if hand else []
        due_at = min(tick_at, hand.due_at if hand else math.inf)
        ready: list[tuple[Any, int]] = zmq.zmq_poll(
            sockets + ports, math.ceil(1000 * max(0.0, due_at - time.monotonic()))
        )
        hand_spoke = False
        for socket, _ in ready:
            if socket is requests:
                requests.send(codec.encode(service.answer(requests.recv())))
            elif socket is decisions:
                if decisions.recv() == b"\1" + bus.TOPICS["snapshot"].prefix:
                    service.publish_snapshot()
            elif isinstance(socket, int):
                hand_spoke = True
            else:
                service.step(_decode_sample(bus.receive(socket)))
                tick_at = _next_tick(service)
        now = time.monotonic()
        if hand and (hand_spoke or now >= hand.due_at) and (feedback := hand.service(now)):
            service.hear(feedback)
        if now >= tick_at:
            service.step(TICK)
            tick_at = _next_tick(service)


def _next_tick(service: Service) -> float:
    controller = service.controller
    return min(controller.state.now + TICK_S, controller.senses.stale_at())
