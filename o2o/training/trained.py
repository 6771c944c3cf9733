"""Loads and scores the policy in a run folder. Nothing that the folder names is imported or called."""

from pathlib import Path

from o2o.errors import O2OError, check_choice, check_count
from o2o.policy import Policy
from o2o.tasks.change import MazeChange, without_change
from o2o.tasks.environment import register_from
from o2o.tasks.task import Task
from o2o.training.checkpoints import Checkpoint, Checkpoints
from o2o.training.evaluation import evaluate
from o2o.training.run_folder import RunFolder
from o2o.training.seeds import derive_seed
from o2o.training.video import Video
from o2o.workers import Workers


def _choose(run_dir: Path, checkpoint: str) -> Checkpoint:
    check_choice("checkpoint", checkpoint, ("latest", "pretrained"))
    checkpoints = Checkpoints(run_dir)
    chosen = checkpoints.newest() if checkpoint == "latest" else checkpoints.pretrained()
    if chosen is None:
        raise O2OError(f"{run_dir} has no checkpoint to load.")
    return chosen


def _policy(run_dir: Path, checkpoint: Checkpoint) -> Policy:
    task = Task.from_plain(checkpoint.task)
    # A pretraining that came from another run still describes that run's maze.
    if checkpoint.phase == "offline" and (change := RunFolder(run_dir).settings()["task"].get("change")):
        task = MazeChange(**change).apply(Task.from_plain(without_change(checkpoint.task)))
    return Policy.from_agent_state(task, checkpoint.agent)


def load_policy(run_dir: str | Path, checkpoint: str = "latest") -> Policy:
    """The `latest` or the `pretrained` policy of a run."""
    run_dir = Path(run_dir).expanduser()
    return _policy(run_dir, _choose(run_dir, checkpoint))


def evaluate_run(
    run_dir: Path,
    *,
    checkpoint: str,
    episodes: int | None,
    seed: int | None,
    env_id: str | None,
    workers: int | None,
    video: Video | None = None,
) -> dict[str, float | str]:
    """With the run's own episodes and seed, which are the defaults, this repeats the run's score."""
    settings = RunFolder(run_dir).settings()
    episodes = settings["eval"]["episodes"] if episodes is None else episodes
    seed = settings["seed"] if seed is None else seed
    check_count("eval.episodes", episodes)
    check_count("seed", seed, at_least=0)
    chosen = _choose(run_dir, checkpoint)
    policy = _policy(run_dir, chosen)
    if env_id is not None and register_from(env_id) != policy.task.env.id:
        raise O2OError(f"{run_dir} was trained in {policy.task.env.id}, and can't be evaluated in {env_id}.")
    with Workers(workers) as pool:
        if video is not None:  # first, since it is the part that may fail
            filmed = range(min(video.episodes, episodes))
            video.record(policy, [derive_seed(seed, "evaluation", episode) for episode in filmed])
        metrics = evaluate(policy, episodes=episodes, seed=seed, workers=pool)
    facts: dict[str, float | str] = {
        "phase": chosen.phase,
        "step": chosen.step,
        "episodes": episodes,
        "seed": seed,
    }
    return facts | {"score": policy.task.score(metrics)} | metrics
