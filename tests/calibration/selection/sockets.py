"""Synthetic tables whose right answer is known."""

import numpy as np


def _design(rows_per_hold, classes, repetitions):
    holds = np.repeat(np.arange(classes * repetitions), rows_per_hold)
    return holds, holds % classes, holds // classes


def planted(width=12, columns=(2, 5, 9), rows_per_hold=20, repetitions=4, seed=0):
    """Each planted column alone tells one class from rest, so all are needed. The others are noise."""
    _, labels, groups = _design(rows_per_hold, len(columns) + 1, repetitions)
    values = np.random.default_rng(seed).normal(size=(len(labels), width))
    for label, column in enumerate(columns, 1):
        values[labels == label, column] += 10
    return values, labels, groups


def dense(width=63, rows_per_hold=200, classes=6, repetitions=5, seed=0):
    """Like a test socket: a few muscles under many correlated sensors, and each hold a little different."""
    random = np.random.default_rng(seed)
    holds, labels, groups = _design(rows_per_hold, classes, repetitions)
    muscles = 10
    effort = random.normal(size=(classes, muscles))[labels] + 0.45 * random.normal(size=(holds[-1] + 1, muscles))[holds]
    effort += 0.5 * random.normal(size=effort.shape)
    reach = np.exp(-(((np.arange(width) - random.uniform(0, width, (muscles, 1))) / (width / 30)) ** 2))
    noise = 0.2 * random.normal(size=(holds[-1] + 1, width))[holds] + 0.4 * random.normal(size=(len(labels), width))
    return np.round(400 + 60 * (effort @ reach + noise)), labels, groups


def write_table(path, values, labels, groups, names=None, rate_hz=10):
    names = names or [f"s{column}" for column in range(values.shape[1])]
    lines = [",".join(["time", "label", "repetition", *names])]
    for row, (label, group, sample) in enumerate(zip(labels, groups, values.tolist(), strict=True)):
        lines.append(",".join([str(row / rate_hz), f"grip{label}", str(group + 1), *map(str, sample)]))
    path.write_text("\n".join(lines) + "\n")
    return path
