"""Who the stored wearers are, changing between them, and deleting one. The running service follows."""

import contextlib
import itertools
import os
import time
from pathlib import Path

from msgspec import Struct, json

from controld.client import ask, is_running
from controld.config import Config
from controld.errors import Failure, InputError
from controld.incidents import is_recording_for
from controld.installing import check_fit, reload
from controld.processes.service import GIVEN_PROFILE
from controld.profile import Wearer, read_profile
from controld.requests import GetStatus
from controld.storage import write_atomic
from controld.store import Store, Stored
from controld.usage import UNSAVED, read_unsaved

NOBODY = "unassigned"
RECORDER_HEARS_S = 2.0


class Summary(Struct):
    id: str
    present: bool
    side: str
    socket: str
    profiles: int
    calibrations: int
    incidents: int
    size_bytes: int
    folder: str


def open_store(config: Config) -> Store:
    """To a user who may not look into it, a store would seem empty."""
    if config.state_dir.exists() and not os.access(config.state_dir, os.R_OK | os.X_OK):
        raise Failure(f"This user may not read the data in {config.state_dir}. Run the command with sudo.")
    return Store(config.state_dir)


def present_wearer(config: Config) -> str:
    """A service that was started with --profile has that profile's wearer, whatever the store says."""
    store = open_store(config)
    return ask(config.run_dir, GetStatus()).wearer if is_running(config.run_dir) else store.wearer()


def summaries(config: Config) -> list[Summary]:
    store, present = open_store(config), present_wearer(config)
    return [_summary(store, wearer, wearer == present) for wearer in store.wearers()]


def use_wearer(config: Config, wearer: str, new: bool = False) -> Stored | None:
    """Returns the profile that now drives the hand."""
    store = open_store(config)
    if wearer not in store.wearers() and not new:
        raise InputError(f"There is no wearer {wearer!r}. See controld wearer list, or add this one with --new.")
    if wearer in store.wearers() and new:
        raise InputError(f"There is a wearer {wearer!r} already. Choose another id, or leave out --new.")
    if active := store.active(wearer):
        check_fit(config, active.profile)
    require_no_calibration(config)
    store.use(wearer)
    reload(config)
    return active


def require_known(config: Config, wearer: str) -> None:
    if wearer != present_wearer(config) or not is_running(config.run_dir):
        open_store(config).require(wearer)


def delete_wearer(config: Config, wearer: str) -> str:
    """Returns the present wearer. If that was the deleted one, it is now one with no profile."""
    require_known(config, wearer)
    store, worn = open_store(config), wearer == present_wearer(config)
    if worn:
        require_no_calibration(config)
    if worn or wearer == store.wearer():
        # Left to itself the store would fall back to "default", whose profile may be another person's.
        names = itertools.chain([NOBODY], (f"{NOBODY}-{number}" for number in itertools.count(2)))
        store.use(next(name for name in names if name != wearer and not store.history(name)))
    if worn:
        reload(config)
    present = present_wearer(config)
    if running := is_running(config.run_dir):
        # Until the recorder has heard of the change, it would make the folder again.
        if config.recording.enabled:
            is_recording_for(config, present)
        else:
            time.sleep(RECORDER_HEARS_S)
    if wearer in store.wearers():
        store.delete(wearer)
    if not running:
        _clear_leftovers(config.run_dir, wearer)
    return present


def require_no_calibration(config: Config) -> None:
    """It would go on, and file one person's data under another."""
    if is_running(config.run_dir) and ask(config.run_dir, GetStatus()).state == "paused":
        raise Failure("The hand is paused for a calibration or a test. Finish that, then try again.")


def _summary(store: Store, wearer: str, present: bool) -> Summary:
    folder, fitting, sizes = store.folder(wearer), Wearer(), {}
    with contextlib.suppress(InputError):
        fitting = active.profile.wearer if (active := store.active(wearer)) else fitting
    for path in folder.rglob("*"):
        # The cap may remove a segment meanwhile, and an incident shares its files with the recordings.
        with contextlib.suppress(FileNotFoundError):
            if path.is_file():
                sizes[path.stat().st_ino] = path.stat().st_size
    counts = len(store.history(wearer)), len(list(folder.glob("calibrations/*"))), len(store.incidents(wearer))
    return Summary(wearer, present, fitting.side, fitting.socket, *counts, sum(sizes.values()), str(folder))


def _clear_leftovers(run_dir: Path, wearer: str) -> None:
    """A service that was killed leaves its copy of --profile, and the usage that it had not stored."""
    with contextlib.suppress(InputError):
        if read_profile(run_dir / GIVEN_PROFILE).wearer.id == wearer:
            (run_dir / GIVEN_PROFILE).unlink()
    if (unsaved := read_unsaved(run_dir)).pop(wearer, None):
        write_atomic(run_dir / UNSAVED, json.encode(unsaved))
