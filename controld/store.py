"""The state directory: each wearer's profiles, recordings, calibrations and incidents.

Everything is numbered by counting up, since a small computer may have no clock.
"""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from controld.errors import InputError
from controld.faults import Fault
from controld.profile import Profile, Wearer, read_profile, write_profile
from controld.storage import make_folder, sync_folder, write_atomic


class Stored(NamedTuple):
    path: Path
    profile: Profile
    notice: Fault | None = None


def numbered(paths: Iterable[Path]) -> list[Path]:
    """Oldest first. What is not named by a number is not ours."""
    return sorted((path for path in paths if path.stem.isdecimal()), key=lambda path: int(path.stem))


def next_name(paths: Iterable[Path]) -> str:
    return f"{max((int(path.stem) for path in numbered(paths)), default=0) + 1:06}"


class Store:
    def __init__(self, state_dir: Path) -> None:
        self.state_dir = state_dir

    def wearers(self) -> list[str]:
        return sorted(unquote(folder.name) for folder in self.state_dir.glob("wearers/*/"))

    def wearer(self) -> str:
        """The one who wears this socket now."""
        return unquote(self._pointer(self.state_dir / "wearer")) or Wearer().id

    def use(self, wearer: str) -> None:
        write_atomic(make_folder(self.state_dir) / "wearer", make_folder(self.folder(wearer)).name.encode())

    def folder(self, wearer: str) -> Path:
        name = quote(wearer, safe="").replace(".", "%2E")
        if not (0 < len(wearer) <= 40 and len(name) < 250 and wearer.isprintable()):
            raise InputError("A wearer's id takes 1 to 40 printable characters. Use a short pseudonym, such as w017.")
        return self.state_dir / "wearers" / name

    def new_folder(self, wearer: str, kind: str) -> Path:
        """For one of a wearer's "calibrations" or "incidents"."""
        parent = self.folder(wearer) / kind
        return make_folder(parent / next_name(parent.glob("*")))

    def delete(self, wearer: str) -> None:
        self.require(wearer)
        if wearer == self.wearer():
            (self.state_dir / "wearer").unlink(missing_ok=True)
        shutil.rmtree(self.folder(wearer))
        sync_folder(self.state_dir / "wearers")

    def segments(self) -> list[Path]:
        """Every wearer's everyday recordings."""
        return numbered(self.state_dir.glob("wearers/*/recordings/*.mcap"))

    def history(self, wearer: str) -> list[Path]:
        return numbered(self.folder(wearer).glob("profiles/*.profile"))

    def install(self, profile: Profile) -> Path:
        """Adds it to its wearer's history, and makes it the active one."""
        require_wearable(profile)
        wearer = profile.wearer.id
        path = make_folder(self.folder(wearer) / "profiles") / f"{next_name(self.history(wearer))}.profile"
        write_profile(path, profile)
        # What was undone stays undone: going back from the new one must not land on it.
        active = self._pointer(self.folder(wearer) / "active").partition(".")[0]
        for undone in self.history(wearer)[:-1] if active.isdecimal() else []:
            if int(undone.stem) > int(active):
                write_atomic(undone.with_suffix(".undone"), b"")
        self.activate(wearer, path)
        return path

    def activate(self, wearer: str, path: Path) -> None:
        # Copied beside the name, so that a damaged profile falls back only to one for the same socket.
        fitting = read_profile(path).wearer
        write_atomic(self.folder(wearer) / "active", f"{path.name}\n{_fitting(fitting)}".encode())
        path.with_suffix(".undone").unlink(missing_ok=True)
        self.use(wearer)

    def active(self, wearer: str | None = None) -> Stored | None:
        """Raises InputError if it is damaged and there is none before it to fall back to."""
        wearer = wearer or self.wearer()
        if not (history := self.history(wearer)):
            return None
        name, _, fitting = self._pointer(self.folder(wearer) / "active").partition("\n")
        path = history[-1].with_name(name) if name.removesuffix(".profile").isdecimal() else history[-1]
        try:
            return Stored(path, read_profile(path))
        except InputError as error:
            if not (earlier := self._before(path, fitting)):
                raise
            message = f"Profile {int(path.stem)} is damaged, so {int(earlier.path.stem)} is in use. Calibrate again."
            return earlier._replace(notice=Fault("damaged-profile", message if path.exists() else str(error)))

    def earlier(self, wearer: str | None = None) -> Stored:
        """The one to go back to."""
        active = self.active(wearer)
        earlier = active and self._before(active.path, _fitting(active.profile.wearer))
        if not earlier:
            raise InputError("There is no earlier profile for this wearer and socket. See: controld profile list")
        return earlier

    def incidents(self, wearer: str) -> list[Path]:
        return numbered(self.folder(wearer).glob("incidents/*"))

    def require(self, wearer: str) -> None:
        if wearer not in self.wearers():
            raise InputError(f"There is no wearer {wearer!r}. See who there is with: controld wearer list")

    def _before(self, path: Path, fitting: str) -> Stored | None:
        for earlier in reversed(numbered(path.parent.glob("*.profile"))):
            if int(earlier.stem) < int(path.stem) and not earlier.with_suffix(".undone").exists():
                try:
                    profile = read_profile(earlier)
                except InputError:
                    continue
                if fitting in ("", _fitting(profile.wearer)):
                    return Stored(earlier, profile)
        return None

    @staticmethod
    def _pointer(path: Path) -> str:
        try:
            return path.read_text(errors="replace").strip()
        except OSError:
            # Whatever the disk does, the service must start: the release button needs it.
            return ""


def require_wearable(profile: Profile) -> None:
    if missing := profile.missing_for_wear():
        raise InputError(
            f"The profile has no {' and no '.join(missing)}, so it is for analysis only. "
            "Calibrate with both rest and open, or name them with --map LABEL=ACTION."
        )


def _fitting(wearer: Wearer) -> str:
    return f"{wearer.side}/{quote(wearer.socket)}"
