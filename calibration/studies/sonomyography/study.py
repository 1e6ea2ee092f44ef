"""Runs the study, from the input to its findings in words."""

import functools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from calibration.progress import run_jobs
from calibration.studies.significance import ALPHA
from calibration.studies.sonomyography.datasets import Key, shelve
from calibration.studies.sonomyography.metrics import BETTER
from calibration.studies.sonomyography.models import Correlation, Model, correlate, fit_models, tabulate
from calibration.studies.sonomyography.scoring import Dataset, score_dataset

UNCHECKED = [
    "D, which joins the two half Mahalanobis distances as their product over their sum. WD, IDNN, IDAN and MSD all "
    "rest on it.",
    "Whether WD and IDAN are means or sums.",
    "MSD as the least over other motions of the greatest over components. The paper's words also allow the reverse.",
    "MSA's radius, taken as one standard deviation.",
    "The models' exact form and the way of permuting, which here is Freedman and Lane's, within each person.",
]
"""The paper's equations were not available, so no figure here can be compared numerically with one of its own."""


@dataclass(frozen=True)
class Options:
    methods: Sequence[str]
    rest: bool
    trim_s: float
    sums: bool
    permutations: int
    seed: int
    crop: tuple[int, ...]


@dataclass(frozen=True)
class Study:
    options: Options
    datasets: list[Dataset]
    correlations: list[Correlation]
    models: list[Model]
    notes: list[str]

    def accuracy(self, method: str) -> float:
        return float(np.mean([dataset.scores[method].accuracy for dataset in self.datasets]))

    def as_published(self) -> float:
        return float(np.mean([dataset.as_published for dataset in self.datasets]))

    def metrics(self) -> dict[str, float]:
        return {name: float(np.mean([dataset.metrics[name] for dataset in self.datasets])) for name in BETTER}

    def findings(self) -> list[str]:
        first, *others = self.options.methods
        people = len({dataset.key.subject for dataset in self.datasets})
        scope = f" over {len(self.datasets)} datasets from {people} {'people' if people > 1 else 'person'}"
        lines = [
            f"Accuracy on held-out repetitions is {self.accuracy(first):.1%} by {first}"
            + "".join(f" and {self.accuracy(method):.1%} by {method}" for method in others)
            + f"{scope if len(self.datasets) > 1 else ''}.",
            f"As published, leaving out one frame at a time, correlation gives {self.as_published():.1%}. That figure "
            "flatters, because a frame's near-identical neighbours stay in training.",
        ]
        if self.models:
            changes = [
                f"{model.outcome} {'rose' if effect.estimate > 0 else 'fell'} with {effect.term} "
                f"({model.design}, p = {effect.p:.3f})"
                for model in self.models
                if not any(effect.term in BETTER for effect in model.effects)
                for effect in model.effects
                if effect.p < ALPHA
            ]
            lines.append(
                f"With no correction for the number of tests: {'; '.join(changes)}."
                if changes
                else "No change with phase, time or session was significant."
            )
        return lines

    def summary(self) -> dict[str, object]:
        hidden = ("key", "points")
        return {
            "accuracy": self.accuracy(self.options.methods[0]),
            "accuracy_by_method": {method: self.accuracy(method) for method in self.options.methods},
            "as_published": self.as_published(),
            "metrics": self.metrics(),
            "datasets": [
                {**dataset.key._asdict(), "accuracy": dataset.accuracy}
                | {name: value for name, value in vars(dataset).items() if name not in hidden}
                for dataset in self.datasets
            ],
            "correlations": self.correlations,
            "models": self.models,
            "findings": self.findings(),
            "notes": self.notes,
            "unchecked": UNCHECKED,
            "options": self.options,
        }


def run_study(paths: Sequence[Path], options: Options) -> Study:
    with tempfile.TemporaryFile() as file:
        shelf = shelve(paths, options.crop, file)

        def score(key: Key) -> Dataset:
            return score_dataset(key, *shelf.take(key, options.rest, options.trim_s), options.methods, options.sums)

        datasets = run_jobs("Datasets", [functools.partial(score, key) for key in shelf.keys_in_order()], workers=1)
    table = tabulate(datasets)
    models, notes = fit_models(table, options.permutations, options.seed)
    if not models and not notes:
        notes.append(
            "The mixed models need several datasets from a person. Tell them apart with the columns subject, session, "
            "phase and dataset."
        )
    if blank := sum(dataset.blank_frames for dataset in datasets):
        notes.append(f"Labelled frames left out because they show no tissue: {blank}.")
    if ridged := sum(dataset.ridged_clusters for dataset in datasets):
        notes.append(
            f"Holds with too few different frames for a covariance, which takes six: {ridged}. A thousandth of the "
            "dataset's mean variance was added to their variances, which makes WD large. Record longer holds."
        )
    return Study(options, datasets, correlate(table), models, notes)
