"""The paper's statistics over datasets: whichever of its three experiments the input has the design for."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.stats import pearsonr

from calibration.studies.sonomyography import mixed
from calibration.studies.sonomyography.metrics import BETTER
from calibration.studies.sonomyography.scoring import Dataset

MIN_FREEDOM = 2
Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Correlation:
    across: str
    count: int
    metric: str
    r: float
    p: float


@dataclass(frozen=True)
class Effect:
    term: str
    estimate: float
    standard_error: float
    p: float


@dataclass(frozen=True)
class Model:
    design: str
    """Either "one day" or "between days"."""
    outcome: str
    people: int
    datasets: int
    one_sided: bool
    effects: list[Effect]
    variance_explained: float


def tabulate(datasets: Sequence[Dataset]) -> Columns:
    """A row for each dataset, which must be in order. Time is its place within its session, from 0 to 1."""
    keys = [dataset.key for dataset in datasets]
    phases = sorted(dict.fromkeys(key.phase.casefold() for key in keys if key.phase), key="baseline".__ne__)
    session, time = [], []
    for key in keys:
        session.append(list(dict.fromkeys(other[:2] for other in keys if other[:1] == key[:1])).index(key[:2]))
        same_day = [other for other in keys if other[:2] == key[:2]]
        time.append(same_day.index(key) / max(len(same_day) - 1, 1))
    return {
        "person": np.array([key.subject for key in keys]),
        "session": np.array(session),
        "phase": np.array([phases.index(key.phase.casefold()) if key.phase else -1 for key in keys]),
        "time": np.array(time),
        "accuracy": np.array([dataset.accuracy for dataset in datasets]),
        **{name: np.array([dataset.metrics[name] for dataset in datasets]) for name in BETTER},
    }


def correlate(table: Columns) -> list[Correlation]:
    """Across people, by each one's first dataset. With fewer than three people, across datasets."""
    first = (table["session"] == 0) & (table["time"] == 0)
    across, rows = ("people", _rows(table, first)) if first.sum() >= 3 else ("datasets", table)
    count = len(rows["accuracy"])
    return [
        Correlation(across, count, name, *map(float, pearsonr(rows[name], rows["accuracy"])))
        for name in BETTER
        if count >= 3 and _varies(rows[name]) and _varies(rows["accuracy"])
    ]


def fit_models(table: Columns, permutations: int, seed: int) -> tuple[list[Model], list[str]]:
    """The models, and a sentence on each thing that could not be fitted."""
    plans: list[tuple[str, Columns, list[str]]] = []
    notes = []
    day = _rows(table, table["session"] == 0)
    if table["phase"].max() > 1:
        notes.append("The phase was not modelled, as there are more than two. Call them baseline and feedback.")
    else:
        plans.append(("one day", _people_with_several(_rows(day, day["phase"] >= 0), "phase"), ["phase"]))
    # Phase and time move together, so they are never in one model.
    plans.append(("one day", _people_with_several(day, "time"), ["time"]))
    plans.append(("between days", _people_with_several(table, "session"), ["session", "time"]))
    models, random = [], np.random.default_rng(seed)
    for design, rows, terms in plans:
        if not len(rows["person"]):
            continue
        simple = [(outcome, terms, way if design == "one day" else 0) for outcome, way in _OUTCOMES.items()]
        for outcome, wanted, direction in [*simple, ("accuracy", [*terms, *BETTER], 0)]:
            used = _independent(rows, wanted)
            if problem := _problem(rows, outcome, wanted, used):
                notes.append(f"No model of {outcome} by {', '.join(wanted)} ({design}): {problem}.")
                continue
            if dropped := ", ".join(term for term in wanted if term not in used):
                notes.append(f"Left out of the models ({design}), as constant or fixed by the other terms: {dropped}.")
            models.append(_model(design, rows, outcome, used, direction, permutations, random))
    return models, list(dict.fromkeys(notes))


_OUTCOMES = {"accuracy": 1, **BETTER}


def _model(
    name: str,
    rows: Columns,
    outcome: str,
    terms: list[str],
    direction: int,
    permutations: int,
    random: np.random.Generator,
) -> Model:
    design, person = _design(rows, terms), rows["person"]
    fit = mixed.fit(design, rows[outcome][None], person)
    effects = [
        Effect(
            term,
            float(fit.coefficients[0, column] / rows[term].std()),
            float(fit.errors[0, column] / rows[term].std()),
            mixed.permutation_p(design, rows[outcome], person, column, direction, permutations, random),
        )
        for column, term in enumerate(terms, 1)
    ]
    return Model(name, outcome, len(set(person)), len(person), bool(direction), effects, mixed.explained(design, fit))


def _problem(rows: Columns, outcome: str, wanted: list[str], used: list[str]) -> str:
    count, people = len(rows["person"]), len(set(rows["person"]))
    terms = sum(_varies(rows[term]) for term in wanted)
    if count < (needed := people + terms + MIN_FREEDOM):
        return f"it needs {needed} datasets and has {count}"
    if not _varies(rows[outcome]):
        return "it is the same in every dataset"
    intercepts = rows["person"][:, None] == np.unique(rows["person"])
    known = np.column_stack([intercepts, _design(rows, used)])
    left = rows[outcome] - known @ np.linalg.lstsq(known, rows[outcome])[0]
    return "" if left.std() > 1e-6 * rows[outcome].std() else "no variation is left to test it against"


def _independent(rows: Columns, terms: list[str]) -> list[str]:
    """With two motions, for one, IDAN is IDNN."""
    kept: list[str] = []
    for term in terms:
        if _varies(rows[term]) and np.linalg.matrix_rank(_design(rows, [*kept, term]), 1e-5) == len(kept) + 2:
            kept.append(term)
    return kept


def _design(rows: Columns, terms: list[str]) -> np.ndarray:
    scaled = [(rows[term] - rows[term].mean()) / rows[term].std() for term in terms]
    return np.column_stack([np.ones(len(rows["person"])), *scaled])


def _people_with_several(table: Columns, term: str) -> Columns:
    people = [one for one in set(table["person"]) if _varies(table[term][table["person"] == one])]
    return _rows(table, np.isin(table["person"], people))


def _rows(table: Columns, chosen: np.ndarray) -> Columns:
    return {name: column[chosen] for name, column in table.items()}


def _varies(values: np.ndarray) -> bool:
    return bool(np.ptp(values) > 1e-6 * np.abs(values).max())
