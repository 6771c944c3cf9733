"""`o2o report`."""

import argparse
import io
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from o2o.report.choice import Methods
    from o2o.report.report import Folders, Report


def read_report(
    dirs: "Folders",
    *,
    baseline: str | None = None,
    methods: "Methods | None" = None,
    curves: Sequence[str] = (),
    spread: str = "ci",
) -> "Report":
    """Reads the runs under `dirs`, and writes nothing."""
    from o2o.report.report import make_report  # late, so that help doesn't wait

    return make_report(dirs, baseline, methods, curves, spread)


def write_report(dirs: "Folders", out: str | Path, **options: Any) -> "Report":
    """`o2o report` from Python, with the options of `read_report`."""
    report = read_report(dirs, **options)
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
    parser.add_argument(
        "--baseline", metavar="NAME", help="the method that others are paired with; default: calql"
    )
    parser.add_argument(
        "--method",
        metavar="NAME[:NEW]",
        action="append",
        default=[],
        help="show only these, in this order, and rename them; once for each",
    )
    parser.add_argument(
        "--curve", metavar="METRIC", action="append", default=[], help="also draw this one, such as critic/q"
    )
    parser.add_argument(
        "--spread",
        metavar="ci|std|sem",
        default="ci",
        help="what ± and the bands show: a 95%% interval (default), standard deviation or standard error",
    )
    parsed = parser.parse_intermixed_args(arguments)
    methods = {name: new or name for name, _, new in (given.partition(":") for given in parsed.method)}
    report = read_report(
        parsed.dirs,
        baseline=parsed.baseline,
        methods=methods or None,
        curves=parsed.curve,
        spread=parsed.spread,
    )
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ± and →
    is_one_folder = len(parsed.dirs) == 1 and parsed.dirs[0].expanduser().is_dir()
    try:
        page = report.write(parsed.out or (parsed.dirs[0] if is_one_folder else Path()) / "report")
    finally:
        print(report, flush=True)  # even if the folder can't be written
    print(f"\nTables and figures are in {page.parent}. Open {page}.")
