"""The returns of a random and an expert policy, which a normalised score puts at 0 and 100."""

from o2o.data.source import Description
from o2o.schema import TaskSettings
from o2o.tasks.environment import EnvRecipe, registered_spec


def reference_returns(settings: TaskSettings, env: EnvRecipe, data: Description) -> list[float] | None:
    """The user's, the dataset's or the family's. Those are sums over an episode, and hold for its length."""
    if settings.reference_returns or env.is_maze:
        return settings.reference_returns
    measured_in, registered = data.evaluation_env or data.collection_env, registered_spec(env.id)
    same = measured_in and (measured_in.id, measured_in.max_episode_steps) == (env.id, env.max_episode_steps)
    if same and len(set(data.reference_returns or ())) == 2:
        return data.reference_returns
    has_usual_limit = env.max_episode_steps == registered.max_episode_steps
    return settings.published_returns.get(registered.name) if has_usual_limit else None
