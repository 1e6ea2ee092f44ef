"""Makes a profile, and scores the making of it: each repetition is replayed through a controller that never saw it."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from msgspec import structs

from calibration.fitting.options import Options
from calibration.verdict import Verdict, judge
from controld.actions import actions_for, label_key
from controld.control.senses import Team
from controld.errors import InputError
from controld.profile import AnyModel, Profile, Wearer, date_and_time
from controld.recordings.track import Track
from controld.replaying.fast import decide, merged_rows, table_controller
from controld.scoring import Score

MAX_LABELS, MAX_FOLDS = 64, 20
ALONE_ACCURACY = 0.8

Tracks = Mapping[str, Track]
Progress = Callable[[int, int], object]


@dataclass(frozen=True)
class _Job:
    tracks: Tracks
    labels: list[str]
    actions: list[str]
    options: Options

    def fit(self, held_out: np.ndarray) -> Profile:
        models: dict[str, AnyModel] = {}
        for source, track in self.tracks.items():
            training = _with_inner_folds(track.take(~np.isin(track.repetition, held_out)))
            fitter = importlib.import_module(f"calibration.fitting.{source}")
            models[source] = fitter.fit(training, self.labels, self.actions, self.options)
        return Profile(labels=self.labels, actions=self.actions, sources=models, teams=[])

    def score(self, held_out: np.ndarray) -> dict[Team, Score]:
        profile, scores = self.fit(held_out), {}
        for size in range(len(self.tracks), 0, -1):
            for team in combinations(self.tracks, size):
                unseen = {it: self.tracks[it].take(np.isin(self.tracks[it].repetition, held_out)) for it in team}
                scores[team] = score_tracks(structs.replace(profile, teams=[team]), unseen)
        return scores


def calibrate(
    tracks: Tracks,
    options: Options,
    mapping: Mapping[str, str],
    wearer: Wearer,
    progress: Progress = lambda done, total: None,
) -> tuple[Profile, Verdict]:
    labels = _labels(tracks)
    job = _Job(tracks, labels, actions_for(labels, mapping), options)
    repetitions = _repetitions(tracks)
    held_out = np.array_split(repetitions, min(len(repetitions), MAX_FOLDS))
    folds: list[dict[Team, Score]] = []
    for fold in held_out:
        progress(len(folds), len(held_out) + 1)
        folds.append(job.score(fold))
    progress(len(folds), len(held_out) + 1)

    def pooled(scores: list[Score]) -> Score:
        total = Score(labels, job.actions)
        for score in scores:
            total.absorb(score)
        return total

    def accuracies(some: list[dict[Team, Score]]) -> dict[Team, float]:
        return {team: pooled([fold[team] for fold in some]).accuracy() or 0.0 for team in folds[0]}

    # The team is a choice too, so each fold is scored with the one that the other folds would pick.
    score = pooled([fold[choose_teams(accuracies([it for it in folds if it is not fold]))[0]] for fold in folds])
    by_team = accuracies(folds)
    made = date_and_time()
    profile = structs.replace(
        job.fit(np.empty(0)), teams=choose_teams(by_team), wearer=wearer, accuracy=score.accuracy(), made=made
    )
    return profile, judge(profile, score, by_team, tracks)


def score_tracks(profile: Profile, tracks: Tracks) -> Score:
    score = Score(profile.labels, profile.actions)
    for row, decision in decide(table_controller(profile, tracks), merged_rows([it] for it in tracks.values())):
        score.add(row.label, row.repetition, decision)
    return score


def choose_teams(accuracies: dict[Team, float]) -> list[Team]:
    """Best first. Fusion must be no worse than its best member, and a stand-in must be good by itself."""
    worthy = [team for team, it in accuracies.items() if it >= max(accuracies[source,] for source in team)]
    best, *others = sorted(worthy, key=lambda team: (-accuracies[team], -len(team)))
    return [best, *(team for team in others if accuracies[team] >= ALONE_ACCURACY)]


def _labels(tracks: Tracks) -> list[str]:
    spellings: dict[str, str] = {}
    for source, track in tracks.items():
        if len(found := track.labels()) < 2:
            has = f"only the label {found[0]!r}" if found else "no labels"
            raise InputError(f"The {source} data have {has}. Calibration needs at least two; check the label column.")
        for label in found:
            spellings.setdefault(label_key(label), label)
    if len(spellings) > MAX_LABELS:
        raise InputError(f"There are {len(spellings)} labels, and {MAX_LABELS} is the most. Check the label column.")
    return list(spellings.values())


def _repetitions(tracks: Tracks) -> np.ndarray:
    found = [np.unique(track.repetition[track.label != ""]) for track in tracks.values()]
    if min(map(len, found)) < 2:
        raise InputError(
            "There is only one repetition, so none can be held out to check the result. "
            "Record at least two of each grip; five is usual."
        )
    return np.unique(np.concatenate(found))


def _with_inner_folds(track: Track) -> Track:
    """A single training repetition is split into the first and second half of each label's rows."""
    if len(np.unique(track.repetition[track.label != ""])) > 1:
        return track
    halves = (~track.first_halves() & (track.label != "")).astype(int)
    if len(np.unique(halves[track.label != ""])) < 2:
        raise InputError("There are too few labelled samples to calibrate on. Record longer holds.")
    return replace(track, repetition=halves)
