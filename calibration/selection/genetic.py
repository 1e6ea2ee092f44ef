"""A genetic algorithm over channel masks, which minimises the inner error."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.selection.base import Selector
from calibration.selection.constraints import Constraints
from calibration.selection.folds import Fold, count_errors, make_folds
from calibration.selection.forward import Ranking, rank_forward

ELITES = 2
TOLERANCE = 1e-6


@dataclass(kw_only=True, eq=False, repr=False)
class Genetic(Selector):
    """There is a gene for each block of columns. `ranking_` holds only the subset, in forward order."""

    crossover: Literal["and", "uniform"] = "and"
    """Arithmetic crossover gives fractions where the parents differ. Counted as off, they make it an AND."""
    population: int = 50
    max_generations: int = 100
    stall_generations: int = 50
    tournament: int = 2
    crossover_fraction: float = 0.8
    mutation_rate: float = 0.1

    def _search(
        self, values: np.ndarray, labels: np.ndarray, groups: np.ndarray, constraints: Constraints
    ) -> tuple[Ranking, list[int]]:
        if self.crossover not in ("and", "uniform"):
            raise ValueError("crossover must be 'and' or 'uniform'")
        folds = make_folds(values, labels, groups)
        random = np.random.default_rng(self.seed)
        genome = _Genome(constraints, varies=np.ptp(values, axis=0) > 0)
        fitness = _cached_error(folds)
        genes = random.random((self.population, len(genome.blocks))) < 0.5
        genes[~genes.any(axis=1), random.integers(len(genome.blocks))] = True
        self.best_errors_: list[float] = []
        while True:
            genome.trim(genes, random)
            errors = fitness(genome.masks(genes))
            self.best_errors_.append(float(errors.min()))
            if self._is_done():
                break
            genes = self._breed(genes, errors, random)
        self.iterations_ = len(self.best_errors_) - 1
        chosen = genome.masks(genes)[errors.argmin()]
        blocks = [block for block in constraints.blocks if chosen[list(block)].all()]
        exclude = np.flatnonzero(~chosen).tolist()
        ranking = rank_forward(folds, keep=constraints.keep, exclude=exclude, blocks=blocks)
        return ranking, ranking.columns

    def _is_done(self) -> bool:
        best, stall = self.best_errors_, self.stall_generations
        return len(best) > self.max_generations or (
            len(best) > stall and best[-1 - stall] - best[-1] <= TOLERANCE * stall
        )

    def _breed(self, genes: np.ndarray, errors: np.ndarray, random: np.random.Generator) -> np.ndarray:
        def winners(count: int) -> np.ndarray:
            entrants = random.integers(len(genes), size=(count, self.tournament))
            return genes[entrants[np.arange(count), errors[entrants].argmin(axis=1)]]

        crossed = round(self.crossover_fraction * (len(genes) - ELITES))
        first, second, mutants = winners(crossed), winners(crossed), winners(len(genes) - ELITES - crossed)
        if self.crossover == "and":
            children = first & second
        else:
            children = np.where(random.random(first.shape) < 0.5, first, second)
        mutants ^= random.random(mutants.shape) < self.mutation_rate
        return np.vstack([genes[np.argsort(errors, kind="stable")[:ELITES]], children, mutants])


class _Genome:
    def __init__(self, constraints: Constraints, varies: np.ndarray) -> None:
        self.limit = constraints.limit
        self.kept = np.isin(np.arange(len(varies)), constraints.keep)
        # With no penalty on size, nothing else would keep a dead sensor out of the subset.
        fitting = [block for block in constraints.blocks if len(block) <= self.limit]
        self.blocks = [block for block in fitting if varies[list(block)].any()] or fitting
        self.columns = np.zeros((len(self.blocks), len(varies)), bool)
        for gene, block in enumerate(self.blocks):
            self.columns[gene, block] = True

    def masks(self, genes: np.ndarray) -> np.ndarray:
        return (genes @ self.columns) | self.kept

    def trim(self, genes: np.ndarray, random: np.random.Generator) -> None:
        """Turn off random genes of those that have too many columns."""
        while len(over := np.flatnonzero(self.masks(genes).sum(axis=1) > self.limit)):
            genes[over, np.where(genes[over], random.random(genes[over].shape), -1).argmax(axis=1)] = False


def _cached_error(folds: list[Fold]) -> Callable[[np.ndarray], np.ndarray]:
    rows = sum(fold.counts.sum() for fold in folds)
    # An empty mask is worse than any other, even one that gets every row wrong.
    known = {bytes(len(folds[0].rows)): np.nextafter(1.0, 2.0)}

    def error(masks: np.ndarray) -> np.ndarray:
        if new := {mask.tobytes(): mask for mask in masks if mask.tobytes() not in known}:
            known.update(zip(new, count_errors(folds, np.array(list(new.values()))) / rows, strict=True))
        return np.array([known[mask.tobytes()] for mask in masks])

    return error
