"""A table's cells, lined up for the terminal."""

from collections.abc import Callable, Sequence


def printable(text: str) -> str:
    """Spells out line breaks, terminal escapes and the undecodable bytes of a folder's name."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def listing(heading: Sequence[str], rows: Sequence[Sequence[str]], remarks: Sequence[str | None]) -> str:
    """A row's remark goes on a line of its own, below it."""
    first, *lines = aligned([list(map(printable, row)) for row in (heading, *rows)])
    below = (f"\n  {printable(remark)}" if remark else "" for remark in remarks)
    return "\n".join([first, *(line + remark for line, remark in zip(lines, below, strict=True))])


def aligned(rows: Sequence[Sequence[str]], justify: Callable[[str, int], str] = str.ljust) -> list[str]:
    """A line for each row. The first column holds names, so it always keeps to the left."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([name.ljust(widths[0]), *map(justify, cells, widths[1:])]).rstrip() for name, *cells in rows
    ]
