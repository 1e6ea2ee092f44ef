"""Checks where a command is about to write, before it does any work."""

from collections.abc import Sequence
from pathlib import Path

from controld.errors import InputError


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """No output may replace an input or another output, and each needs its folder."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise InputError(f"Writing {path} would replace another of this command's files. Choose another path.")
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent} to write {path.name} in. Make it, or choose another.")
        taken.add(path.resolve())
