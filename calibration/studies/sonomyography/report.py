"""The study's tables, for the terminal and the report, and the report's plots."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from calibration.report.page import Part, Section, Table, write_report
from calibration.report.plots import BLUE, confusion_matrix, curves, new_axes, plain_labels
from calibration.report.terminal import print_sections
from calibration.studies.sonomyography.metrics import BETTER
from calibration.studies.sonomyography.scoring import Dataset
from calibration.studies.sonomyography.study import UNCHECKED, Study

MEANINGS = {
    "WD": "Within-class distance: how far apart a motion's repetitions lie",
    "IDNN": "Inter-class distance to the nearest other motion",
    "IDAN": "Inter-class distance to all other motions",
    "MSD": "The distance to the nearest motion along the one component that parts them best",
    "MSA": "Mean semi-principal axis: the size of a motion's cluster, in grey levels",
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
    return Table(["Dataset", *study.options.methods, "As published", *BETTER], rows)


def _motion_table(datasets: list[Dataset], method: str) -> Table:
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


def show(study: Study) -> None:
    print_sections(study.findings(), _overview(study))


def write(path: Path, study: Study) -> None:
    method = study.options.methods[0]
    details = [Section(f"In detail: {dataset.key}", _detail(dataset, method)) for dataset in study.datasets]
    write_report(path, "Sonomyography study", study.findings(), [*_overview(study), *details])


def _overview(study: Study) -> list[Section]:
    options, method = study.options, study.options.methods[0]
    meanings = [[name, MEANINGS[name], "higher" if way > 0 else "lower"] for name, way in BETTER.items()]
    settings = (
        f"Rest is {'a class' if options.rest else 'left out'}, {options.trim_s:g} s is trimmed from the start of each "
        f"hold, and WD and IDAN are {'sums' if options.sums else 'means'}. The metrics are taken on each dataset's "
        "first five principal components."
    )
    sections = [
        Section("Datasets", [_dataset_table(study), settings, *_course(study)]),
        Section("Motions", [_motion_table(study.datasets, method)]),
        Section("Metrics", [Table(["Metric", "Meaning", "Better"], meanings)]),
    ]
    if study.correlations:
        sections.append(Section("Metrics and accuracy", [_correlation_table(study), _against_accuracy(study)]))
    if study.models:
        how = (
            f"Each model has a random intercept for each person, and accuracy runs from 0 to 1 (by {method}). Time is "
            "a dataset's place in its session, from 0 to 1, and the one-day models use each person's first session. "
            f"Each p comes from {options.permutations:,} permutations; a one-sided test asks whether the outcome got "
            "better. Without a control group, feedback cannot be told from practice."
        )
        sections.append(Section("Mixed models", [how, _model_table(study)]))
    if study.notes:
        sections.append(Section("Notes", study.notes))
    caution = "The paper's equations were not available, so these figures cannot be compared with its own. In doubt:"
    sections.append(Section("Formulas not checked against the paper", [caution, *(f"- {it}" for it in UNCHECKED)]))
    return sections


def _detail(dataset: Dataset, method: str) -> list[Part]:
    rows = [[name, *(f"{it:.1%}" for it in score.by_repetition.values())] for name, score in dataset.scores.items()]
    return [
        _motion_table([dataset], method),
        Table(["Repetition held out", *map(str, dataset.scores[method].by_repetition)], rows),
        confusion_matrix(dataset.scores[method].confusion, dataset.motions),
        _clusters(dataset),
    ]


def _course(study: Study) -> list[Part]:
    people: dict[str, list[float]] = {}
    for dataset in study.datasets:
        people.setdefault(dataset.key.subject, []).append(dataset.accuracy)
    series = {name: (np.arange(1, len(values) + 1), values) for name, values in people.items()}
    return [curves(series, "Dataset, in order", "Accuracy", percent=True)] if len(study.datasets) > len(people) else []


@plain_labels
def _clusters(dataset: Dataset) -> Figure:
    figure, axes = new_axes("The frames on the first two principal components", 6.0)
    codes, x, y = dataset.points.T
    dots = [
        axes.scatter(x[codes == code], y[codes == code], 12, marker=marker, linewidths=0.7)
        for code, marker in zip(range(len(dataset.motions)), itertools.cycle("x+1234."), strict=False)
    ]
    axes.set(xlabel="First component", ylabel="Second component")
    figure.legend(dots, [name[:30] for name in dataset.motions], loc="outside right upper", frameon=False)
    return figure


@plain_labels
def _against_accuracy(study: Study) -> Figure:
    figure = Figure((8.0, 2.3), layout="constrained")
    figure.set_label("Accuracy against each metric, a dot for each dataset")
    for axes, name in zip(figure.subplots(1, len(BETTER), sharey=True), BETTER, strict=True):
        axes.scatter([it.metrics[name] for it in study.datasets], [it.accuracy for it in study.datasets], 14, BLUE)
        axes.set_xlabel(name)
        axes.yaxis.set_major_formatter(PercentFormatter(1.0))
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Accuracy, by dataset")
    return figure


def _name(dataset: Dataset) -> str:
    return " / ".join(filter(None, dataset.key)) or "all"


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
