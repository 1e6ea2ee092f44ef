"""controld profile: a wearer's stored profiles."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from controld.cli import LazyGroup, print_json

if TYPE_CHECKING:
    from controld.store import Store, Stored

command = LazyGroup(__name__, help="See a wearer's profiles, go back to an earlier one, or move one between machines.")

wearer_option = click.option("--wearer", help="Whose profiles.  [default: the present wearer]")


def store_and_wearer(config_path: Path, wearer: str | None) -> "tuple[Store, str]":
    from controld.config import read_config
    from controld.wearers import open_store, present_wearer

    config = read_config(config_path)
    store = open_store(config)
    if wearer is None:
        return store, present_wearer(config)
    store.require(wearer)
    return store, wearer


def tell_active(stored: "Stored", as_json: bool) -> None:
    wearer, number = stored.profile.wearer.id, int(stored.path.stem)
    if as_json:
        print_json({"wearer": wearer, "number": number, "profile": stored.path})
    else:
        click.echo(f"The wearer is {wearer}, now with profile {number}. The hand obeys once the wearer has relaxed.")


def percent(accuracy: float | None) -> str:
    return "not measured" if accuracy is None else f"{accuracy:.0%}"
