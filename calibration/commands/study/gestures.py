"""controld study gestures."""

from pathlib import Path

import click

from controld.cli import inputs_argument, json_option, listed_names, print_json, report_option

_THRESHOLD = click.FloatRange(0, 1)


@click.command()
@inputs_argument
@click.option(
    "--methods", metavar="A,B", help="Rankers, from mrmr, sfs, nca, nca-tuned, relieff, tree.  [default: all]"
)
@click.option("--classifiers", metavar="A,B", help="From network, svm, knn, tree.  [default: all]")
@click.option(
    "--split", type=click.Choice(["person", "trial"]), help="What to hold out.  [default: person, if there are several]"
)
@click.option("--repeats", type=click.IntRange(1, 100), help="Repeat with new folds. The paper has 10.  [default: 1]")
@click.option(
    "--train-trials", type=click.IntRange(10), help="The most trials that a classifier learns from.  [default: 2000]"
)
@click.option("--full", is_flag=True, help="As the paper: ten repeats, all 17 sizes, long training. Takes hours.")
@click.option("--ssc-threshold", type=_THRESHOLD, help="The smallest step that SSC counts.  [default: 0.01]")
@click.option("--myop-threshold", type=_THRESHOLD, help="The smallest value that MYOP counts.  [default: 0.016]")
@click.option("--wa-threshold", type=_THRESHOLD, help="The smallest step that WA counts.  [default: 0.01]")
@click.option("--positive-taper", is_flag=True, help="Give the end of MMAV2's window positive weights.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For folds and training.")
@report_option
@json_option
def command(
    inputs: tuple[Path, ...],
    methods: str | None,
    classifiers: str | None,
    split: str | None,
    repeats: int | None,
    train_trials: int | None,
    full: bool,
    positive_taper: bool,
    seed: int,
    report: Path | None,
    as_json: bool,
    **thresholds: float | None,
) -> None:
    """Compare six feature rankers and four classifiers on Leap Motion trials."""
    from dataclasses import replace

    from calibration.studies.gestures.classifiers import CLASSIFIERS
    from calibration.studies.gestures.plan import RANKERS, Plan
    from calibration.studies.gestures.study import run_study
    from calibration.studies.gestures.trials import cut_trials
    from controld.decoding.window_features import FeatureSettings
    from controld.outputs import check_outputs
    from controld.recordings.inputs import load_source

    check_outputs([report], inputs)
    rankers = RANKERS if methods is None else tuple(listed_names(methods, RANKERS, "ranker"))
    models = CLASSIFIERS if classifiers is None else tuple(listed_names(classifiers, CLASSIFIERS, "classifier"))
    given = {name: value for name, value in thresholds.items() if value is not None}
    trials = cut_trials(load_source(inputs, "leap"))
    plan = Plan(
        rankers=rankers,
        classifiers=models,
        split=split or ("person" if len(set(trials.person)) > 1 else "trial"),
        features=FeatureSettings(positive_taper=positive_taper, **given),
        seed=seed,
    )
    plan = plan.in_full() if full else plan
    plan = replace(plan, repeats=repeats or plan.repeats, train_trials=train_trials or plan.train_trials)
    study = run_study(trials, plan)

    from calibration.studies.gestures import presenting

    if as_json:
        print_json(study)
    else:
        presenting.show(study)
    if report:
        presenting.report(study, report)
