"""A table as terminal text, Markdown, LaTeX and CSV. In each, users' text stays text."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from o2o.common.columns import aligned, printable
from o2o.report.cells import Best
from o2o.report.rows import MEASURES, Row
from o2o.report.tables import Table

TERMINAL_WIDTH = 100
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\, they would be its arguments
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"},
    **{"±": r"$\pm$", "→": r"$\to$", "Δ": r"$\Delta$", "†": r"$^\dagger$", "‡": r"$^\ddagger$", "–": "--"},
    **{"×": r"$\times$", "§": r"$^\S$"},
}


def as_terminal(table: Table, notes: Sequence[str]) -> str:
    def wrapped(text: str) -> str:
        return textwrap.fill(printable(text), TERMINAL_WIDTH, break_long_words=False, break_on_hyphens=False)

    rows = [table.columns, *(line for section in table.sections for line in section.lines)]
    lines = iter(aligned([list(map(printable, row)) for row in rows], str.rjust))  # alike in all sections
    columns, blocks = next(lines), []
    for section in table.sections:
        heading = wrapped(f"{section.heading} ({section.detail})")
        blocks.append("\n  ".join([heading, columns, *(next(lines) for _ in section.lines)]))
    return "\n\n".join(blocks) + "".join(f"\n{wrapped(note)}" for note in notes)


def _markdown(text: str) -> str:
    # An underscore inside a word never starts emphasis, so names such as disc_golf stay readable.
    return re.sub(r"[\\`*\[\]<>|&$~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def as_markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        texts = (f"**{_markdown(cell)}**" if isinstance(cell, Best) else _markdown(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    blocks = []
    for section in table.sections:
        if section.heading:
            blocks.append(f"**{_markdown(section.heading)}** ({_markdown(section.detail)})")
        rule = "|---|" + "---:|" * (len(table.columns) - 1)
        blocks.append("\n".join([line(table.columns), rule, *map(line, section.lines)]))
    return "\n\n".join([*blocks, *map(_markdown, table.notes)]) + "\n"


def _latex(text: str) -> str:
    escaped = "".join(LATEX.get(character, character) for character in printable(text))
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", escaped)


def as_latex(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        texts = (rf"\textbf{{{_latex(cell)}}}" if isinstance(cell, Best) else _latex(cell) for cell in cells)
        return f"    {' & '.join(texts)} \\\\"

    details = [f"{section.heading}: {section.detail}." for section in table.sections if section.heading]
    lines = [
        r"% Needs \usepackage{booktabs,adjustbox}.",
        r"\begin{table}",
        r"  \centering",
        rf"  \caption{{{_latex(' '.join([f'{table.title}.', *table.notes[:1]]))}}}",
        rf"  \label{{tab:{table.name}}}",
        r"  \begin{adjustbox}{max width=\linewidth}",
        rf"  \begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
        r"    \toprule",
        line(table.columns),
    ]
    for section in table.sections:
        lines.append(r"    \midrule")
        if section.heading:
            heading = rf"\textbf{{{_latex(section.heading)}}}"
            lines.append(rf"    \multicolumn{{{len(table.columns)}}}{{l}}{{{heading}}} \\")
        lines += map(line, section.lines)
    lines += [r"    \bottomrule", r"  \end{tabular}", r"  \end{adjustbox}"]
    if small_print := " ".join([*table.notes[1:], *details]):
        lines.append(rf"  \par\smallskip{{\footnotesize\raggedright {_latex(small_print)}\par}}")
    return "\n".join([*lines, r"\end{table}"]) + "\n"


def as_record(row: Row) -> dict[str, Any]:
    record: dict[str, Any] = {}
    for name, value in vars(row).items():
        if name in MEASURES:
            low, high = (value.low, value.high) if value and value.half_width else (None, None)
            record |= {name: value and value.value, f"{name}_low": low, f"{name}_high": high}
        elif value is not None:
            record[name] = value
    return record


def _csv_cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:z.10g}"
    if not isinstance(value, str) or re.fullmatch(r"-[\d.]+(e[-+]?\d+)?", value):
        return value
    # A spreadsheet would run it as a formula.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)


def as_csv(records: Sequence[Mapping[str, Any]]) -> str:
    columns = list(dict.fromkeys(key for record in records for key in record))
    text = io.StringIO()
    lines: list[list[Any]] = [columns, *([record.get(key) for key in columns] for record in records)]
    csv.writer(text, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    return text.getvalue()
