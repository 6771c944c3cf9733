import resource
from pathlib import Path

import psutil
import pytest
import torch

from o2o.common import memory
from o2o.errors import O2OError
from o2o.settings.agents import AgentSpec
from o2o.training.learner import Learner
from tests.support import TINY, refusal

GB = 10**9


@pytest.fixture(params=[("-v", resource.RLIMIT_AS, "vms"), ("-d", resource.RLIMIT_DATA, "data")], ids=str)
def ulimit(request):
    """Leaves 1 GB."""
    flag, kind, used = request.param
    before = resource.getrlimit(kind)
    resource.setrlimit(kind, (getattr(psutil.Process().memory_info(), used) + GB, before[1]))
    yield flag
    resource.setrlimit(kind, before)


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        ("train algo.batch_size=1000000000", "algo.batch_size"),
        ("train algo.critic.members=1000000", "algo.critic.members"),
        ("train algo.actor.hidden=[100000,100000]", "algo.actor.hidden"),
        ("train algo.online.sampled_actions=10000000", "algo.sampled_actions"),
        ("train online.steps=3e8", "online.steps"),
        ("collect task.collect.steps=100000000", "task.collect.steps"),
        ("study study=forest study.episodes=10000000", "trials × episodes"),
    ],
)
def test_what_cannot_fit_is_refused_before_it_is_built(command, remedy, ulimit, monkeypatch):
    if "algo." in command:
        monkeypatch.delattr(AgentSpec, "build")
    message = refusal(*command.split(), *["device=cpu"] * command.startswith("train"))
    assert remedy in message and f"ulimit {ulimit}" in message


@pytest.mark.parametrize(("line", "controller"), [("0::/job/step", ""), ("4:cpu,memory:/job/step", "memory")])
def test_an_ancestors_cgroup_limit_counts_and_cached_files_do_not(line, controller, monkeypatch):
    limit, usage, prefix = memory.CGROUP_FILES[controller]
    job = Path("cgroups", controller, "job")
    (job / "step").mkdir(parents=True)
    (job / "step" / limit).write_text("9223372036854771712\n" if controller else "max\n")
    (job / limit).write_text(f"{GB}\n")
    for folder in (job, job / "step"):
        (folder / usage).write_text(f"{GB * 9 // 10}\n")
        (folder / "memory.stat").write_text(f"anon 1\n{prefix}inactive_file {GB // 5}\n")
    Path("own").write_text(f"1:pids:/\n{line}\n")
    monkeypatch.setattr(memory, "OWN_CGROUPS", Path("own"))
    monkeypatch.setattr(memory, "CGROUPS", Path("cgroups"))
    memory.check_fits("It", GB // 4)
    with pytest.raises(O2OError, match=r"0\.3 GB is left under this process's cgroup limit"):
        memory.check_fits("It", GB // 2)


def test_what_the_estimate_misses_gets_one_line_too(monkeypatch):
    monkeypatch.setattr(Learner, "step", lambda _: torch.empty(2**50))
    assert "doesn't fit in memory" in refusal("train", *TINY)
