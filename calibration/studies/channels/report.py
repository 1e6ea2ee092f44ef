"""The study as a printable page."""

from collections import Counter
from pathlib import Path

from calibration.report import plots
from calibration.report.page import Section, Table, write_report
from calibration.studies.channels.results import Method, Study
from calibration.studies.channels.summary import sections, verdict
from controld.layout import Layout


def write_study_report(path: Path, study: Study, layout: Layout) -> None:
    name = study.recommended
    confusion = (study.methods[name].nested if name else study.baseline).confusion
    drawn = [Section(f"What {name or 'the whole socket'} confuses", [plots.confusion_matrix(confusion, study.labels)])]
    if name:
        method = study.methods[name]
        drawn.append(Section("Where the sensors are", [plots.sensor_map(layout, method.channels), _votes(method)]))
    if series := {name: (it.curve.sensors, it.curve.accuracy) for name, it in study.methods.items() if it.curve}:
        marks = {f"{name} keeps": len(study.methods[name].channels)} if name else None
        curves = plots.curves(series, "Sensors", "Nested accuracy", percent=True, marks=marks)
        drawn.append(Section("Accuracy against the number of sensors", [curves]))
    accuracy, *details = sections(study)
    write_report(path, "Channel study", verdict(study), [accuracy, *drawn, *details])


def _votes(method: Method) -> Table:
    subsets = [subset for run in method.fold_channels for subset in run]
    votes = Counter(name for subset in subsets for name in subset)
    counts = sorted({votes[name] for name in method.channels}, reverse=True)
    rows = [
        [f"{count} of {len(subsets)} folds", ", ".join(name for name in method.channels if votes[name] == count)]
        for count in counts
    ]
    return Table(["Also chosen in", "Sensors"], rows)
