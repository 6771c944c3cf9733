"""Replaces an earlier report's files, and no others."""

import hashlib
import json
from collections.abc import Collection, Mapping
from pathlib import Path

from o2o.common.files import atomic_write, write_text
from o2o.errors import O2OError

MANIFEST = ".o2o-report.json"  # the digests of the files that a report wrote


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _own_files(out: Path) -> dict[str, str]:
    """The files that are still as a report wrote them."""
    try:
        listed = json.loads((out / MANIFEST).read_bytes())
        present = {path.name: _digest(path.read_bytes()) for path in out.iterdir() if path.name in listed}
        return {name: digest for name, digest in present.items() if digest in listed[name]}
    except (OSError, ValueError, TypeError):
        return {}


def check_free(out: Path, names: Collection[str]) -> None:
    if out.exists() and not out.is_dir():
        raise O2OError(f"{out} is a file, and a report needs a folder.")
    own = _own_files(out)
    for name in names:
        if name not in own and (out / name).exists():
            raise O2OError(
                f"{out / name} was not written by o2o report, or has been edited since. "
                "Move it, or choose another --out."
            )


def replace_report(out: Path, files: Mapping[str, bytes]) -> None:
    check_free(out, files)
    old = _own_files(out)
    new = {name: [_digest(content)] for name, content in files.items()}
    # Both versions are listed meanwhile, so that a report that is cut short can be replaced in turn.
    both = new | {name: [digest, *new.get(name, [])] for name, digest in old.items()}
    write_text(out / MANIFEST, json.dumps(both))
    for name, content in files.items():
        with atomic_write(out / name) as file:
            file.write(content)
    for name in old.keys() - new.keys():
        (out / name).unlink(missing_ok=True)
    write_text(out / MANIFEST, json.dumps(new, indent=2) + "\n")
