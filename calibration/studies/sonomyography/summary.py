"""The study in words and tables, for the terminal and the report alike, and as JSON."""

import numpy as np

from calibration.report.page import Section, Table
from calibration.studies.significance import ALPHA
from calibration.studies.sonomyography.metrics import BETTER
from calibration.studies.sonomyography.scoring import Dataset
from calibration.studies.sonomyography.study import Study

DATASETS, CORRELATIONS = "Datasets", "Metrics and accuracy"
MEANINGS = {
    "WD": "Within-class distance: how far apart a motion's repetitions lie",
    "IDNN": "Inter-class distance to the nearest other motion",
    "IDAN": "Inter-class distance to all other motions",
    "MSD": "The distance to the nearest motion along the one component that parts them best",
    "MSA": "Mean semi-principal axis: the size of a motion's cluster, in grey levels",
}
UNCHECKED = [
    "D, which joins the two half Mahalanobis distances as their product over their sum. WD, IDNN, IDAN and MSD all "
    "rest on it.",
    "Whether WD and IDAN are means or sums.",
    "MSD as the least over other motions of the greatest over components. The paper's words also allow the reverse.",
    "MSA's radius, taken as one standard deviation.",
    "The models' exact form and the way of permuting, which here is Freedman and Lane's, within each person.",
]
"""The paper's equations were not available, so no figure here can be compared numerically with one of its own."""


def verdict(study: Study) -> list[str]:
    first, *others = study.plan.methods
    people = len({dataset.key.subject for dataset in study.datasets})
    scope = f" over {len(study.datasets)} datasets from {people} {'people' if people > 1 else 'person'}"
    lines = [
        f"Accuracy on held-out repetitions is {study.accuracy(first):.1%} by {first}"
        + "".join(f" and {study.accuracy(method):.1%} by {method}" for method in others)
        + f"{scope if len(study.datasets) > 1 else ''}.",
        f"As published, leaving out one frame at a time, correlation gives {study.as_published():.1%}. That figure "
        "flatters, because a frame's near-identical neighbours stay in training.",
    ]
    if study.models:
        changes = [
            f"{model.outcome} {'rose' if effect.estimate > 0 else 'fell'} with {effect.term} "
            f"({model.design}, p = {effect.p:.3f})"
            for model in study.models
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


def sections(study: Study) -> list[Section]:
    plan, method = study.plan, study.plan.methods[0]
    meanings = [[name, MEANINGS[name], "higher" if way > 0 else "lower"] for name, way in BETTER.items()]
    settings = (
        f"Rest is {'a class' if plan.rest else 'left out'}, {plan.trim_s:g} s is trimmed from the start of each "
        f"hold, and WD and IDAN are {'sums' if plan.sums else 'means'}. The metrics are taken on each dataset's "
        "first five principal components."
    )
    found = [
        Section(DATASETS, [_dataset_table(study), settings]),
        Section("Motions", [motion_table(study.datasets, method)]),
        Section("Metrics", [Table(["Metric", "Meaning", "Better"], meanings)]),
    ]
    if study.correlations:
        found.append(Section(CORRELATIONS, [_correlation_table(study)]))
    if study.models:
        how = (
            f"Each model has a random intercept for each person, and accuracy runs from 0 to 1 (by {method}). Time is "
            "a dataset's place in its session, from 0 to 1, and the one-day models use each person's first session. "
            f"Each p comes from {plan.permutations:,} permutations; a one-sided test asks whether the outcome got "
            "better. Without a control group, feedback cannot be told from practice."
        )
        found.append(Section("Mixed models", [how, _model_table(study)]))
    if study.notes:
        found.append(Section("Notes", study.notes))
    caution = "The paper's equations were not available, so these figures cannot be compared with its own. In doubt:"
    found.append(Section("Formulas not checked against the paper", [caution, *(f"- {it}" for it in UNCHECKED)]))
    return found


def json_fields(study: Study) -> dict[str, object]:
    hidden = ("key", "points")
    return {
        "accuracy": study.accuracy(study.plan.methods[0]),
        "accuracy_by_method": {method: study.accuracy(method) for method in study.plan.methods},
        "as_published": study.as_published(),
        "metrics": study.metrics(),
        "datasets": [
            {**dataset.key._asdict(), "accuracy": dataset.accuracy}
            | {name: value for name, value in vars(dataset).items() if name not in hidden}
            for dataset in study.datasets
        ],
        "correlations": study.correlations,
        "models": study.models,
        "findings": verdict(study),
        "notes": study.notes,
        "unchecked": UNCHECKED,
        "options": study.plan,
    }


def _dataset_table(study: Study) -> Table:
    rows = [
        [
            _name(dataset),
            *(f"{score.accuracy:.1%}" for score in dataset.scores.values()),
            f"{dataset.as_published:.1%}",
            *map(_number, dataset.metrics.values()),
        ]
        for dataset in study.datasets
    ]
    return Table(["Dataset", *study.plan.methods, "As published", *BETTER], rows)


def motion_table(datasets: list[Dataset], method: str) -> Table:
    """Averaged over the datasets that have the motion."""
    values: dict[str, list[list[float]]] = {}
    for dataset in datasets:
        for motion, metrics in dataset.metrics_by_motion.items():
            values.setdefault(motion, []).append([dataset.scores[method].by_motion[motion], *metrics.values()])
    means = {motion: np.mean(rows, axis=0) for motion, rows in values.items()}
    rows = [[motion, f"{mean[0]:.1%}", *map(_number, mean[1:])] for motion, mean in means.items()]
    return Table(["Motion", f"Accuracy by {method}", *BETTER], rows)


def _correlation_table(study: Study) -> Table:
    rows = [[it.metric, f"{it.count} {it.across}", f"{it.r:.2f}", f"{it.p:.3f}"] for it in study.correlations]
    return Table(["Metric", "Across", "r with accuracy", "p"], rows)


def _model_table(study: Study) -> Table:
    rows = []
    for model in study.models:
        test = "one-sided" if model.one_sided else "two-sided"
        first = [model.design, model.outcome, f"{model.variance_explained:.0%}", test]
        for place, effect in enumerate(model.effects):
            figures = _number(effect.estimate), _number(effect.standard_error), f"{effect.p:.3f}"
            rows.append([*([""] * len(first) if place else first), effect.term, *figures])
    return Table(["Design", "Outcome", "Explained", "Test", "Term", "Estimate", "Error", "p"], rows)


def _name(dataset: Dataset) -> str:
    return " / ".join(filter(None, dataset.key)) or "all"


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
