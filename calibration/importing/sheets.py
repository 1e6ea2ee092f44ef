"""Opens text, XLSX and MAT files alike: as a heading, the recipe's columns in it, and blocks of cells."""

import contextlib
import math
import statistics
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from calibration.importing.columns import Columns, find_columns
from calibration.importing.recipe import Recipe
from controld.errors import InputError
from controld.recordings.cells import Block, Heading, number
from controld.recordings.delimited import BLOCK_CELLS, MAX_COLUMNS, TOP_LINES, open_delimited

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".mat")


@dataclass(frozen=True)
class Sheet:
    heading: Heading
    columns: Columns
    blocks: Iterable[Block]


@contextlib.contextmanager
def open_sheet(path: Path, recipe: Recipe) -> Iterator[Sheet | None]:
    """None stands for an empty file."""
    if path.is_file() and not path.stat().st_size:
        yield None
    elif path.suffix.lower() == ".xlsx":
        import openpyxl

        with path.open("rb") as stream, warnings.catch_warnings():
            # It warns of styles and extensions that it drops, which hold no data.
            warnings.filterwarnings("ignore", module="openpyxl")
            with _reading(path, "Save it again as XLSX without a password, or as CSV."):
                book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
            yield _workbook_sheet(path, book, recipe)
    elif path.suffix.lower() == ".mat":
        yield _matlab_sheet(path, recipe)
    else:
        with open_delimited(path, recipe.skip or 0) as file:
            rows = file.top_rows(lambda row: sum(map(_is_number, row)) + len(row) / (len(row) + 1))
            if found := _find_heading(str(path), "line", rows, recipe):
                heading, columns = found
                timed = [] if columns.time is None or recipe.time_unit == "clock" else [columns.time]
                yield Sheet(heading, columns, file.blocks(heading, {*columns.channels, *timed}, recipe.drop_incomplete))
            else:
                yield None


