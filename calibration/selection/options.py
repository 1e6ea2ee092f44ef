"""The options that limit a choice of channels, for every command that makes one."""

import fnmatch
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar

import click

from controld.cli import FILE
from controld.errors import InputError

if TYPE_CHECKING:
    from controld.layout import Layout

Command = TypeVar("Command", bound=Callable[..., Any])


class Limits(TypedDict):
    """Keyword arguments for `make_selector`, `rank_forward` and `constrain`."""

    max_channels: int | None
    keep: list[int]
    exclude: list[int]
    blocks: list[tuple[int, ...]] | None


def channel_options(command: Command) -> Command:
    """Adds the parameters `keep`, `exclude`, `together` and `layout_path`."""
    names: dict[str, Any] = {"multiple": True, "metavar": "NAMES"}
    options = (
        click.option("--keep", **names, help="Sensors that must be chosen, with commas between. * matches anything."),
        click.option("--exclude", **names, help="Sensors that must not be chosen, as over a scar or a bone."),
        click.option(
            "--together",
            type=click.Choice(["strips", "neighbours"]),
            help="Choose whole strips, or only sensors with a chosen neighbour on their strip.",
        ),
        click.option("--layout", "layout_path", type=FILE, help="The socket's layout. Without it, 16 to a strip."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def channel_limits(
    channels: Sequence[str],
    layout: "Layout | None" = None,
    *,
    max_channels: int | None = None,
    keep: Sequence[str] = (),
    exclude: Sequence[str] = (),
    together: str | None = None,
) -> Limits:
    """The options' names as places in `channels`. Limits that nothing could meet are refused here."""
    from calibration.selection.constraints import constrain
    from controld.layout import plain_layout

    places = (layout or plain_layout(channels)).places(channels)
    kept, excluded = _columns(keep, channels, "--keep"), _columns(exclude, channels, "--exclude")
    if both := [channels[column] for column in kept if column in excluded]:
        raise InputError(f"Both --keep and --exclude name {', '.join(both)}. Take each off one of the lists.")
    spots = {(place.strip, place.position): column for column, place in enumerate(places) if column not in excluded}
    blocks: list[tuple[int, ...]] | None = None
    if together == "strips":
        strips = sorted({strip for strip, _ in spots})
        blocks = [tuple(column for spot, column in spots.items() if spot[0] == strip) for strip in strips]
    elif together == "neighbours":
        blocks = [(column, spots[strip, at + 1]) for (strip, at), column in spots.items() if (strip, at + 1) in spots]
        if not blocks:
            raise InputError("No two sensors are next to each other on a strip. Leave out --together neighbours.")
        excluded += sorted(set(spots.values()).difference(kept, *blocks))
    limits = Limits(max_channels=max_channels, keep=kept, exclude=excluded, blocks=blocks)
    constrain(len(channels), **limits)
    return limits


def _columns(lists: Sequence[str], channels: Sequence[str], option: str) -> list[int]:
    known = [name.casefold() for name in channels]
    columns: list[int] = []
    for text in lists:
        # A channel's own name may hold a comma or a bracket.
        for name in [text] if text.casefold() in known else filter(None, map(str.strip, text.split(","))):
            wanted = name.casefold()
            if not (found := [wanted] if wanted in known else fnmatch.filter(known, wanted)):
                shown = ", ".join(channels[:6]) + (f" ... {channels[-1]}" if len(channels) > 6 else "")
                raise InputError(f"{option} names {name!r}, and there is no such channel. Choose from {shown}.")
            columns += map(known.index, found)
    return list(dict.fromkeys(columns))
