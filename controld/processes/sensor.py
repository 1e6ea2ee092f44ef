"""A sensor's process: from its driver to the bus."""

import time

import msgspec
import zmq

from controld import bus, codec
from controld.config import Config
from controld.messages import Direction, Trouble
from controld.processes.life import Life
from controld.processes.rescue import Rescue
from drivers.errors import DeviceError

READ_TIMEOUT_S = 0.25
RETRY_S = 0.1


def run_sensor(life: Life, config: Config, source: str) -> None:
    samples = bus.bind(config.run_dir, bus.TOPICS[source].endpoint, zmq.PUB)
    # A full queue drops the newest, so it is kept short.
    samples.sndhwm = 8
    directions = bus.subscribe(config.run_dir, "direction")
    with config.sensors()[source].open() as sensor:
        rescue, working = Rescue(config, source, sensor), False
        while life.goes_on():
            try:
                if sample := sensor.read(READ_TIMEOUT_S):
                    bus.publish(samples, source, codec.encode(sample))
                    if not working:
                        working = True
                        rescue.working()
                while bus.waiting(directions):
                    direction = msgspec.msgpack.decode(bus.receive(directions), type=Direction)
                    sensor.set_up(direction.setups.get(source, ()))
                    sensor.signal(direction.signal)
            except DeviceError as error:
                bus.publish(samples, source, codec.encode(Trouble(source, str(error))))
                # Cues that nobody could hear must not sound later.
                while bus.waiting(directions):
                    directions.recv()
                working = False
                rescue.failing(error, time.monotonic())
                life.sleep(RETRY_S)
