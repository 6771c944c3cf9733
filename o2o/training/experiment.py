"""Everything that defines a run, checked before any slow work starts."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import torch

from o2o.common.nested import Nested, first_difference, is_under
from o2o.errors import O2OError
from o2o.runs.code import Code
from o2o.runs.origin import Pretraining
from o2o.schema import RunSettings
from o2o.settings.agents import AgentSpec
from o2o.settings.compose import Composed
from o2o.settings.reach import check_reach
from o2o.settings.run import run_settings
from o2o.training.footprint import check_run_fits, out_of_memory_in_one_line
from o2o.training.loaded_code import agent_version


def _without_pretraining(composed: Composed, settings: RunSettings, online: AgentSpec) -> RunSettings:
    """A default that needs pretraining gives way, and config.yaml says so. What was asked for is refused."""
    algo = dict(settings.algo)
    for name, (value, cause) in online.agent_class.without_pretraining.items():
        if online.arguments.get(name, value) != value:
            if name in online.overlay or f"algo.{name}" in composed.asked_for():
                raise O2OError(f"algo.{name} must be {value} with offline.steps=0, since {cause}.")
            algo[name] = value
    return replace(settings, algo=algo)


def _without_n_step(composed: Composed, settings: RunSettings) -> RunSettings:
    """A target spans its chunk. A default gives way to that, and what was asked for is refused."""
    for key, steps in (
        ("offline.n_step", settings.offline.n_step),
        ("replay.n_step", settings.replay.n_step),
    ):
        if steps > 1 and key in composed.asked_for():
            raise O2OError(f"{key} has no effect with algo.chunk, since a target spans its chunk. Remove it.")
    return replace(
        settings, offline=replace(settings.offline, n_step=1), replay=replace(settings.replay, n_step=1)
    )


@dataclass(frozen=True, kw_only=True)
class Experiment:
    composed: Composed
    settings: RunSettings
    offline: AgentSpec
    online: AgentSpec
    architecture: dict[str, Any]
    agents: Code  # by phase, read as soon as they are imported
    sweep: Path | None = None  # the folder of the sweep that this run is a job of
    cores: int | None = None  # this job's share of the machine, where it has neighbours

    @classmethod
    def of(cls, composed: Composed) -> Self:
        """Checks all that doesn't depend on the data."""
        settings = run_settings(composed)
        offline, online = (AgentSpec.of(settings.algo, phase) for phase in ("offline", "online"))
        check_reach(composed, settings, offline, online)
        if not settings.pretrains and settings.init_from is None:
            settings = _without_pretraining(composed, settings, online)
            online = AgentSpec.of(settings.algo, "online")
        on_cpu = settings.device == "cpu" or (settings.device == "auto" and not torch.cuda.is_available())
        check_run_fits([offline, online], on_cpu=on_cpu)
        with out_of_memory_in_one_line():
            toys = [offline.toy(), online.toy()]
        before, after = (toy.architecture() for toy in toys)
        agents = {
            spec.phase: agent_version(spec, toy) for spec, toy in zip((offline, online), toys, strict=True)
        }
        if difference := first_difference({"algo": before}, {"algo": after}):
            raise O2OError(f"Both phases need the same networks, but the offline one has {difference}.")
        if after.get("chunk"):
            settings = _without_n_step(composed, settings)
        if settings.init_from is not None:  # config.yaml says what this run does
            settings = replace(settings, offline=replace(settings.offline, steps=0))
        return cls(
            composed=composed,
            settings=settings,
            offline=offline,
            online=online,
            architecture=after,
            agents=agents,
        )

    def placed(self, run_dir: str, sweep: Path | None = None, cores: int | None = None) -> Self:
        return replace(self, settings=replace(self.settings, run_dir=run_dir), sweep=sweep, cores=cores)

    def ending_at(self, online_steps: int) -> Self:
        online = replace(self.settings.online, steps=online_steps)
        return replace(self, settings=replace(self.settings, online=online))

    def accepting(self, checks: Sequence[str]) -> Self:
        task = self.settings.task
        accept: Any = list(dict.fromkeys([*checks, *task.accept]))
        return replace(self, settings=replace(self.settings, task=replace(task, accept=accept)))

    @property
    def run_dir(self) -> Path:
        return Path(str(self.settings.run_dir)).expanduser()

    @property
    def init_from(self) -> Path | None:
        return None if self.settings.init_from is None else Path(self.settings.init_from).expanduser()

    @property
    def goes_on_from_config(self) -> bool:
        return any(file.is_stored for file in self.composed.files.values())

    @property
    def ignores_edits(self) -> bool:
        """What a stored run says was meant for the edits of its day."""
        is_stale = self.goes_on_from_config and "ignore_edits" not in self.composed.asked_for()
        return self.settings.ignore_edits and not is_stale

    @property
    def is_published(self) -> bool | None:
        """Whether a paper ran this algorithm on this task, with preset=paper."""
        return self.plain_settings()["preset"].get("published")

    @property
    def workers(self) -> int | None:
        return self.settings.workers or self.cores

    @property
    def device(self) -> torch.device:
        name = self.settings.device
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        device = torch.device(name)
        if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
            raise O2OError(f"device={name}, but PyTorch finds {torch.cuda.device_count()} CUDA devices here.")
        if self.settings.cuda_graph and device.type != "cuda":
            raise O2OError(f"cuda_graph=true needs a CUDA device, and this run's is {device}.")
        return device

    def compiles(self, phase: str) -> bool | Literal["auto"]:
        """A trace would freeze whatever a user's agent decides in Python, and none has run on a GPU."""
        is_tried = self.device.type == "cpu" and not self.agents[phase].sources
        return self.settings.compile if is_tried else self.settings.compile is True

    def plain_settings(self) -> Nested:
        """As config.yaml records them."""
        return asdict(self.settings)

    def own_pretraining(self) -> Pretraining | None:
        settings, agent = self.settings, {"_target_": self.settings.algo["offline"]["_target_"]}
        if not settings.pretrains:
            return None
        return Pretraining(
            **asdict(settings.offline), seed=settings.seed, agent=agent | self.offline.arguments
        )

    def reads(self, key: str) -> bool:
        """Whether that setting has a bearing on this run."""
        pretrains = self.settings.pretrains
        if not key.startswith("algo.") or is_under(key, ["algo.name", "algo.online"]):
            return True
        if is_under(key, ["algo.offline"]):
            return pretrains
        name = key.split(".")[1]
        return name in self.online.arguments or (pretrains and name in self.offline.arguments)
