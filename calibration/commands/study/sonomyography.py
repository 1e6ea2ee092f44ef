"""controld study sonomyography."""

from pathlib import Path

import click

from controld.cli import inputs_argument, json_option, listed_names, print_json, report_option

METHODS = ("correlation", "lda")


@click.command()
@inputs_argument
@click.option(
    "--methods",
    default=",".join(METHODS),
    show_default=True,
    metavar="A,B",
    help="The paper's classifier and controld's own. The statistics use the first.",
)
@click.option("--rest", is_flag=True, help="Count rest as a class.")
@click.option(
    "--trim", "trim_s", type=click.FloatRange(0, 60), default=0.0, help="Seconds to drop from the start of each hold."
)
@click.option("--sums", is_flag=True, help="Give WD and IDAN as sums, not means.")
@click.option("--permutations", type=click.IntRange(99, 100_000), default=1000, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="For the permutations.")
@click.option(
    "--crop", type=click.IntRange(0), nargs=4, metavar="LEFT TOP WIDTH HEIGHT", help="Where the picture is in videos."
)
@report_option
@json_option
def command(
    inputs: tuple[Path, ...],
    methods: str,
    rest: bool,
    trim_s: float,
    sums: bool,
    permutations: int,
    seed: int,
    crop: tuple[int, ...] | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Measure how well motions can be told apart by ultrasound, and whether practice helps."""
    names = listed_names(methods, METHODS, "method")

    from calibration.studies.sonomyography.report import show, write
    from calibration.studies.sonomyography.study import Options, run_study
    from controld.outputs import check_outputs

    check_outputs([report], inputs)
    study = run_study(inputs, Options(names, rest, trim_s, sums, permutations, seed, crop or ()))
    if as_json:
        print_json(study.summary())
    else:
        show(study)
    if report:
        write(report, study)
