"""The Tests view: the profile check of a follow-up visit, the Motion Test and Target Achievement Control."""

from calibration.console.desk import Action, Desk
from calibration.outcomes.results import FIGURES, AnyRules, ProfileCheckRules, history
from calibration.outcomes.running import run_profile_check, run_test
from controld.recordings.cells import csv_text

VIEW = "tests"


def view(desk: Desk) -> dict[str, object]:
    return {"results": history(desk.store, desk.store.wearer())[::-1], "words": FIGURES}


def results_csv(desk: Desk) -> bytes:
    """A row for each figure of each test: for the whole test, with no grip, and then for each grip."""
    wearer = desk.store.wearer()
    rows: list[list[object]] = [["wearer", "number", "test", "made", "profile", "grip", "figure", "value"]]
    for entry in history(desk.store, wearer):
        if outcome := entry.outcome:
            test = [wearer, entry.number, entry.title, outcome.made, outcome.profile]
            for label, figures in [("", outcome.figures), *outcome.by_label.items()]:
                rows += [[*test, label, *figure] for figure in figures.items()]
    return csv_text(rows).encode("utf-8-sig")


class Start(Action):
    rules: AnyRules

    def run(self, desk: Desk) -> None:
        desk.work.start(VIEW, lambda: _play(desk, self.rules))


def _play(desk: Desk, rules: AnyRules) -> None:
    config, work = desk.config, desk.work
    if isinstance(rules, ProfileCheckRules):
        run_profile_check(config, rules, lambda moment: work.show_moment(moment, repetitions=rules.repetitions))
    else:
        run_test(config, rules, lambda trial: work.show(phase=trial.phase, trial=trial, rules=rules))
