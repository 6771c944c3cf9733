"""An optional copy of the metrics for TensorBoard."""

from collections.abc import Sequence
from pathlib import Path

from o2o.runs.metrics import Line


class Events:
    def __init__(self, run_dir: Path, earlier: Sequence[Line]) -> None:
        """Writes the run anew, so that a step that is taken again after a stop shows once."""
        from tensorboardX import SummaryWriter  # slow to import, and most runs never need it

        folder = run_dir / "tensorboard"
        for old in folder.glob("events.out.tfevents.*.o2o"):
            old.unlink()
        self._writer = SummaryWriter(str(folder.absolute()), filename_suffix=".o2o", flush_secs=5)
        for line in earlier:
            self.log(line)

    def log(self, line: Line) -> None:
        for name in line.keys() - {"phase", "step"}:
            self._writer.add_scalar(f"{line['phase']}/{name}", line[name], line["step"])

    def close(self) -> None:
        self._writer.close()
