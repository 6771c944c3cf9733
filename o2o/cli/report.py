"""`o2o report`."""

import argparse
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from o2o.report.report import Folders, Report


def read_report(dirs: "Folders") -> "Report":
    """Reads the runs under `dirs`, and writes nothing."""
    from o2o.report.report import make_report  # late, so that help doesn't wait

    return make_report(dirs)


def write_report(dirs: "Folders", out: str | Path) -> "Report":
    """`o2o report` from Python."""
    report = read_report(dirs)
    report.write(out)
    return report


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o report",
        description="Print the table of the runs under each DIR, and write tables, figures and a web page.",
    )
    parser.add_argument(
        "dirs",
        metavar="DIR",
        nargs="+",
        type=Path,
        help="a run, a folder with runs in it, a zip, or a path in a zip",
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="default: DIR/report, or ./report for several or for a zip"
    )
    parsed = parser.parse_intermixed_args(arguments)
    report = read_report(parsed.dirs)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± and →
    is_one_folder = len(parsed.dirs) == 1 and parsed.dirs[0].expanduser().is_dir()
    try:
        page = report.write(parsed.out or (parsed.dirs[0] if is_one_folder else Path()) / "report")
    finally:
        print(report, flush=True)  # even if the folder can't be written
    print(f"\nTables and figures are in {page.parent}. Open {page}.")
