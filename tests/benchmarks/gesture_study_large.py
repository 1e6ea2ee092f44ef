"""The default gesture study at the paper's size: 56 people, five gestures, 30 times each. The trials are synthetic."""

import contextlib
import json
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

from controld.recordings.tables import write_table
from tests.benchmarks import Row
from tests.calibration.studies.gesture_trials import synthetic_trials
from tests.support import CONTROLD

LONG = True


def family_kb(pid):
    """The resident memory of a process and all below it. Shared pages count in each."""
    with contextlib.suppress(OSError, TypeError):
        own = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
        return own + sum(map(family_kb, children.split()))
    return 0


def rows():
    with tempfile.TemporaryDirectory() as folder:
        table, output = Path(folder, "trials.csv"), Path(folder, "study.json")
        write_table(table, [synthetic_trials(people=56, repetitions=30)])
        before, start, peak_kb = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic(), 0
        with output.open("w") as file:
            process = subprocess.Popen([CONTROLD, "study", "gestures", table, "--json"], stdout=file)
        while process.poll() is None:
            peak_kb = max(peak_kb, family_kb(process.pid))
            time.sleep(0.05)
        wall_s, after = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        study = json.loads(output.read_text())
    cpu_s = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    what, best = f"Default gesture study, {study['trials']:,} synthetic trials", study["results"][0]
    yield Row(
        f"{what}: time, fitting {study['fitted_trials']:,} of a fold's {study['training_trials']:,} training trials",
        f"{wall_s / 60:.1f} min ({cpu_s / 60:.1f} min of CPU)",
    )
    yield Row(f"{what}: peak memory, workers included", f"{peak_kb * 1024e-9:.2f} GB", "", "2 GB", peak_kb * 1024 < 2e9)
    yield Row(f"{what}: best voted accuracy", f"{best['voted']['mean']:.1%} ({best['ranker']}, {best['classifier']})")
