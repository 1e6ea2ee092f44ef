"""The whole channel study through its command, with the default five methods."""

import os
import tempfile
import time
from pathlib import Path

from tests.benchmarks import Row, datasets
from tests.calibration.selection.sockets import dense, write_table
from tests.support import controld_json

LONG = True


def rows():
    _, wall_s = _synthetic(dense(), rate_hz=10)
    yield Row(
        f"Default channel study, synthetic 6,000 x 63, {os.cpu_count()} cores",
        f"{wall_s:.0f} s",
        target="120 s on two cores",
        met=wall_s <= 120,
    )
    study, wall_s = _synthetic(dense(width=144, rows_per_hold=2000), "--ga-runs", 1, rate_hz=100)
    each = ", ".join(f"{name} {it['cpu_s'] / 5:.1f}" for name, it in study["methods"].items())
    yield Row(
        "Channel study with one GA run, 144 channels at 100 Hz (synthetic 60,000 x 144)",
        f"{wall_s:.0f} s; CPU seconds for one choice: {each}",
    )
    if folder := datasets():
        study = controld_json("study", "channels", folder / "fmg/grid.csv")
        for name, it in study["methods"].items():
            published = f"{it['as_published']['score']['accuracy']:.1%}" if it["as_published"] else "empty"
            yield Row(
                f"{name} on Open Muscle's pressure grid",
                f"{it['nested']['accuracy']:.1%} nested, with {it['size']:.0f} channels; as published: {published}",
                f"all 64: {study['baseline']['accuracy']:.1%}",
            )


def _synthetic(table, *options, rate_hz):
    with tempfile.TemporaryDirectory() as folder:
        path = write_table(Path(folder, "socket.csv"), *table, rate_hz=rate_hz)
        start = time.perf_counter()
        return controld_json("study", "channels", path, *options), time.perf_counter() - start
