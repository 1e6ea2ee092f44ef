import click

from controld.cli import json_option, print_json
from controld.commands import sensor_choice


@click.command()
@click.option(
    "--seconds", type=click.FloatRange(0, min_open=True), help="How long the wearer uses the hand.  [default: 12]"
)
@click.option("--sensor", "sources", type=sensor_choice, multiple=True, help="Use only these.  [default: all]")
@click.option("--console", "serve", is_flag=True, help="Then serve the clinician's page, until Ctrl-C or --seconds.")
@json_option
def command(seconds: float | None, sources: tuple[str, ...], serve: bool, as_json: bool) -> None:
    """Calibrate, run and replay the whole system, with no hardware."""
    from rich.console import Console

    from calibration.demo.show import run_demo

    result = run_demo(Console(stderr=as_json), sources or sensor_choice.choices, seconds, serve)
    if as_json:
        print_json(result)
