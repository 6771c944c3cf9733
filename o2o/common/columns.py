"""A table's cells, lined up for the terminal."""

from collections.abc import Callable, Sequence


def aligned(rows: Sequence[Sequence[str]], justify: Callable[[str, int], str] = str.ljust) -> list[str]:
    """A line for each row. The first column holds names, so it always keeps to the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(justify, cells, widths[1:])]).rstrip() for name, *cells in rows
    ]
