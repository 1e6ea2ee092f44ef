import itertools
import warnings

import numpy as np
import pytest
import statsmodels.api as sm

from calibration.studies.sonomyography import mixed
from calibration.studies.sonomyography.metrics import BETTER, measure
from calibration.studies.sonomyography.models import correlate, fit_models

PERSON = np.repeat(np.arange(5), 6)
PHASE = np.tile([0, 0, 0, 1, 1, 1], 5)
DESIGN = np.column_stack([np.ones(30), PHASE])


def clusters(seed, motions=4, repetitions=5, frames=20):
    random = np.random.default_rng(seed)
    motion, repetition = np.repeat(list(itertools.product(range(motions), range(repetitions))), frames, axis=0).T
    shapes, centres = random.normal(size=(motions, 5, 5)), 4 * random.normal(size=(motions, 5))
    points = centres[motion] + np.einsum("nij,nj->ni", shapes[motion], random.normal(size=(len(motion), 5)))
    return points, motion, repetition


def test_two_round_clusters_four_apart_have_a_distance_and_a_size_of_one():
    hold = np.vstack([np.eye(5), -np.eye(5)])
    cloud = np.vstack([hold, hold]) * np.sqrt(19 / 4)
    points = np.vstack([cloud, cloud + 4 * np.eye(5)[0]])
    metrics, ridged = measure(points, np.repeat([0, 1], 20), np.tile(np.repeat([1, 2], 10), 2))
    assert {name: value.mean() for name, value in metrics.items()} == pytest.approx(
        {"WD": 0, "IDNN": 1, "IDAN": 1, "MSD": 1, "MSA": 1}
    )
    assert not ridged


@pytest.mark.parametrize("seed", range(10))
def test_msd_is_at_most_idnn_which_is_at_most_idan(seed):
    metrics, _ = measure(*clusters(seed))
    assert (metrics["MSD"] <= metrics["IDNN"]).all()
    assert (metrics["IDNN"] <= metrics["IDAN"]).all()


@pytest.mark.parametrize("frames", [20, 3])
def test_scaling_the_data_changes_only_msa(frames):
    points, *groups = clusters(0, frames=frames)
    (plain, ridged), (scaled, _) = measure(points, *groups), measure(7 * points, *groups)
    assert ridged == (20 if frames < 6 else 0)
    for name in BETTER:
        assert scaled[name] == pytest.approx(plain[name] * (7 if name == "MSA" else 1))


def test_sums_are_twenty_and_four_times_the_means_for_five_repetitions_of_five_motions():
    data = clusters(0, motions=5)
    (means, _), (sums, _) = measure(*data), measure(*data, sums=True)
    for name in BETTER:
        assert sums[name] == pytest.approx(means[name] * {"WD": 20, "IDAN": 4}.get(name, 1))


@pytest.mark.parametrize("person_spread", [0, 1, 5])
def test_the_mixed_model_agrees_with_statsmodels(person_spread):
    random = np.random.default_rng(1)
    person = np.repeat(np.arange(6), [6, 4, 13, 6, 8, 5])
    design = np.column_stack([np.ones(42), random.integers(0, 2, 42), random.normal(size=(42, 2))])
    outcome = design @ [90, 2, 1, 0] + person_spread * random.normal(size=6)[person] + random.normal(size=42)
    ours = mixed.fit(design, outcome[None], person)
    with warnings.catch_warnings(action="ignore"):
        theirs = sm.MixedLM(outcome, design, person).fit(reml=True, method="powell", xtol=1e-9, ftol=1e-12)
        errors = theirs.bse_fe
    assert ours.coefficients[0] == pytest.approx(theirs.fe_params, abs=1e-4)
    assert ours.error_variance[0] == pytest.approx(theirs.scale, rel=1e-3)
    assert ours.person_variance[0] == pytest.approx(theirs.cov_re[0, 0], rel=1e-3, abs=1e-4)
    # Its errors also allow for doubt about the variances, which is ill defined where one of them is zero.
    if person_spread:
        assert ours.errors[0] == pytest.approx(errors, rel=0.02)


def test_one_person_gets_ordinary_regression():
    outcome = np.random.default_rng(0).normal(size=30)
    assert mixed.fit(DESIGN, outcome[None], np.zeros(30)).t[0] == pytest.approx(sm.OLS(outcome, DESIGN).fit().tvalues)


@pytest.mark.parametrize("direction", [0, 1])
def test_the_permutation_test_holds_its_error_rate_when_there_is_no_effect(direction):
    random = np.random.default_rng(direction)
    # Skewed errors, large differences between people, and a covariate that matters and goes with the phase.
    design = np.column_stack([DESIGN, PHASE + random.normal(size=30)])
    outcomes = 3 * random.normal(size=(200, 5))[:, PERSON] + 2 * design[:, 2] + random.exponential(size=(200, 30))
    p = np.array([mixed.permutation_p(design, it, PERSON, 1, direction, 99, random) for it in outcomes])
    assert 0.015 <= np.mean(p <= 0.05) <= 0.085  # the 98 % range of 200 fair trials


def table(days=1):
    random = np.random.default_rng(0)
    person = np.tile(PERSON, days)
    return {
        "person": person,
        "session": np.repeat(np.arange(days), 30),
        "phase": np.tile(PHASE, days),
        "time": np.tile(np.linspace(0, 1, 6), 5 * days),
        **{name: 3 * random.normal(size=5)[person] + random.normal(size=30 * days) for name in ("accuracy", *BETTER)},
    }


def effects(models, design, outcome):
    found = [model for model in models if (model.design, model.outcome) == (design, outcome)]
    return {effect.term: effect for model in reversed(found) for effect in model.effects}


def test_a_planted_effect_is_found_and_only_a_change_for_the_better_counts():
    rows = table()
    rows["IDNN"] += 2 * PHASE
    rows["WD"] += 2 * PHASE
    rows["MSA"] -= 2 * PHASE
    models, _ = fit_models(rows, 199, 0)
    assert effects(models, "one day", "IDNN")["phase"].estimate == pytest.approx(2, abs=0.8)
    assert effects(models, "one day", "IDNN")["phase"].p == effects(models, "one day", "MSA")["phase"].p == 1 / 200
    assert effects(models, "one day", "WD")["phase"].p > 0.9
    assert not any({"phase", "time"} <= {effect.term for effect in model.effects} for model in models)


def test_a_change_between_days_is_found_either_way():
    rows = table(days=2)
    rows["accuracy"] -= 2 * rows["session"]
    assert effects(fit_models(rows, 99, 0)[0], "between days", "accuracy")["session"].p == 0.01


def test_what_cannot_be_fitted_is_said_and_the_rest_is_fitted():
    rows = table()
    rows["IDAN"], rows["MSA"] = rows["IDNN"], np.ones(30)
    models, notes = fit_models(rows, 99, 0)
    assert set(effects(models, "one day", "accuracy")) == {"phase", "time", "WD", "IDNN", "MSD"}
    assert any("No model of MSA" in note for note in notes)
    assert any("IDAN, MSA" in note for note in notes)


def test_correlations_across_people_take_each_ones_first_dataset():
    rows = table()
    first = correlate(rows)[0]
    assert (first.across, first.count, first.metric) == ("people", 5, "WD")
    assert first.r == pytest.approx(np.corrcoef(rows["WD"][::6], rows["accuracy"][::6])[0, 1])
