"""Gives each phase's agent the settings under `algo` that its constructor names, held to its annotations."""

import dataclasses
import functools
import inspect
import pkgutil
from dataclasses import dataclass
from typing import Any, Self

import torch
from hydra.errors import InstantiationException
from hydra.utils import instantiate

from o2o.agents.base import Agent
from o2o.agents.optimizer import Adam
from o2o.agents.settings import Problem
from o2o.common.nested import Nested, flatten, is_under, merged
from o2o.errors import O2OError
from o2o.nets.threads import torch_threads
from o2o.schema import RunSettings
from o2o.settings.files import shipped_keys
from o2o.tasks.environment import import_from_current_folder
from o2o.validation import Section, keys_of, no_such_setting, parse

SUPPLIED = ("problem", "device", "seed")  # by the run


def find_agent_class(target: object) -> type[Agent]:
    import_from_current_folder()  # where an agent of the user's own may be
    try:
        found = pkgutil.resolve_name(str(target))
    except (AttributeError, ImportError, SyntaxError, ValueError) as error:
        raise O2OError(f"Can't import the agent {target}: {error}. Is it here or on PYTHONPATH?") from error
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise O2OError(f"{target} is not a subclass of o2o.agents.base.Agent.")
    return found


@functools.cache
def schema_of(agent_class: type[Agent]) -> Any:
    """A `Section` of the keywords that the class and its parents take."""
    types: dict[str, Any] = {}
    for owner in agent_class.__mro__[: agent_class.__mro__.index(Agent) + 1]:
        parameters = inspect.signature(vars(owner).get("__init__", lambda self, **_: None)).parameters
        for parameter in list(parameters.values())[1:]:
            if parameter.kind in (parameter.KEYWORD_ONLY, parameter.POSITIONAL_OR_KEYWORD):
                kind = parameter.annotation
                is_typed = kind is not parameter.empty and not isinstance(kind, str)
                types[parameter.name] = kind if is_typed else types.get(parameter.name, Any)
        if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
            break
    # Each is optional here, since a subclass may supply it. The constructor misses the rest.
    types = {name: kind for name, kind in types.items() if name not in SUPPLIED}
    return type(agent_class.__name__, (Section,), dict.fromkeys(types) | {"__annotations__": types})


@dataclass(frozen=True)
class AgentSpec:
    phase: str
    agent_class: type[Agent]
    arguments: Nested  # plain data
    overlay: Nested  # those of them that were set for this phase alone

    @classmethod
    def of(cls, algo: Nested, phase: str, agent_class: type[Agent] | None = None) -> Self:
        if not isinstance(algo[phase], dict) or "_target_" not in algo[phase]:
            raise O2OError(f"algo.{phase} is a group of settings, in which _target_ names the agent's class.")
        overlay = dict(algo[phase])
        target = overlay.pop("_target_")
        agent_class = agent_class or find_agent_class(target)
        taken = {field.name for field in dataclasses.fields(schema_of(agent_class))}
        for name in overlay.keys() - taken:  # a default for the usual class may go unread by another
            if (keys := flatten({name: overlay[name]}, f"algo.{phase}.").keys()) and keys <= shipped_keys():
                del overlay[name]
        shared = {name: value for name, value in algo.items() if name in taken}
        withheld = agent_class.fine_tuning_settings if phase == "offline" else ()
        arguments = {name: value for name, value in merged(shared, overlay).items() if name not in withheld}
        return cls(phase, agent_class, arguments, overlay)

    def takes(self, key: str, takes_over: bool = False) -> bool:
        """Whether the value of `algo.KEY`, or of this phase's own key, reaches this agent."""
        name = key.removeprefix(own := f"algo.{self.phase}.").removeprefix("algo.")
        if name in self.agent_class.ignored_settings + self.agent_class.settings_taken_over * takes_over:
            return False
        is_hidden = is_under(name, flatten(self.overlay)) and not key.startswith(own)
        return (name == "_target_" and key.startswith(own)) or (
            name.partition(".")[0] in self.arguments and not is_hidden
        )

    def keys(self) -> list[str]:
        return list(keys_of(schema_of(self.agent_class)))

    def typed_arguments(self) -> dict[str, Any]:
        schema, prefix = schema_of(self.agent_class), f"algo.{self.phase}."
        if unknown := [name for name in self.overlay if name not in self.keys()]:
            key = next(iter(flatten({unknown[0]: self.overlay[unknown[0]]}, prefix)), prefix + unknown[0])
            known = [*(prefix + name for name in self.keys()), *keys_of(RunSettings)]
            raise no_such_setting(key, known, f" for {self.agent_class.__name__}")
        try:  # an argument may be an object, with a _target_ of its own
            has_objects = any(key.endswith("._target_") for key in flatten(self.arguments))
            values = instantiate(self.arguments, _convert_="all") if has_objects else self.arguments
        except InstantiationException as error:
            raise O2OError(str(error.__cause__ or error)) from error
        try:
            typed = parse(schema, values, "algo.")
        except O2OError as error:
            own = [key for key in flatten(self.overlay) if f"algo.{key}" in str(error)]
            raise O2OError(str(error).replace("algo.", prefix) if own else str(error)) from error
        return {name: getattr(typed, name) for name in values}

    def build(self, problem: Problem, device: torch.device, seed: int) -> Agent:
        # PyTorch's own layers draw their weights from its global generator.
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            return self.agent_class(problem=problem, device=device, seed=seed, **self.typed_arguments())

    def toy(self) -> Agent:
        """The agent for a toy problem, so that a bad setting can't wait for its phase."""
        toy = Problem(
            observation_mean=torch.zeros(1),
            observation_std=torch.ones(1),
            action_size=1,
            value_range=(0, 1),
            position=[0],
        )
        try:
            with torch_threads(1):  # several jobs may be starting
                agent = self.build(toy, torch.device("cpu"), 0)
        except TypeError as error:
            raise O2OError(f"algo.{self.phase} doesn't fit its _target_: {error}") from error
        held = {id(parameter) for parameter in agent.parameters()}
        for name, part in agent.named_modules():
            if isinstance(part, Adam) and not held.issuperset(map(id, part.trained)):
                raise O2OError(
                    f"{type(agent).__name__} replaced a network that its {name} trains. Build that anew too."
                )
        return agent
