"""One sensor's samples with their labels: what every kind of input file is read into."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from controld.actions import label_key
from controld.errors import InputError
from drivers.sensor import Sample

GAP_S = 1.0


@dataclass(frozen=True)
class Track:
    source: str
    """Either "fsr", "ultrasound" or "leap"."""
    channels: list[str]
    """A name for each column of `values`; none for pictures."""
    time: np.ndarray
    values: np.ndarray
    """A row for each sample, shaped as the driver gives it."""
    label: np.ndarray
    """Strings. An empty one means unlabelled."""
    repetition: np.ndarray
    """Integers."""
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    """Those of subject, session, dataset, phase, position (strings) and active (booleans) that were given."""
    setup: tuple[int, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: np.ndarray | slice) -> "Track":
        return replace(
            self,
            time=self.time[rows],
            values=self.values[rows],
            label=self.label[rows],
            repetition=self.repetition[rows],
            columns={name: column[rows] for name, column in self.columns.items()},
        )

    def labelled(self) -> "Track":
        return self.take(self.label != "")

    def labels(self) -> list[str]:
        """In order of first appearance."""
        return [label for label in dict.fromkeys(self.label.tolist()) if label]

    def codes(self, labels: Sequence[str]) -> np.ndarray:
        """Each row's place in `labels`, in any spelling, or -1."""
        places = {label_key(label): place for place, label in enumerate(labels)}
        names, inverse = np.unique(self.label, return_inverse=True)
        return np.array([places.get(label_key(name), -1) for name in names], int)[inverse]

    def runs(self) -> np.ndarray:
        """Numbers each hold or clip: a stretch of rows with one label and repetition, and no gap."""
        step = np.diff(self.time)
        ends = (self.label[1:] != self.label[:-1]) | (np.diff(self.repetition) != 0) | (step < 0) | (step > 0.9 * GAP_S)
        return np.concatenate([[0], np.cumsum(ends)])[: len(self)]

    def samples(self) -> Iterator[Sample]:
        for sequence, (time, values) in enumerate(zip(self.time.tolist(), self.values, strict=True)):
            yield Sample(self.source, sequence, time, values, setup=self.setup)


def join(tracks: Sequence[Track]) -> Track:
    """One after another, with channels matched by name and one spelling for each label.

    A track whose time does not follow on from the one before is moved to start after a gap.
    """
    first = tracks[0]
    times, values, end = [], [], -np.inf
    for track in tracks:
        if sorted(track.channels) != sorted(first.channels) or track.setup != first.setup:
            odd = ", ".join(sorted(set(track.channels) ^ set(first.channels))[:5]) or "the picture's size or crop"
            raise InputError(f"The inputs differ in {odd}. Give files from one socket and one set-up.")
        reordered = track.channels != first.channels
        values.append(track.values[:, list(map(track.channels.index, first.channels))] if reordered else track.values)
        times.append(track.time if not len(track) or track.time[0] > end else track.time - track.time[0] + end + GAP_S)
        end = times[-1].max(initial=end)
    label = np.concatenate([track.label for track in tracks])
    names, first_rows, inverse = np.unique(label, return_index=True, return_inverse=True)
    spelling = {label_key(name): name for name in names[np.argsort(-first_rows)]}
    shared = [name for name in first.columns if all(name in track.columns for track in tracks)]
    return replace(
        first,
        time=np.concatenate(times),
        values=np.concatenate(values),
        label=np.array([spelling[label_key(name)] for name in names], str)[inverse],
        repetition=np.concatenate([track.repetition for track in tracks]),
        columns={name: np.concatenate([track.columns[name] for track in tracks]) for name in shared},
    )
