from pathlib import Path

import click

from controld.cli import FILE, config_option, json_option
from controld.commands.profile import tell_active


@click.command()
@click.argument("file", type=FILE)
@click.option("--wearer", help="File it under this pseudonym.  [default: the one in the file]")
@config_option
@json_option
def command(file: Path, wearer: str | None, config_path: Path, as_json: bool) -> None:
    """Store a profile file and make it active. Its wearer becomes the present one."""
    from msgspec.structs import replace

    from controld.config import read_config
    from controld.installing import install
    from controld.profile import read_profile
    from controld.store import Stored
    from controld.wearers import present_wearer, require_no_calibration

    config, profile = read_config(config_path), read_profile(file)
    if wearer is not None:
        profile = replace(profile, wearer=replace(profile.wearer, id=wearer))
    if profile.wearer.id != present_wearer(config):
        require_no_calibration(config)
    tell_active(Stored(install(config, profile), profile), as_json)
