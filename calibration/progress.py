"""Shows on standard error how far long work has got, and runs a study's jobs side by side."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

Result = TypeVar("Result")
LINE_EVERY_S = 5.0


class Show(Protocol):
    def __call__(self, done: int, total: int | None = None, /) -> None: ...


@contextlib.contextmanager
def showing(title: str) -> Iterator[Show]:
    """A bar in a terminal. Elsewhere, a line now and then and one at the end."""
    console, said_at = Console(stderr=True), time.monotonic()
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(title, total=None)

    def show(done: int, total: int | None = None) -> None:
        nonlocal said_at
        words = f"{title}: {done:,}" + (f" of {total:,}" if total else "")
        bar.update(task, description=words, completed=done, total=total)
        if not console.is_terminal and (done == total or time.monotonic() - said_at > LINE_EVERY_S):
            console.out(words, highlight=False)
            said_at = time.monotonic()

    with bar if console.is_terminal else contextlib.nullcontext():
        yield show


def run_jobs(title: str, jobs: Sequence[Callable[[], Result]], workers: int | None = None) -> list[Result]:
    """The results, in the order of `jobs`. They run in a process for each core unless `workers` says otherwise."""
    import joblib

    count = max(1, min(workers or joblib.cpu_count(), len(jobs)))
    parallel = joblib.Parallel(count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    results: dict[int, Result] = {}
    with showing(title) as show:
        show(0, len(jobs))
        for place, result in parallel(joblib.delayed(_numbered)(*job) for job in enumerate(jobs)):
            results[place] = result
            show(len(results), len(jobs))
    return [results[place] for place in range(len(jobs))]


def _numbered(place: int, job: Callable[[], Any]) -> tuple[int, Any]:
    return place, job()
