"""Reads whatever the user names as input."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from controld.errors import InputError
from controld.recordings.tables import read_table
from controld.recordings.track import Track, join


def read_tracks(paths: Sequence[Path], setup: tuple[int, ...] = ()) -> Iterator[Track]:
    """Piece by piece, so that a long video is never in memory at once. Videos are cropped as `setup` says."""
    for path in paths:
        yield from read_table(path, setup)


def load(paths: Sequence[Path]) -> dict[str, Track]:
    """One whole track for each source."""
    pieces: dict[str, list[Track]] = {}
    for track in read_tracks(paths):
        pieces.setdefault(track.source, []).append(track)
    if not pieces:
        raise InputError(f"There are no samples in {', '.join(map(str, paths))}. Check that these are the right files.")
    return {source: join(tracks) for source, tracks in pieces.items()}


def load_source(paths: Sequence[Path], source: str) -> Track:
    tracks = load(paths)
    if source not in tracks:
        raise InputError(f"This needs {source} data, and the input has only {', '.join(tracks)}. Give other files.")
    return tracks[source]
