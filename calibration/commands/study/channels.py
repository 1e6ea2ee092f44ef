"""controld study channels"""

from pathlib import Path

import click

from calibration.selection import METHODS
from calibration.selection.options import channel_limits, channel_options
from controld.cli import inputs_argument, json_option, listed_names, print_json, report_option


@click.command()
@inputs_argument
@click.option(
    "--methods",
    default="sfs-rii,sfs,mrmr,ga,boruta",
    show_default=True,
    metavar="A,B",
    help=f"Any of {', '.join(METHODS)}.",
)
@click.option("--channels", "max_channels", type=click.IntRange(1), metavar="N", help="Choose at most N sensors.")
@channel_options
@click.option("--min-votes", type=click.IntRange(1), help="Folds that must agree on a sensor.  [default: all]")
@click.option("--nest-intersection", is_flag=True, help="Also score the paper's intersection without its leak. Slower.")
@click.option("--ga-runs", type=click.IntRange(1, 100), default=10, show_default=True, help="Runs to average.")
@click.option("--ga-crossover", type=click.Choice(["and", "uniform"]), default="and", show_default=True)
@click.option("--mrmr-offset", type=click.FloatRange(0, 1), default=0.01, show_default=True, help="In bits.")
@click.option("--boruta-published", is_flag=True, help="Boruta with the paper's forest. This takes hours.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="For the methods that use chance.")
@click.option("--jobs", type=click.IntRange(1), help="Processes to use.  [default: one for each core]")
@report_option
@json_option
def command(
    inputs: tuple[Path, ...],
    methods: str,
    max_channels: int | None,
    keep: tuple[str, ...],
    exclude: tuple[str, ...],
    together: str | None,
    layout_path: Path | None,
    min_votes: int | None,
    nest_intersection: bool,
    ga_runs: int,
    ga_crossover: str,
    mrmr_offset: float,
    boruta_published: bool,
    seed: int,
    jobs: int | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Find the few force sensors that matter in a dense socket."""
    names = listed_names(methods, METHODS, "method")

    from calibration.report.terminal import print_sections
    from calibration.selection.boruta import PUBLISHED
    from calibration.studies.channels.analysis import run_study
    from calibration.studies.channels.choices import Plan
    from calibration.studies.channels.report import write_study_report
    from calibration.studies.channels.samples import prepare
    from calibration.studies.channels.summary import accuracy_section, detail_sections, verdict
    from controld.layout import plain_layout, read_layout
    from controld.outputs import check_outputs
    from controld.recordings.inputs import load_source

    check_outputs([report], [*inputs, layout_path])
    samples = prepare(load_source(inputs, "fsr"))
    layout = read_layout(layout_path) if layout_path else plain_layout(samples.channels)
    limits = channel_limits(
        samples.channels, layout, max_channels=max_channels, keep=keep, exclude=exclude, together=together
    )
    plan = Plan(
        names,
        limits,
        settings={
            "ga": {"crossover": ga_crossover},
            "mrmr": {"offset_bits": mrmr_offset},
            "boruta": PUBLISHED if boruta_published else {},
        },
        ga_runs=ga_runs,
        min_votes=min_votes,
        nest_intersection=nest_intersection,
        seed=seed,
    )
    study = run_study(samples, plan, jobs)
    if as_json:
        print_json(study)
    else:
        print_sections(verdict(study), [accuracy_section(study), *detail_sections(study)])
    if report:
        write_study_report(report, study, layout)
