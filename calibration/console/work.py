"""The one long job that the console may have under way, such as a calibration."""

import threading
import time
import traceback
from collections.abc import Callable

from calibration.capture import Moment
from controld.errors import Failure, InputError

UNWATCHED_S = 5.0


class BrokenOff(Exception):
    pass


class Work:
    def __init__(self) -> None:
        self.view = ""
        """The view whose job is running, or nothing."""
        self.progress: dict[str, object] = {}
        self.trouble: tuple[str, str] | None = None
        """The view whose job last ended badly, and why."""
        self.revision = 0
        """Goes up when a page should fetch its view again."""
        self.pages, self.seen_at = 0, 0.0
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None

    def require_idle(self) -> None:
        if self.view:
            raise InputError("Something else is under way. Finish or stop that first.")
        self.trouble = None

    def start(self, view: str, job: Callable[[], object]) -> None:
        self.require_idle()
        self._stopping.clear()
        self.view, self.progress, self.seen_at = view, {"phase": "starting"}, time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(view, job), daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()

    def close(self) -> None:
        self.stop()
        if self._thread:
            self._thread.join(UNWATCHED_S)

    def report(self, **progress: object) -> None:
        """For the job. Raises BrokenOff once it has been stopped."""
        if self._stopping.is_set():
            raise BrokenOff
        self.progress = progress

    def show(self, **progress: object) -> None:
        """The same, for what somebody must see."""
        self.report(**progress)
        if not self.pages or time.monotonic() - self.seen_at > UNWATCHED_S:
            raise Failure("This stopped because the page was closed or out of sight. The profile is unchanged.")

    def show_moment(self, moment: Moment, **more: object) -> None:
        prompt = moment.prompt
        self.show(phase=prompt.phase, prompt=prompt, left_s=moment.left_s, done=moment.done, **more)

    def _run(self, view: str, job: Callable[[], object]) -> None:
        try:
            job()
        except BrokenOff:
            pass
        except (InputError, Failure, OSError) as error:
            self.trouble = view, explain(error)
        except Exception:
            traceback.print_exc()
            self.trouble = view, "The console met an error of its own. The details are in the terminal that started it."
        finally:
            self.view, self.progress = "", {}
            self.revision += 1


def explain(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"The socket's computer cannot read or write its files: {error.strerror or error}. Check its disk."
    return str(error)
