"""Adds columns to LDA one at a time, exactly and without refitting.

Taking a column regresses it out of the others. What is left of each is then independent of all that were taken,
so its part of a class's score is that of a one-column LDA.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from calibration.selection.constraints import Block, constrain
from calibration.selection.folds import Fold


@dataclass
class Ranking:
    """Columns in the order taken. The other lists have an entry for each step, which may add several columns."""

    columns: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    errors: list[int] = field(default_factory=list)
    """Counted over all held-out rows."""
    fold_accuracy: list[list[float]] = field(default_factory=list)

    @property
    def accuracy(self) -> np.ndarray:
        return np.mean(self.fold_accuracy, axis=1)

    def best(self) -> list[int]:
        """The global maximum: the shortest prefix with the highest accuracy."""
        return self.columns[: self.sizes[int(np.argmax(self.accuracy.round(12)))]]


class _Residual:
    """One fold's scores so far, and what is left of the columns not yet taken."""

    def __init__(self, fold: Fold) -> None:
        self.fold = fold
        self.means, self.covariance, self.rows = fold.means.copy(), fold.covariance.copy(), fold.rows.copy()
        # Finite, so that the difference of two scores is always a number.
        self.scores = np.repeat(np.maximum(fold.log_priors, -1e300)[:, None], fold.rows.shape[1], axis=1)

    def live(self) -> np.ndarray:
        return self.covariance.diagonal() > self.fold.floor

    def take(self, block: Block) -> None:
        for column in block:
            _sweep(self.scores, self.means, self.covariance, self.rows, column, self.fold.floor[column])

    def scores_with(self, block: Block) -> np.ndarray:
        at = list(block)
        scores, means, rows = self.scores.copy(), self.means[:, at], self.rows[at]
        covariance = self.covariance[at][:, at]
        for place, column in enumerate(block):
            _sweep(scores, means, covariance, rows, place, self.fold.floor[column])
        return scores

    def errors(self, scores: np.ndarray) -> np.ndarray:
        """In each class."""
        labels = np.repeat(np.arange(len(scores)), self.fold.counts)
        return np.bincount(labels[scores.argmax(axis=0) != labels], minlength=len(scores))

    def errors_with_each(self, columns: list[int]) -> np.ndarray:
        means, values = self.means[:, columns], self.rows[columns]
        slopes = means / np.where(self.live(), self.covariance.diagonal(), np.inf)[columns]
        offsets = -0.5 * slopes * means
        errors = np.zeros(len(columns), int)
        for label, rows in self.fold.classes():
            rivals = np.arange(len(means)) != label
            lead = self.scores[label, rows] - self.scores[rivals, rows]
            # A tie goes to the first class.
            lead[:label] = np.nextafter(lead[:label], -np.inf)
            gain = (slopes[rivals] - slopes[label])[:, :, None] * values[:, rows]
            gain += (offsets[rivals] - offsets[label])[:, :, None]
            errors += (gain > lead[:, None, :]).any(axis=0).sum(axis=1)
        return errors


def _sweep(
    scores: np.ndarray, means: np.ndarray, covariance: np.ndarray, rows: np.ndarray, column: int, floor: float
) -> None:
    variance = covariance[column, column]
    if variance > floor:
        mean = means[:, column, None]
        scores += mean / variance * (rows[column] - mean / 2)
        slopes = covariance[:, column, None] / variance
        rows -= slopes * rows[column]
        means -= mean * slopes.T
        covariance -= slopes * covariance[column]


def _advance(ranking: Ranking, residuals: Sequence[_Residual], block: Block) -> None:
    for residual in residuals:
        residual.take(block)
    errors = [residual.errors(residual.scores) for residual in residuals]
    ranking.columns += block
    ranking.sizes.append(len(ranking.columns))
    ranking.errors.append(int(np.sum(errors)))
    ranking.fold_accuracy.append([float(it.fold.accuracy(wrong)) for it, wrong in zip(residuals, errors, strict=True)])


def score_steps(folds: Sequence[Fold], steps: Iterable[Block]) -> Ranking:
    """Score every prefix of an order that was found some other way."""
    ranking, residuals = Ranking(), [_Residual(fold) for fold in folds]
    for block in steps:
        _advance(ranking, residuals, block)
    return ranking


def rank_forward(
    folds: Sequence[Fold],
    *,
    max_channels: int | None = None,
    keep: Sequence[int] = (),
    exclude: Sequence[int] = (),
    blocks: Sequence[Sequence[int]] | None = None,
    stop_early: bool = False,
) -> Ranking:
    """Again and again, add what leaves the fewest held-out errors. Ties go to the lowest column.

    Constant and collinear columns come last. With `stop_early`, the ranking ends when the errors no longer fall.
    """
    constraints = constrain(len(folds[0].rows), max_channels, keep, exclude, blocks)
    ranking, residuals = Ranking(), [_Residual(fold) for fold in folds]
    if constraints.keep:
        _advance(ranking, residuals, constraints.keep)
    while candidates := constraints.candidates(ranking.columns):
        live = np.any([residual.live() for residual in residuals], axis=0).tolist()
        candidates = [block for block in candidates if any(live[column] for column in block)] or candidates[:1]
        errors = _errors_with(residuals, candidates)
        # MATLAB's rule asks for a relative fall of 1e-6. Under a million errors, that is any fall in the count.
        if stop_early and ranking.errors and errors.min() >= ranking.errors[-1]:
            break
        _advance(ranking, residuals, candidates[errors.argmin()])
    return ranking


def _errors_with(residuals: Sequence[_Residual], candidates: list[Block]) -> np.ndarray:
    errors = np.zeros(len(candidates), int)
    alone = np.array([len(block) == 1 for block in candidates])
    columns = [block[0] for block in candidates if len(block) == 1]
    for residual in residuals:
        errors[alone] += residual.errors_with_each(columns)
        for place in np.flatnonzero(~alone):
            errors[place] += residual.errors(residual.scores_with(candidates[place])).sum()
    return errors
