from pathlib import Path

import click

from controld.cli import config_option
from controld.errors import InputError


@click.command()
@config_option
@click.option("--listen", default="127.0.0.1:8750", show_default=True, metavar="HOST:PORT", help="Port 0 picks one.")
def command(config_path: Path, listen: str) -> None:
    """Serve the clinician's page, and print its address.

    The address holds an access token, which is new at each start. The console uses the running service, or else
    runs one for as long as it does itself.
    """
    import contextlib
    import signal

    from calibration.console.server import serving

    host, _, port = listen.rpartition(":")
    if not (host and port.isdecimal() and len(port) <= 5 and int(port) < 2**16):
        raise InputError(f"--listen {listen} is not HOST:PORT. Write it as in: --listen 127.0.0.1:8750")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), serving(config_path, host.strip("[]"), int(port)) as address:
        click.echo(address)
        click.echo("Open that address in a browser. Whoever has it can recalibrate the hand. Ctrl-C ends.", err=True)
        while True:
            signal.pause()
