"""`o2o report`."""

import argparse
import io
import sys
from pathlib import Path


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="o2o report",
        description="Print the table of the runs under each DIR, and write tables, figures and a web page.",
    )
    parser.add_argument(
        "dirs", metavar="DIR", nargs="+", type=Path, help="a run, or a folder with runs in it"
    )
    parser.add_argument(
        "--out", metavar="DIR", type=Path, help="default: DIR/report, or ./report for several"
    )
    parsed = parser.parse_intermixed_args(arguments)
    from o2o.report import read_report

    report = read_report(parsed.dirs)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± and →
    try:
        page = report.write(parsed.out or (parsed.dirs[0] if len(parsed.dirs) == 1 else Path()) / "report")
    finally:
        print(report, flush=True)  # even if the folder can't be written
    print(f"\nTables and figures are in {page.parent}. Open {page}.")
