"""Loads and scores the policy in a run folder. None of the user's code that it names is imported."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import torch

from o2o.agents.base import Agent
from o2o.agents.settings import Problem
from o2o.common.nested import flatten
from o2o.data.matching import recipe_for_custom
from o2o.data.source import Description
from o2o.errors import O2OError
from o2o.evaluation.episodes import Evaluator, episode_seed, measure
from o2o.evaluation.exploring import ExploringPolicy
from o2o.evaluation.policy import Policy
from o2o.evaluation.portable import rebuild_policy
from o2o.evaluation.video import Video
from o2o.runs.checkpoints import Checkpoint, Checkpoints
from o2o.runs.folder import RunFolder
from o2o.runs.origin import as_trained
from o2o.schema import NO_SIMULATOR, Change, Score, check_references
from o2o.settings.agents import AgentSpec, find_agent_class
from o2o.tasks.change import with_change, without_change
from o2o.tasks.environment import register_from
from o2o.tasks.task import Task
from o2o.validation import Count, Number, Section, Text, Whole

SHIPPED_AGENT = re.compile(r"o2o\.agents\.\w+\.\w+")


class _Episodes(Section):
    episodes: Count | None


class _Environment(Section):
    env_id: Text | None
    score: Score | None
    reference_returns: list[Number] | None

    def __post_init__(self) -> None:
        check_references("reference_returns", self.reference_returns)


class EvaluationSettings(Section):
    checkpoint: Text
    seed: Whole | None
    eval: _Episodes
    task: _Environment
    agent: Text | None
    workers: Count | None
    video: Text | None
    video_episodes: Count


def _choose(run_dir: Path, checkpoint: str) -> Checkpoint:
    checkpoints = Checkpoints(run_dir)
    if checkpoint != "latest":
        return checkpoints.named(str(checkpoint))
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


def _task(folder: RunFolder, checkpoint: Checkpoint) -> Task:
    if checkpoint.phase != "offline":
        return Task.from_plain(checkpoint.task)
    own = folder.settings()["task"]  # one that came from another run still describes that run's change
    unchanged = Task.from_plain(without_change(checkpoint.task))
    return with_change(Change(**own["change"]), own["env_kwargs"], unchanged)


def _policy(run_dir: Path, checkpoint: Checkpoint, agent: type[Agent] | str | None) -> Policy:
    task = _task(folder := RunFolder(run_dir), checkpoint)
    if agent is not None:
        return Policy.copied(task, _built_by(agent, folder, checkpoint, task).whole_policy())
    if (module := rebuild_policy(checkpoint, task.action.size)) is None:
        raise O2OError(
            f"The actor of {run_dir} needs its own code, which a run folder may not import. "
            "Name the agent's class with agent=module.Class."
        )
    return Policy(task, module.eval())


def _built_by(
    named_by_user: type[Agent] | str | None, folder: RunFolder, checkpoint: Checkpoint, task: Task
) -> Agent:
    algo = as_trained(folder.settings(), folder.origin().pretraining)["algo"]
    target = named_by_user or str(algo[checkpoint.phase]["_target_"])
    if not (named_by_user or SHIPPED_AGENT.fullmatch(str(target))):
        raise O2OError(
            f"How the agent of {folder.path} explores is in its own code, which a run folder may not import. "
            "Name its class with agent=module.Class."
        )
    agent_class = find_agent_class(target) if isinstance(target, str) else target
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
    return agent


def load_policy(
    run_dir: str | Path,
    checkpoint: str = "latest",
    agent: type[Agent] | str | None = None,
    *,
    explore: bool = False,
    seed: int | None = None,
) -> Policy:
    """`checkpoint` is `latest`, `pretrained` or another that is kept, such as `online-2000` or `round-1`.

    With `explore` the policy samples its actions, from `seed` if there is one. `agent` is for an actor that
    needs its own code.
    """
    if seed is not None and not explore:
        raise O2OError("seed has no effect without explore=True.")
    return load_with_checkpoint(Path(run_dir).expanduser(), checkpoint, agent, explore, seed)[0]


def load_with_checkpoint(
    run_dir: Path, which: str, agent: type[Agent] | str | None, explore: bool = False, seed: int | None = None
) -> tuple[Policy, Checkpoint]:
    if run_dir.is_file():
        raise O2OError(f"{run_dir} is a file, and not a run folder.")
    chosen = _choose(run_dir, which)
    if not explore:
        return _policy(run_dir, chosen, agent), chosen
    task = _task(folder := RunFolder(run_dir), chosen)
    return ExploringPolicy.of(_built_by(agent, folder, chosen, task), task, seed), chosen


def _in_environment(run_dir: Path, policy: Policy, env_id: str | None) -> Policy:
    """A policy that was trained without a simulator may be scored in any that fits it."""
    own = policy.task
    if own.env.exists:
        if env_id is not None and register_from(env_id) != own.env.id:
            raise O2OError(f"{run_dir} was trained in {own.env.id}, and can't be evaluated in {env_id}.")
        return policy
    if env_id in (None, NO_SIMULATOR):
        raise O2OError(
            f"{run_dir} was trained without a simulator, so it has no score. Its errors on held-out episodes "
            "are in its summary.json and its report. To score it in an environment, pass task.env_id."
        )
    limit = own.env.max_episode_steps or None
    task = Task.probe(
        recipe_for_custom(register_from(env_id), limit, Description(most_transitions=0)), own.reward
    )
    if any(task.observation.parts.get(name) != shape for name, shape in own.observation.parts.items()):
        raise O2OError(f"The policy observes {own.observation}, but {env_id} gives {task.observation}.")
    if task.action.size != own.action.size:
        raise O2OError(
            f"The policy's actions have size {own.action.size}, but {env_id}'s {task.action.size}."
        )
    return replace(policy, task=replace(task, observation=own.observation, action=own.action))


def evaluate_run(run_dir: Path, asked: EvaluationSettings) -> dict[str, float | str]:
    """With the run's own episodes and seed, which are the defaults, this repeats the run's score."""
    video = asked.video and Video(path=Path(asked.video).expanduser(), episodes=asked.video_episodes)
    settings = RunFolder(run_dir).settings()
    episodes = asked.eval.episodes or settings["eval"]["episodes"]
    seed = settings["seed"] if asked.seed is None else asked.seed
    chosen = _choose(run_dir, asked.checkpoint)
    policy = _in_environment(run_dir, _policy(run_dir, chosen, asked.agent), asked.task.env_id)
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
