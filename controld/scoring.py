"""The figures that judge control."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from controld.actions import label_key
from controld.messages import Decision

RECALIBRATE_SHARE = 0.1
LOWEST_RESPONSE = 0.3
MOST_WRONG_MOVEMENT = 0.1

Figures = dict[str, float | None]

_key = cache(label_key)


class Score:
    """Counts decisions as they come, in constant memory."""

    def __init__(self, labels: Sequence[str], actions: Sequence[str]) -> None:
        self.labels = list(labels)
        self._rests = {"rest"} | {_key(it) for it, action in zip(labels, actions, strict=True) if action == "rest"}
        self._counts: Counter[tuple[int, str, str, str]] = Counter()
        self.states: Counter[str] = Counter()
        self.faults: Counter[str] = Counter()
        self.commands: Counter[str] = Counter()

    def add(self, label: str, repetition: int, decision: Decision) -> None:
        self.states[decision.state] += 1
        self.commands[decision.command.action] += 1
        if decision.fault:
            self.faults[decision.fault] += 1
        if label:
            self._counts[repetition, _key(label), _key(decision.predicted), _key(decision.accepted)] += 1

    def absorb(self, other: "Score") -> None:
        for name in ("_counts", "states", "faults", "commands"):
            getattr(self, name).update(getattr(other, name))

    def accuracy(self, only: str | None = None) -> float | None:
        """Of `predicted`: the mean over each repetition's classes, then over the repetitions."""
        rows: dict[int, Counter[str]] = {}
        right: Counter[tuple[int, str]] = Counter()
        for (repetition, label, predicted, _), count in self._counts.items():
            if only is None or label == _key(only):
                rows.setdefault(repetition, Counter())[label] += count
                right[repetition, label] += count * (predicted == label)
        means = [np.mean([right[it, label] / count for label, count in rows[it].items()]) for it in rows]
        return float(np.mean(means)) if means else None

    def wrong_movement(self) -> float | None:
        """The share of labelled rows whose accepted label is neither empty, rest nor the right one."""
        harmless = {"", *self._rests}
        wrong = sum(n for (_, label, _, accepted), n in self._counts.items() if accepted not in {label, *harmless})
        return wrong / self._counts.total() if self._counts else None

    def response(self, only: str | None = None) -> float | None:
        """The share of non-rest rows, or of one label's, whose accepted label is the right one."""
        counts = [
            (count, accepted == label)
            for (_, label, _, accepted), count in self._counts.items()
            if (label not in self._rests if only is None else label == _key(only))
        ]
        return sum(count for count, right in counts if right) / sum(count for count, _ in counts) if counts else None

    def figures(self) -> Figures:
        return {"accuracy": self.accuracy(), "wrong_movement": self.wrong_movement(), "response": self.response()}

    def confusion(self) -> np.ndarray:
        """Counts, by label and then by predicted label."""
        places = {_key(label): place for place, label in enumerate(self.labels)}
        matrix = np.zeros((len(places), len(places)), int)
        for (_, label, predicted, _), count in self._counts.items():
            if label in places and predicted in places:
                matrix[places[label], places[predicted]] += count
        return matrix

    def needs_recalibrating(self) -> bool:
        response, wrong = self.response(), self.wrong_movement() or 0.0
        unheard = response is not None and response < LOWEST_RESPONSE
        signalled = self.states["recalibrate"] > RECALIBRATE_SHARE * self.states.total()
        return unheard or signalled or wrong > MOST_WRONG_MOVEMENT
