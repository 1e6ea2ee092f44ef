"""What a replay came to, and its table of decisions."""

import contextlib
import csv
import io
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from msgspec import Struct

from controld.recordings.cells import spreadsheet_text
from controld.recordings.inputs import no_samples
from controld.replaying.fast import Replayed
from controld.scoring import Score
from controld.storage import atomic_file


class Summary(Struct):
    result: str
    """Either "ok" or "recalibrate"."""
    samples: int
    accuracy: float | None
    wrong_movement: float | None
    response: float | None
    commands: dict[str, int]
    faults: dict[str, int]
    """The number of samples that each stopped."""
    failed_channels: list[str]
    wearable: bool


def summarise(results: Iterable[Replayed], decisions: Path | None, paths: Sequence[Path]) -> Summary:
    score, profile, text, failed = Score([], []), None, cache(spreadsheet_text), set[str]()
    with contextlib.ExitStack() as stack:
        table = None
        if decisions:
            file = io.TextIOWrapper(stack.enter_context(atomic_file(decisions)), "utf-8", newline="")
            stack.callback(file.detach)
            table = csv.writer(file, lineterminator="\n")
            table.writerow(("time", "label", "predicted", "accepted", "command", "speed"))
        for worn, row, decision in results:
            if worn and not profile:
                score, before = Score(worn.labels, worn.actions), score
                score.absorb(before)
            profile = worn or profile
            score.add(row.label if worn else "", row.repetition, decision)
            failed.update(decision.failed)
            if table:
                names = text(row.label), text(decision.predicted), text(decision.accepted)
                table.writerow((row.time, *names, decision.command.action, decision.command.speed))
        if not profile:
            raise no_samples(paths)
    return Summary(
        "recalibrate" if score.needs_recalibrating() else "ok",
        score.states.total(),
        score.accuracy(),
        score.wrong_movement(),
        score.response(),
        dict(score.commands.most_common()),
        dict(score.faults.most_common()),
        sorted(failed),
        not profile.missing_for_wear(),
    )


def describe(summary: Summary) -> str:
    figures = {"Accuracy": summary.accuracy, "Response": summary.response, "Wrong movement": summary.wrong_movement}
    counts = {"Commands": summary.commands, "Stopped by": summary.faults}
    lines = [f"{'Samples':<16}{summary.samples}"]
    lines += [f"{name:<16}{share:.1%}" for name, share in figures.items() if share is not None]
    lines += [
        f"{name:<16}{', '.join(f'{it} {n}' for it, n in found.items())}" for name, found in counts.items() if found
    ]
    if summary.failed_channels:
        lines.append(f"{'Left out':<16}{' '.join(summary.failed_channels)}")
    if summary.result == "recalibrate":
        lines.append("Recalibrate: this profile does not fit these signals well enough.")
    if not summary.wearable:
        lines.append("The profile lacks rest or open, so it is for analysis only.")
    return "\n".join(lines)
