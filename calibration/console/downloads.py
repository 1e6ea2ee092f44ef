"""The Files view: the present wearer's reports, recordings and profiles."""

import contextlib
import io
import tempfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from starlette.responses import Response, StreamingResponse

from calibration.console.calibrating import numbered_calibration, summary
from calibration.console.desk import Desk
from calibration.console.outcomes import results_csv
from calibration.fit_check import checked_layout, layout_path
from calibration.flow import Calibration
from controld.errors import InputError
from controld.history import stored_profile
from controld.recordings.inputs import load
from controld.recordings.tables import write_table
from controld.usage import read_usage, usage_csv

BLOCK_BYTES = 1 << 20


def view(desk: Desk) -> dict[str, object]:
    wearer = desk.store.wearer()
    folder = desk.store.folder(wearer)
    incidents = [
        {"number": int(note.parent.name), "note": note.read_text(errors="replace")}
        for incident in reversed(desk.store.incidents(wearer))
        if (note := incident / "note.txt").exists()
    ]
    return {
        "calibrations": [summary(it) for it in reversed(Calibration.all(desk.config, wearer))],
        "incidents": incidents,
        "everyday_mb": sum(path.stat().st_size for path in folder.glob("recordings/*.mcap")) / 1e6,
    }


def download(desk: Desk, kind: str, number: int) -> Response:
    """Files are named by kind and number, so that no user's text gets into a header."""
    wearer = desk.store.wearer()
    folder, name = desk.store.folder(wearer), f"{kind}-{number}"
    if kind == "profile":
        return _file(f"{name}.profile", stored_profile(desk.store, wearer, number).path.read_bytes())
    if kind == "layout" and checked_layout(desk.config, wearer):
        return _file("layout.toml", layout_path(desk.config, wearer).read_bytes())
    if kind == "usage":
        return _file("usage.csv", usage_csv([read_usage(desk.config, wearer)]))
    if kind == "results":
        return _file("test-results.csv", results_csv(desk))
    if kind == "report":
        return _written(f"{name}.html", lambda path: _report(numbered_calibration(desk, number), path))
    if kind == "table":
        return _written(f"{name}.csv", lambda path: _table(numbered_calibration(desk, number), path))
    folders = {
        "calibration": f"calibrations/{number:06}",
        "incident": f"incidents/{number:06}",
        "everyday": "recordings",
    }
    if kind in folders and (files := sorted((folder / folders[kind]).glob("[!.]*"))):
        return StreamingResponse(_zipped(name, files), headers=_attachment(f"{name}.zip"))
    raise InputError("There is no such file. Choose one from the page.")


def _report(calibration: Calibration, path: Path) -> None:
    # matplotlib takes seconds to load on a small computer.
    from calibration.report.calibration import write_calibration_report

    if not (verdict := calibration.verdict()):
        raise InputError("This calibration was not finished, so it has no report. Carry on with it first.")
    write_calibration_report(path, calibration.profile(), verdict, calibration.layout())


def _table(calibration: Calibration, path: Path) -> None:
    tracks = load([calibration.folder])
    write_table(path, [tracks.get("fsr") or tracks.get("leap") or tracks["ultrasound"]])


def _written(name: str, write: Callable[[Path], None]) -> Response:
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, name))
        return _file(name, path.read_bytes())


def _file(name: str, data: bytes) -> Response:
    return Response(data, headers=_attachment(name))


def _attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"', "Content-Type": "application/octet-stream"}


class _Pipe(io.RawIOBase):
    def __init__(self) -> None:
        self.blocks: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.blocks.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        blocks, self.blocks = self.blocks, []
        return b"".join(blocks)


def _zipped(name: str, files: list[Path]) -> Iterator[bytes]:
    """Block by block, since recordings may be larger than the computer's memory."""
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path in files:
            # The cap may remove an old segment meanwhile.
            with contextlib.suppress(FileNotFoundError), path.open("rb") as source:
                entry = zipfile.ZipInfo.from_file(path, f"{name}/{path.name}", strict_timestamps=False)
                with archive.open(entry, "w") as copy:
                    while block := source.read(BLOCK_BYTES):
                        copy.write(block)
                        yield pipe.drain()
    yield pipe.drain()