@contextlib.contextmanager
def _reading(path: Path, fix: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # On a damaged file, these libraries raise errors of every kind.
        raise InputError(f"Cannot read {path} ({str(error)[:120] or type(error).__name__}). {fix}") from error


def _is_number(cell: str) -> bool:
    return math.isfinite(number(cell))


def _find_heading(origin: str, unit: str, rows: list[list[str]], recipe: Recipe) -> tuple[Heading, Columns] | None:
    """The first row that has the recipe's columns, or with no header the first with a number in a channel."""
    filled = [(line, row) for line, row in enumerate(rows, 1 + (recipe.skip or 0)) if any(row)]
    if not filled or (len(filled) == 1 and not any(map(_is_number, filled[0][1]))):
        return None
    if recipe.no_header:
        # A workbook's rows end at their last filled cell, while a text file's are all as wide, but for a title.
        width = (max if unit == "row" else statistics.mode)([len(row) for _, row in reversed(filled)])
        heading = Heading(origin, [f"column{column + 1}" for column in range(width)], filled[0][0], unit)
        columns = find_columns(heading, recipe)
        data = (line for line, row in filled if any(_is_number(row[c]) for c in columns.channels if len(row) > c))
        heading.line = next(data, filled[0][0]) - 1
        return heading, columns
    errors = []
    for line, row in filled if recipe.skip is None else filled[:1]:
        heading = Heading(origin, row, line, unit)
        try:
            columns = find_columns(heading, recipe)
        except InputError as error:
            errors.append((sum(bool(cell) and not _is_number(cell) for cell in row), error))
            continue
        telling = columns.channels if columns.time is None else [columns.time]
        if recipe.skip is None and any(_is_number(row[column]) for column in telling):
            raise heading.error(f"these are numbers, not names. Add --no-header, or --skip {line - 1} if they are.")
        return heading, columns
    raise max(errors, key=lambda it: it[0])[1]


def _workbook_sheet(path: Path, book: Any, recipe: Recipe) -> Sheet | None:
    titles = ", ".join(page.title for page in book.worksheets)
    pages = [page for page in book.worksheets if recipe.sheet.casefold() in ("", page.title.casefold())]
    if not pages:
        raise InputError(f"{path} has no sheet {recipe.sheet!r}. Give --sheet one of: {titles}.")
    fitting, errors = [], []
    for page in pages:
        rows = enumerate(_workbook_rows(path, page), 1)
        top = list(islice(rows, recipe.skip or 0, (recipe.skip or 0) + TOP_LINES))
        try:
            if found := _find_heading(f"{path}, sheet {page.title!r}", "row", [row for _, row in top], recipe):
                fitting.append(Sheet(*found, _workbook_blocks(found[0], chain(top, rows))))
        except InputError as error:
            errors.append(error)
    if len(fitting) > 1:
        raise InputError(f"Several sheets of {path} have those columns. Give --sheet one of: {titles}.")
    if errors and not fitting:
        raise errors[0]
    return next(iter(fitting), None)


def _workbook_rows(path: Path, page: Any) -> Iterator[list[str]]:
    with _reading(path, "Save it again as XLSX, or as CSV."):
        # Some programs store a wrong size for the sheet, which would cut it short.
        page.reset_dimensions()
        for row in page.iter_rows(values_only=True):
            yield ["" if cell is None else str(cell).strip() for cell in row[:MAX_COLUMNS]]


def _workbook_blocks(heading: Heading, rows: Iterator[tuple[int, list[str]]]) -> Iterator[Block]:
    width = len(heading.names)
    data = ((line, (row + [""] * width)[:width]) for line, row in rows if line > heading.line and any(row))
    while batch := list(islice(data, BLOCK_CELLS // width)):
        lines, cells = zip(*batch, strict=True)
        yield Block(heading, np.array(lines), list(np.array(cells, object).T))


def _matlab_sheet(path: Path, recipe: Recipe) -> Sheet | None:
    """Variables of one length stand side by side, and a lone number or text repeats on every row."""
    from scipy.io import loadmat

    with path.open("rb") as stream, _reading(path, "In MATLAB, save plain arrays with the option -v7."):
        variables = dict(_arrays(loadmat(stream, simplify_cells=True), ""))
    errors = []
    for length in sorted({max(array.shape) for array in variables.values() if array.ndim}, reverse=True):
        columns = dict(_side_by_side(variables, length))
        heading = Heading(str(path), list(columns), 0, "row")
        try:
            found = find_columns(heading, recipe)
        except InputError as error:
            errors.append(error)
            continue
        whole = Block(heading, np.arange(length) + 1, list(columns.values()))
        step = BLOCK_CELLS // len(found.channels)
        return Sheet(heading, found, [whole.take(slice(start, start + step)) for start in range(0, length, step)])
    if errors:
        raise errors[0]
    raise InputError(f"{path} holds no array of samples. In MATLAB, turn tables and cells into plain arrays.")


def _arrays(struct: dict[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _arrays(value, f"{prefix}{name}.")
        elif not name.startswith("__") and isinstance(value, np.ndarray | np.generic | str | int | float):
            array = np.asarray(value)
            if array.size and array.ndim <= 2 and array.dtype.kind in "biuf":
                yield prefix + name, array.astype(np.uint8) if array.dtype == bool else array
            elif array.size and array.ndim <= 1 and array.dtype.kind in "UO":
                # An empty text comes back as an empty array.
                cells = [cell if np.size(cell) else "" for cell in array.flat]
                if all(np.isscalar(cell) for cell in cells):
                    texts = [str(cell).replace("\0", "") for cell in cells]
                    yield prefix + name, np.array(texts, object).reshape(array.shape)


def _side_by_side(variables: dict[str, np.ndarray], length: int) -> Iterator[tuple[str, np.ndarray]]:
    for name, array in variables.items():
        if array.shape in ((), (length,)):
            yield name, np.broadcast_to(array, length)
        elif array.ndim == 2 and length == max(array.shape) and min(array.shape) <= MAX_COLUMNS:
            columns = array.T if len(array) == length else array
            yield from ((f"{name}_{place}", column) for place, column in enumerate(columns, 1))
