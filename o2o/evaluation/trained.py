"""Loads and scores the policy in a run folder. Nothing that the folder names is imported or called."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import torch
from torch import nn

from o2o.agents.base import Agent
from o2o.agents.settings import Problem
from o2o.common.nested import flatten
from o2o.errors import O2OError
from o2o.evaluation.episodes import Evaluator, episode_seed, measure
from o2o.evaluation.policy import Policy
from o2o.evaluation.portable import rebuild_policy
from o2o.evaluation.video import Video
from o2o.runs.checkpoints import Checkpoint, Checkpoints
from o2o.runs.folder import RunFolder
from o2o.runs.origin import as_trained
from o2o.schema import Change, Score, check_references
from o2o.settings.agents import AgentSpec, find_agent_class
from o2o.tasks.change import with_change, without_change
from o2o.tasks.environment import register_from
from o2o.tasks.task import Task
from o2o.validation import Count, Number, Section, Text, Whole, check


@dataclass(frozen=True, kw_only=True)
class _Episodes(Section):
    episodes: Count | None


@dataclass(frozen=True, kw_only=True)
class _Environment(Section):
    env_id: Text | None
    score: Score | None
    reference_returns: list[Number] | None

    def __post_init__(self) -> None:
        check_references("reference_returns", self.reference_returns)


@dataclass(frozen=True, kw_only=True)
class EvaluationSettings(Section):
    checkpoint: Literal["latest", "pretrained"]
    seed: Whole | None
    eval: _Episodes
    task: _Environment
    agent: Text | None
    workers: Count | None
    video: Text | None
    video_episodes: Count


def _choose(run_dir: Path, checkpoint: str) -> Checkpoint:
    checkpoints = Checkpoints(run_dir)
    if checkpoint == "pretrained":
        return checkpoints.pretrained()
    # What the run had reached is read first, since it may be going on.
    reached = _least_step_of_latest(RunFolder(run_dir))
    if (chosen := checkpoints.newest()) is None:
        raise O2OError(f"{run_dir} has no checkpoint to load.")
    if (chosen.step if chosen.phase == "online" else 0) < reached:
        raise O2OError(
            f"{run_dir} has no checkpoint of its fine-tuned policy: it got to online step {reached:,} or "
            f"beyond, and the newest whole one is from {chosen.phase} step {chosen.step:,}. Repeat its "
            "command, without any summary.json, to train from there, or choose checkpoint=pretrained."
        )
    return chosen


def _least_step_of_latest(folder: RunFolder) -> int:
    """A finished run's policy is its last. An unfinished one's may lag, but not as far as the hand-over."""
    if folder.summary():
        return folder.settings()["online"]["steps"]
    with suppress(FileNotFoundError):  # a checkpoint is enough to act with
        return int(any(line["phase"] == "online" and line["step"] for line in folder.metrics()))
    return 0


def _policy(run_dir: Path, checkpoint: Checkpoint, agent: type[Agent] | str | None) -> Policy:
    task, folder = Task.from_plain(checkpoint.task), RunFolder(run_dir)
    if checkpoint.phase == "offline":  # one that came from another run still describes that run's change
        own = folder.settings()["task"]
        task = with_change(
            Change(**own["change"]), own["env_kwargs"], Task.from_plain(without_change(checkpoint.task))
        )
    if agent is not None:
        agent_class = find_agent_class(agent) if isinstance(agent, str) else agent
        return Policy.copied(task, _built_by(agent_class, folder, checkpoint, task))
    if (module := rebuild_policy(checkpoint, task.action.size)) is None:
        raise O2OError(
            f"The actor of {run_dir} needs its own code, which a run folder may not import. "
            "Name the agent's class with agent=module.Class."
        )
    return Policy(task, module.eval())


def _built_by(agent_class: type[Agent], folder: RunFolder, checkpoint: Checkpoint, task: Task) -> nn.Module:
    algo = as_trained(folder.settings(), folder.origin().pretraining)["algo"]
    spec = AgentSpec.of(algo, checkpoint.phase, agent_class)
    if named := [value for key, value in flatten(spec.arguments).items() if key.endswith("._target_")]:
        raise O2OError(f"The settings of {folder.path} name {named[0]}, which a run folder may not import.")
    size = task.observation.size  # the statistics come with the checkpoint
    problem = Problem(
        observation_mean=torch.zeros(size),
        observation_std=torch.ones(size),
        action_size=task.action.size,
        value_range=(0, 1),
        position=task.position,
        goal=task.observation.indices("desired_goal"),
    )
    try:
        agent = spec.build(problem, torch.device("cpu"), seed=0)
        agent.load_state_dict(checkpoint.agent)
    except (RuntimeError, TypeError) as error:
        raise O2OError(f"{agent_class.__name__} is not the agent of that checkpoint: {error}") from error
    return agent.whole_policy()


def load_policy(
    run_dir: str | Path, checkpoint: str = "latest", agent: type[Agent] | str | None = None
) -> Policy:
    """The `latest` or the `pretrained` policy of a run. `agent` is for an actor that needs its own code."""
    return load_with_checkpoint(Path(run_dir).expanduser(), checkpoint, agent)[0]


def load_with_checkpoint(
    run_dir: Path, which: str, agent: type[Agent] | str | None
) -> tuple[Policy, Checkpoint]:
    check("checkpoint", which, Literal["latest", "pretrained"])
    if run_dir.is_file():
        raise O2OError(f"{run_dir} is a file, and not a run folder.")
    chosen = _choose(run_dir, which)
    return _policy(run_dir, chosen, agent), chosen


def evaluate_run(run_dir: Path, asked: EvaluationSettings) -> dict[str, float | str]:
    """With the run's own episodes and seed, which are the defaults, this repeats the run's score."""
    video = asked.video and Video(path=Path(asked.video).expanduser(), episodes=asked.video_episodes)
    settings = RunFolder(run_dir).settings()
    episodes = asked.eval.episodes or settings["eval"]["episodes"]
    seed = settings["seed"] if asked.seed is None else asked.seed
    chosen = _choose(run_dir, asked.checkpoint)
    policy, env_id = _policy(run_dir, chosen, asked.agent), asked.task.env_id
    if env_id is not None and register_from(env_id) != policy.task.env.id:
        raise O2OError(f"{run_dir} was trained in {policy.task.env.id}, and can't be evaluated in {env_id}.")
    if asked.task.score or asked.task.reference_returns:
        task, references = policy.task, asked.task.reference_returns or policy.task.reference_returns
        tried = Task.probe(task.env, task.reward, references, asked.task.score or task.score_is)
        policy = replace(policy, task=task.scored_like(tried))
    if video:  # first, since it is the part that may fail
        video.record(
            policy, [episode_seed(seed, episode) for episode in range(min(video.episodes, episodes))]
        )
    with Evaluator(policy.task, episodes=episodes, seed=seed, workers=asked.workers) as evaluator:
        metrics = measure(policy.task, evaluator.play(policy))
    facts = {"phase": chosen.phase, "step": chosen.step, "episodes": episodes, "seed": seed}
    return facts | {"score": policy.task.score(metrics), "score_is": policy.task.score_is} | metrics
