"""The study as a printable page."""

from pathlib import Path

import numpy as np

from calibration.report.page import Section, write_report
from calibration.report.plots import confusion_matrix, curves
from calibration.studies.gestures.results import Study
from calibration.studies.gestures.summary import CLASSIFIER_NAMES, sections, verdict


def write_study_report(path: Path, study: Study) -> None:
    plan, best = study.plan, study.results[0]
    by_pair = {(it.ranker, it.classifier): it for it in study.results}
    growth = [
        curves(
            {ranker: (plan.sizes, by_pair[ranker, classifier].curve) for ranker in plan.rankers},
            "Feature functions",
            f"Voted accuracy of {CLASSIFIER_NAMES[classifier]}",
            percent=True,
        )
        for classifier in plan.classifiers
    ]
    size, peak = max(((np.argmax(it.curve), max(it.curve)) for it in study.results), key=lambda top: top[1])
    about_growth = (
        f"Held-out accuracy at each size. The paper reports the peak of such curves, which here is {peak:.1%} at size "
        f"{plan.sizes[size]}. A peak is chosen by looking at the test trials, so the table above does not use it."
    )
    drawn = [
        Section("Growing feature sets", [about_growth, *growth]),
        Section(f"Mistakes of {best.ranker} with {best.classifier}", [confusion_matrix(study.confusion, study.labels)]),
    ]
    *tables, method = sections(study)
    write_report(path, "Gesture study", verdict(study), [*tables, *drawn, method])
