"""A wearer's stored profiles: what each is, and going back to one. The running service follows."""

import contextlib
from pathlib import Path

from msgspec import Struct

from controld.config import Config
from controld.errors import InputError
from controld.installing import check_fit, reload
from controld.profile import Profile, Tuning, Wearer, read_profile
from controld.sources.fsr import FsrModel
from controld.store import Store, Stored
from controld.wearers import open_store, present_wearer


class Description(Struct):
    wearer: Wearer
    made: str
    origin: str
    accuracy: float | None
    actions: dict[str, str]
    """For each label."""
    sensors: list[str]
    channels: list[str]
    """The force sensors in use."""
    teams: list[tuple[str, ...]]
    tuning: Tuning
    wearable: bool


class Entry(Struct):
    number: int
    path: Path
    active: bool
    profile: Description | None
    """Nothing if the file is damaged."""


def describe(profile: Profile) -> Description:
    return Description(
        profile.wearer,
        profile.made,
        profile.origin,
        profile.accuracy,
        dict(zip(profile.labels, profile.actions, strict=True)),
        list(profile.sources),
        fsr.used_channels() if isinstance(fsr := profile.sources.get("fsr"), FsrModel) else [],
        profile.teams,
        profile.tuning,
        not profile.missing_for_wear(),
    )


def entries(store: Store, wearer: str) -> list[Entry]:
    found, active = [], None
    with contextlib.suppress(InputError):
        active = store.active(wearer)
    for path in store.history(wearer):
        found.append(Entry(int(path.stem), path, bool(active and active.path == path), None))
        with contextlib.suppress(InputError):
            found[-1].profile = describe(read_profile(path))
    return found


def stored_profile(store: Store, wearer: str, number: int | None) -> Stored:
    """Without a number, the active one."""
    if number is None:
        if active := store.active(wearer):
            return active
        raise InputError(f"The wearer {wearer!r} has no stored profile. Make one with: controld calibrate")
    for path in store.history(wearer):
        if int(path.stem) == number:
            return Stored(path, read_profile(path))
    raise InputError(f"The wearer {wearer!r} has no profile {number}. See which there are with: controld profile list")


def use_profile(config: Config, number: int) -> Stored:
    wearer = present_wearer(config)
    return _activate(config, wearer, stored_profile(open_store(config), wearer, number))


def roll_back(config: Config) -> Stored:
    wearer = present_wearer(config)
    return _activate(config, wearer, open_store(config).earlier(wearer))


def _activate(config: Config, wearer: str, stored: Stored) -> Stored:
    check_fit(config, stored.profile)
    Store(config.state_dir).activate(wearer, stored.path)
    reload(config)
    return stored
