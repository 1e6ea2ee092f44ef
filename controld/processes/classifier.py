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
from drivers.hands.hand import STOP, Hand
from drivers.sensor import Sample

TICK_S = 0.12
SWEEP_S = 1.0  # for a subscription whose ring was swallowed
SENDING_S = 0.02
MAX_QUEUED = 100  # for each stalled reader; a batch of ultrasound is up to half a megabyte
TICK = Tick()

_decode_sample = codec.decoder(Sample | Trouble).decode


def run_classifier(life: Life, config: Config, settings: Settings) -> None:
    with config.hand.open() if config.hand else contextlib.nullcontext() as hand:
        # Connecting sends stop. That comes before anything else, since the last classifier may have died in mid-move.
        greeting = hand.service(time.monotonic()) if hand else None
        decisions = bus.bind(config.run_dir, bus.TOPICS["step"].endpoint, zmq.XPUB)
        decisions.xpub_verbose, decisions.sndhwm = True, MAX_QUEUED
        service = Service(config, settings, hand, decisions)
        if greeting:
            service.step(greeting)
        try:
            _loop(life, config, service, hand, decisions)
        finally:
            if hand:
                hand.command(STOP, time.monotonic())
            # The steps that led to a crash are the ones most worth keeping.
            service.publish_batch()
            time.sleep(SENDING_S)


def _loop(life: Life, config: Config, service: Service, hand: Hand | None, decisions: bus.Socket) -> None:
    requests = bus.bind(config.run_dir, bus.REQUESTS, zmq.REP)
    sensors = [bus.subscribe(config.run_dir, source) for source in config.sensors()]
    sockets = {bus.doorbell(socket): socket for socket in (*sensors, requests, decisions)}
    tick_at = sweep_at = time.monotonic()
    # Sockets that may hold more. Each gives one message a turn, so that none can starve the rest.
    busy = bells = list(sockets)
    while life.goes_on():
        due_at = min(tick_at, hand.due_at) if hand else tick_at
        wait_s = 0.0 if busy else max(0.0, due_at - time.monotonic())
        ready = select.select(bells + hand.filenos() if hand else bells, (), (), wait_s)[0]
        hand_spoke, rung, busy = False, ready + busy, []
        for bell in rung:
            if (socket := sockets.get(bell)) is None:
                hand_spoke = True
            elif (message := bus.take(socket)) is not None:
                if socket is requests:
                    requests.send(codec.encode(service.answer(message)))
                elif socket is decisions:
                    service.note_subscription(message)
                else:
                    service.step(_decode_sample(bus.payload_of(message)))
                    tick_at = _next_tick(service)
                if bell not in busy and bus.waiting(socket):
                    busy.append(bell)
        now = time.monotonic()
        if hand and (hand_spoke or now >= hand.due_at) and (feedback := hand.service(now)):
            service.hear(feedback)
        if now >= tick_at:
            service.step(TICK)
            tick_at = _next_tick(service)
        if now >= sweep_at:
            sweep_at = now + SWEEP_S
            busy += [bus.doorbell(decisions)] if bus.waiting(decisions) else []


def _next_tick(service: Service) -> float:
    controller = service.controller
    return min(controller.state.now + TICK_S, controller.senses.stale_at() + 1e-3)
