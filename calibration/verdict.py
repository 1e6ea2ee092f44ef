"""What a calibration came to, in figures and in a clinician's words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from controld.faults import SENSOR_NAMES
from controld.profile import Profile
from controld.recordings.track import Track
from controld.scoring import Score
from drivers.hands.hand import GRIPS, TURNS

GOOD_ACCURACY, GOOD_RESPONSE, GOOD_WRONG_MOVEMENT = 0.9, 0.8, 0.02
LOWEST_VITAL_RESPONSE = 0.2
CONFUSED_ABOVE = 0.05

_HEADLINES = {
    "good": "Good: the grips are told apart reliably.",
    "fair": "Fair: it works, but expect some missed or wrong grips.",
    "failed": "Failed: the hand would not obey well enough with this calibration.",
}


@dataclass
class Verdict:
    """Every figure is from held-out repetitions."""

    result: str
    """One of "good", "fair" and "failed"."""
    headline: str
    accuracy: float
    wrong_movement: float
    response: float
    labels: list[str]
    label_accuracy: dict[str, float]
    label_response: dict[str, float]
    confusion: np.ndarray
    """Counts, by label and then by predicted label."""
    confused: list[tuple[str, str, float]]
    """Pairs of labels, with the larger share of one that was taken for the other."""
    channels: list[str]
    sensors: dict[str, float]
    """The accuracy of each sensor alone and of each set together."""
    driving: list[str]
    repetitions: int
    wearable: bool
    advice: list[str] = field(default_factory=list)


def judge(
    profile: Profile, score: Score, teams: Mapping[tuple[str, ...], float], tracks: Mapping[str, Track]
) -> Verdict:
    labels, confusion = profile.labels, score.confusion()
    accuracy, wrong, response = score.accuracy() or 0.0, score.wrong_movement() or 0.0, score.response() or 0.0
    responses = {label: score.response(label) or 0.0 for label in labels}
    # A wearer who cannot open, or cannot get past the rest latch, cannot use the hand at all.
    deaf_to = [
        vital
        for vital in ("rest", "open")
        if (heard := [responses[it] for it, action in zip(labels, profile.actions, strict=True) if action == vital])
        and max(heard) < LOWEST_VITAL_RESPONSE
    ]
    good = accuracy >= GOOD_ACCURACY and response >= GOOD_RESPONSE and wrong <= GOOD_WRONG_MOVEMENT
    result = "failed" if score.needs_recalibrating() or deaf_to else "good" if good else "fair"

    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    pairs = [
        (labels[a], labels[b], float(max(shares[a, b], shares[b, a]))) for a, b in combinations(range(len(labels)), 2)
    ]
    track = tracks[profile.teams[0][0]].labelled()
    verdict = Verdict(
        result=result,
        headline=_HEADLINES[result],
        accuracy=accuracy,
        wrong_movement=wrong,
        response=response,
        labels=labels,
        label_accuracy={label: score.accuracy(label) or 0.0 for label in labels},
        label_response=responses,
        confusion=confusion,
        confused=sorted((pair for pair in pairs if pair[2] >= CONFUSED_ABOVE), key=lambda pair: -pair[2]),
        channels=profile.sources["fsr"].used_channels() if "fsr" in profile.sources else [],
        sensors={" + ".join(team): it for team, it in teams.items()},
        driving=list(profile.teams[0]),
        repetitions=len(np.unique(track.repetition)),
        wearable=not profile.missing_for_wear(),
    )
    verdict.advice += [f"{vital.capitalize()} is hardly ever recognised. Record it again." for vital in deaf_to]
    verdict.advice += _advice(verdict, profile, track)
    return verdict


def note_hand(verdict: Verdict, profile: Profile, able: frozenset[str]) -> None:
    """Says which of the calibrated movements the fitted hand cannot make."""
    if unable := [action for action in (*GRIPS, *TURNS) if action in profile.actions and action not in able]:
        verdict.advice.append(f"The fitted hand cannot make {', '.join(unable)}; it will stop instead.")


def _advice(verdict: Verdict, profile: Profile, track: Track) -> Iterator[str]:
    for first, second, share in verdict.confused[:3]:
        optional = [it for it in (first, second) if profile.actions[profile.labels.index(it)] not in ("rest", "open")]
        yield (
            f"{first} and {second} get confused ({share:.0%} of the time). Practise making them differently and "
            f"record them again{', or leave out ' * bool(optional)}{' or '.join(optional)}."
        )
    if verdict.response < 0.5 * verdict.accuracy:
        yield (
            "Most grips were too uncertain to act on, because they differ from one repetition to the next. "
            "Check that the socket or probe does not slip, and record more repetitions."
        )
    codes = track.codes(profile.labels)
    for code, label in enumerate(profile.labels):
        if len(np.unique(track.repetition[codes == code])) < 2:
            yield f"{label} is in only one repetition, so it could not be checked. Record it again."
    if abs((mean := np.mean(list(verdict.label_accuracy.values()))) - verdict.accuracy) > 0.03:
        yield f"The repetitions hold different labels. Averaged by label instead, the accuracy is {mean:.1%}."
    if not verdict.wearable:
        yield (
            f"There is no {' and no '.join(profile.missing_for_wear())}, so this profile is for analysis only. "
            "To wear it, record both, or name them with --map LABEL=ACTION."
        )
    elif idle := [it for it, action in zip(profile.labels, profile.actions, strict=True) if action == "stop"]:
        yield f"{', '.join(idle)} will only stop the hand, unless mapped to a movement."
    if len(profile.sources) > 1:
        alone = [SENSOR_NAMES[team[0]] for team in profile.teams if len(team) == 1]
        yield f"Able to drive the hand alone: {', '.join(alone) or 'no sensor'}."
    if "ultrasound" in profile.sources:
        accuracy = verdict.sensors["ultrasound"]
        # The result speaks for the probe only where the probe helps to drive.
        result = verdict.result if "ultrasound" in verdict.driving else "good"
        suits = "may, with practice, suit" if accuracy >= 0.75 and result != "failed" else "does not yet suit"
        suits = "suits" if accuracy >= GOOD_ACCURACY and result == "good" else suits
        yield f"Ultrasound control {suits} this person, with these motions and this probe position."
