"""The whole channel study through its command, with the default five methods."""

import os
import tempfile
import time
from pathlib import Path

from calibration.selection import make_selector
from tests.benchmarks import Row, datasets, seconds
from tests.calibration.selection.sockets import dense, write_table
from tests.support import controld_json

LONG = True


def rows():
    wall_s = _study_s()
    yield Row(
        f"Default channel study, synthetic 6,000 x 63, {os.cpu_count()} cores",
        f"{wall_s:.0f} s",
        target="120 s on two cores",
        met=wall_s <= 120,
    )
    yield from largest()
    if folder := datasets():
        study = controld_json("study", "channels", folder / "fmg/grid.csv")
        for name, it in study["methods"].items():
            published = f"{it['as_published']['score']['accuracy']:.1%}" if it["as_published"] else "empty"
            yield Row(
                f"{name} on Open Muscle's pressure grid",
                f"{it['nested']['accuracy']:.1%} nested, with {it['size']:.0f} channels; as published: {published}",
                f"all 64: {study['baseline']['accuracy']:.1%}",
            )


def largest():
    """A whole study chooses some ten times with each method, and a hundred with the GA."""
    values, labels, groups = dense(width=144, rows_per_hold=2000)
    for name in ("mrmr", "sfs-rii", "sfs", "boruta", "ga"):
        start = time.process_time()
        make_selector(name).fit(values, labels, groups=groups)
        took = f"{time.process_time() - start:.0f} s of CPU"
        yield Row(f"One choice by {name}, 144 channels at 100 Hz (synthetic 60,000 x 144)", took)


def _study_s():
    with tempfile.TemporaryDirectory() as folder:
        path = write_table(Path(folder, "socket.csv"), *dense(), rate_hz=10)
        return seconds(lambda: controld_json("study", "channels", path))
