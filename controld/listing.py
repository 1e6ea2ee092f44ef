"""Plain columns for the terminal."""

from collections.abc import Sequence


def columns(rows: Sequence[Sequence[object]]) -> str:
    """Text from a file or a device cannot bring escape codes along."""
    cells = [["".join(it if it.isprintable() else " " for it in str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
