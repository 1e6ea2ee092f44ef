"""The default gesture study of the three outside recordings, through the command."""

import time

from tests.benchmarks import Row, datasets
from tests.support import controld_json


def rows():
    if folder := datasets():
        start = time.perf_counter()
        study = controld_json("study", "gestures", *sorted((folder / "leap").glob("gestures-*.csv")))
        wall_s, best = time.perf_counter() - start, study["results"][0]
        what = f"Default gesture study, {study['trials']} QuantumLeap clips of {len(study['labels'])} gestures"
        yield Row(f"{what}: time", f"{wall_s:.0f} s", "", "180 s", wall_s <= 180)
        yield Row(
            f"{what}: best voted accuracy, on held-out people",
            f"{best['voted']['mean']:.1%} ({best['ranker']}, {best['classifier']})",
            f"the commonest label: {study['commonest_share']:.1%}",
        )
