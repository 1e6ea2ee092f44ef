"""A small network, from its plain weights."""

import numpy as np
from msgspec import Struct

from controld.decoding.decoder import Decoder


class Network(Struct, tag="network", frozen=True, kw_only=True):
    weights: list[np.ndarray]

    def build(self, rest: int | None) -> Decoder:
        raise NotImplementedError
