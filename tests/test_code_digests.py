"""What the digest of a user's code follows, and what it passes over."""

import importlib
import sys
from pathlib import Path

import gymnasium as gym
import pytest

from o2o.data.lent import lending
from o2o.runs.own_modules import module_digests
from o2o.runs.own_objects import Describer
from o2o.tasks.environment import EnvRecipe
from o2o.training.loaded_code import environment_version

PACKAGE = {
    "lab/__init__.py": "",
    "lab/agent.py": "import numpy, json\nfrom . import nets\n"
    "def late():\n    from lab.deep.bonus import f\n    return 1\n",
    "lab/nets.py": "import importlib\nextra = importlib.import_module('lab' + '_extra')\n",
    "lab/deep/bonus.py": "def f():\n    return 1\nif __name__ == '__main__':\n    import lab.plots\n",
    "lab/plots.py": "",
    "lab_extra.py": "SCALE = 1\ncalls = 0\nclass Net:\n    width = 2\n"
    "def f():\n    global calls\n    calls += 1\n",
}


def forget():
    for name in [name for name in sys.modules if name.split(".")[0] in ("lab", "lab_extra")]:
        del sys.modules[name]


@pytest.fixture
def install(monkeypatch):
    def into(folder):
        forget()
        for name, text in PACKAGE.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        monkeypatch.syspath_prepend(Path(folder).absolute())
        return importlib.import_module("lab.agent")

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield into
    forget()


def test_it_follows_imports_wherever_they_lie_and_whatever_else_is_loaded(install):
    install("here")
    digests = module_digests(["lab.agent"], ())
    assert sorted(digests) == ["lab", "lab.agent", "lab.deep.bonus", "lab.nets", "lab_extra"]
    agent = install("there")
    importlib.import_module("lab.plots")
    agent.late()
    assert module_digests(["lab.agent"], ()) == digests


@pytest.mark.parametrize("folder", ["site-packages", "target"])
def test_an_installed_package_counts_only_if_it_holds_the_agent(install, folder):
    Path("target/lab-1.dist-info").mkdir(parents=True)
    Path("target/lab-1.dist-info/RECORD").write_text("lab/agent.py,,\nlab_extra.py,,\n")
    install(folder)
    assert not module_digests(["lab.agent"], ())
    assert sorted(module_digests(["lab.agent"], ["lab"])) == [
        "lab",
        "lab.agent",
        "lab.deep.bonus",
        "lab.nets",
    ]


def test_it_is_of_the_code_that_was_loaded_and_not_of_a_file_edited_since(install):
    def edit():
        Path("here/lab/agent.py").write_text(PACKAGE["lab/agent.py"].replace("return 1", "return 22"))

    agent = install("here")
    old = module_digests(["lab.agent"], ())
    edit()
    assert module_digests(["lab.agent"], ()) == old
    importlib.reload(agent)
    new = module_digests(["lab.agent"], ())
    install("here")
    edit()
    assert new != old and module_digests(["lab.agent"], ()) != new


def test_a_constant_counts_as_it_is_loaded_and_a_tally_does_not(install):
    extra = install("here").nets.extra
    digests = [module_digests(["lab_extra"], ())["lab_extra"]]
    for change in (extra.f, lambda: setattr(extra, "SCALE", 2), lambda: setattr(extra.Net, "width", 3)):
        change()
        digests.append(module_digests(["lab_extra"], ())["lab_extra"])
    assert digests[0] == digests[1] and len(set(digests)) == 3


CELL = """
import argparse, torch
import numpy as np
args, config, calls = argparse.Namespace(g=10, seed=0, out="a"), {"width": 1, "steps": 5}, []
TABLE, UNUSED = np.arange(100), 1

def bonus(x, power=2):
    calls.append(x)
    return x**power * config["width"] + TABLE[0]

class Base(torch.nn.Module):
    rate = 0.5

class Mine(Base):
    @torch.no_grad()
    def forward(self, x):
        return [bonus(each) * args.g + args.seed for each in x if each in {"a", "b"}]

    @property
    def size(self):
        return super().size + 3
"""


def in_notebook(text):
    namespace = {"__name__": "__main__"}
    exec(text, namespace)
    return Describer().own_code({"Mine": namespace["Mine"]}, [])


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("g=10", "g=2", True),
        ('"width": 1', '"width": 2', True),
        ("arange(100)", "arange(1, 101)", True),
        ("power=2", "power=3", True),
        ("x**power", "x*power", True),
        ("rate = 0.5", "rate = 0.6", True),
        ("bonus(each) *", "bonus(each) /", True),
        ("+ 3", "+ 4", True),
        ('seed=0, out="a"', 'seed=1, out="b"', False),
        ('"steps": 5}, []', '"steps": 6}, [1]', False),
        ("100), 1", "100), 2", False),
        ("power=2):", 'power=2):  # A remark.\n\n    """And another."""', False),
        ("class Base(torch.nn.Module):", 'class Base(torch.nn.Module):\n    """A remark."""', False),
    ],
)
def test_a_notebooks_class_goes_by_its_code_and_the_values_that_it_reads(old, new, counts):
    assert CELL.count(old) == 1
    assert (in_notebook(CELL.replace(old, new)) != in_notebook(CELL)) == counts


def version_of(factory):
    with lending(None, factory) as (word,):
        env_id = word.partition("=")[2]
        return environment_version(EnvRecipe(id=env_id, max_episode_steps=5), env_id)


def test_a_factory_goes_by_its_arguments_wrappers_and_code_but_not_its_seed():
    def factory(g=10.0, mass=1.0, bound=1.0, seed=0):
        def make():
            env = gym.make("Pendulum-v1")
            env.unwrapped.g, env.unwrapped.m = g, mass
            env.reset(seed=seed)
            return gym.wrappers.ClipReward(env, -bound, 0)

        return make

    usual = version_of(factory())
    assert version_of(factory(seed=1)) == usual and list(usual.sources) == ["env="]
    assert usual.change_to(version_of(factory(g=2.0))).endswith("g=10, not 2")
    assert usual.change_to(version_of(factory(bound=3.0))).endswith("ClipReward.min_reward=-1, not -3")
    assert usual.change_to(version_of(factory(mass=2.0))).endswith("another version of env=")


def test_a_model_file_goes_by_its_content_and_not_its_place(tmp_path):
    texts = []
    for folder, content in (("a", "<light/>"), ("b", "<light/>"), ("c", "<heavy/>")):
        Path(folder).mkdir()
        Path(folder, "robot.xml").write_text(content)
        texts.append(Describer()(tmp_path / folder / "robot.xml"))
    assert texts[0] == texts[1] != texts[2]


def test_stored_runs_need_a_modules_digest_to_stay_what_it_was(install):
    install("here")
    assert module_digests(["lab.deep.bonus"], ())["lab.deep.bonus"] == "93f44f0deb5474d1"
