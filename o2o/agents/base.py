"""What every agent has: an actor, a critic with its target, and state that can be saved and handed over."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from o2o import losses
from o2o.agents.metrics import Metrics, critic_metrics
from o2o.agents.optimizer import Adam
from o2o.agents.settings import (
    ActorSettings,
    CriticSettings,
    GaitSettings,
    ImitationSettings,
    Octaves,
    Problem,
)
from o2o.agents.terms import Anchor, AnchorWeights, Cloning, Imitation, Term
from o2o.agents.views import choose_view
from o2o.errors import O2OError
from o2o.nets.ensemble import Ensemble
from o2o.nets.kernels import gains_from_bfloat16
from o2o.nets.modes import frozen_copy, in_eval_mode
from o2o.nets.policy import Deterministic, SquashedActor
from o2o.replay import Batch, Replay
from o2o.validation import Count, Flag, NonNegative, Number, Steps


class Agent(nn.Module, ABC):
    """Built on its device and never moved. `state_dict` and `generator` together are its whole state.

    The constructors' keywords are the settings under `algo`, and their annotations are checked beforehand.
    """

    actor_type: type[nn.Module] = SquashedActor
    reads_next_action = False  # whether its batches need the data's action at the next observation
    actor_every = 1  # of so many updates, the first is `update`, and the rest are `update_critic_alone`
    learns_in_bfloat16 = False  # whether that is shown to change nothing, so that precision=auto may take it
    ignored_settings: tuple[str, ...] = ()  # parts of a group that it takes, which it has no use for
    settings_taken_over: tuple[str, ...] = ()  # starting values, which a pretraining replaces
    fine_tuning_settings: tuple[str, ...] = ("anchor_weight",)  # which pretraining is not given
    # By setting: the only value that means something in a run with no pretraining, and why.
    without_pretraining: Mapping[str, tuple[Any, str]] = {
        "anchor_weight": (0, "there is no pretrained actor to stay near")
    }

    def __init__(
        self,
        *,
        problem: Problem,
        device: torch.device,
        seed: int,
        gamma: Annotated[NonNegative, Field(lt=1)] | Literal["auto"],
        batch_size: Count,
        critic_updates: Count,
        standardize_observations: Flag,
        critic: CriticSettings,
        actor: ActorSettings,
        gait: GaitSettings | None = None,
        imitation: ImitationSettings | None = None,
        anchor_weight: NonNegative = 0.0,
        chunk: Steps = 1,
        octaves: Octaves = 0,
        moving_weight: Annotated[Number, Field(ge=1)] = 1.0,
        critic_outputs: Count = 1,
    ) -> None:
        super().__init__()
        self.device, self._gamma_setting = device, gamma
        self.batch_size, self.critic_updates = batch_size, critic_updates
        self.critic_settings, self.actor_settings = critic, actor
        self._standardizes, self._octaves = standardize_observations, octaves
        self.moving_weight = moving_weight
        self.derived_settings: dict[str, float | str] = {}  # the values that `auto` came to, for the summary
        if gamma == "auto":
            gamma = self.derived_settings["gamma"] = problem.gamma
        self.gamma = gamma
        self.precision: str = critic.precision
        if self.precision == "auto":
            is_tried = self.learns_in_bfloat16 and not critic.layer_norm
            self.precision = (
                "bfloat16" if is_tried and gains_from_bfloat16(device, critic.hidden) else "float32"
            )
            self.derived_settings["critic.precision"] = self.precision

        # Weights are drawn on the CPU, so that a seed gives the same start on every device.
        self._initializer = initializer = torch.Generator().manual_seed(seed)
        noise_seed = int(torch.randint(2**62, (), generator=initializer))
        self.generator = torch.Generator(device).manual_seed(noise_seed)

        self.view = view = choose_view(
            problem,
            standardizes=standardize_observations,
            octaves=octaves,
            chunk=chunk,
            gait=gait,
            generator=initializer,
        )
        # As the agent's own modules, the view's are in its state.
        self.gait, self.standardize = view.gait and view.gait.to(device), view.standardize.to(device)
        self.problem = problem = view.problem
        self.actor = self.actor_type(
            observation_size=problem.observation_size,
            action_size=problem.action_size,
            hidden=actor.hidden,
            generator=initializer,
            **{"layer_norm": True} if actor.layer_norm else {},  # an actor of the user's own needn't take it
        ).to(device)
        self.critic = self.build_ensemble(critic.members, problem.action_size, critic_outputs)
        self.target_critic = frozen_copy(self.critic)
        self.actor_decay = imitation.decay / problem.episodes**0.5 if imitation else 0.0
        self.actor_optimizer = Adam(self.actor.parameters(), actor.learning_rate, self.actor_decay)
        self.critic_optimizer = Adam(self.critic.parameters(), critic.learning_rate)
        self._target_parameters: list[Tensor] = list(self.target_critic.parameters())
        self._live_parameters: list[Tensor] = list(self.critic.parameters())
        self.terms: dict[str, Term] = {}
        if actor.cloning_weight:
            self.terms["cloning"] = Cloning(actor.cloning_weight, view)
        if imitation and imitation.weight:
            self.terms["imitation"] = Imitation(imitation.weight, view, self.critic)
        if anchor_weight:
            self.hold_to_pretrained(lambda observation, action: anchor_weight)

    def hold_to_pretrained(self, weights: AnchorWeights) -> None:
        self.anchor = frozen_copy(self.actor)
        self.terms["anchor"] = Anchor(self.anchor, weights)

    def build_ensemble(self, members: int, action_size: int, outputs: int = 1) -> Ensemble:
        """Value networks with the critic's layers and output scale."""
        settings = self.critic_settings
        scale, shift = 1.0, 0.0
        if settings.output_scale is not None:
            low, high = self.problem.value_range
            scale, shift = settings.output_scale * (high - low or 1.0), (low + high) / 2
        return Ensemble(
            observation_size=self.problem.observation_size,
            action_size=action_size,
            members=members,
            hidden=settings.hidden,
            layer_norm=settings.layer_norm,
            generator=self._initializer,
            precision=self.precision,
            outputs=outputs,
            output_scale=scale,
            output_shift=shift,
        ).to(self.device)

    def architecture(self) -> dict[str, Any]:
        """The settings that give the weights their meaning. Taking over needs the same ones."""
        return {
            "gamma": self._gamma_setting,
            "standardize_observations": self._standardizes,
            "octaves": self._octaves or None,
            "actor.type": type(self.actor).__name__,
            "actor.hidden": list(self.actor_settings.hidden),
            "actor.layer_norm": self.actor_settings.layer_norm or None,
            "critic.members": self.critic_settings.members,
            "critic.hidden": list(self.critic_settings.hidden),
            "critic.layer_norm": self.critic_settings.layer_norm,
            "critic.output_scale": self.critic_settings.output_scale,
        } | self.view.architecture()

    def gather(self, replay: Replay, rows: Tensor, n_step: int = 1) -> Batch:
        """The windows from these rows on, with all that this agent reads."""
        chunk = self.view.chunk
        return replay.gather(rows, self.gamma, max(chunk, n_step), chunk > 1, self.reads_next_action)

    def as_seen(self, raw: Batch) -> Batch:
        """As the losses take it."""
        return self.view.batch(raw)

    def update(self, batches: Sequence[Batch]) -> Metrics:
        """A critic update on each minibatch, then an actor update on the last."""
        for raw in batches:
            metrics = self.update_critic(batch := self.as_seen(raw))
            self._move_target()
        return metrics | self.update_actor(batch)

    def update_critic_alone(self, batches: Sequence[Batch], move_target: bool = False) -> None:
        """The actor waits, and nothing is logged."""
        for raw in batches:
            self.update_critic(self.as_seen(raw))
            if move_target:
                self._move_target()

    @abstractmethod
    def critic_loss(self, batch: Batch) -> tuple[Tensor, Metrics]: ...

    @abstractmethod
    def actor_loss(self, batch: Batch) -> tuple[Tensor, Metrics]: ...

    def mean_squared_error(self, q: Tensor, target: Tensor) -> Tensor:
        """Over the last axis. An expectile above 0.5 counts a target above `q` for more than one below it."""
        if self.critic_settings.expectile == 0.5:
            return (q - target).square().mean(-1)
        return 2 * losses.expectile_loss(target - q, self.critic_settings.expectile)

    def regression(self, batch: Batch, target: Tensor) -> tuple[Tensor, Metrics]:
        """Each member's mean squared error [E] against `target` [B]."""
        q = self.critic.values(batch.observation, batch.action)
        return self.mean_squared_error(q, target), critic_metrics(q, target)

    def update_critic(self, batch: Batch) -> Metrics:
        return self._descend(self.critic_optimizer, self.critic_loss, batch)

    def update_actor(self, batch: Batch) -> Metrics:
        return self._descend(self.actor_optimizer, self.actor_loss, batch)

    def _descend(self, optimizer: Adam, loss_of: Callable[[Batch], Any], batch: Batch) -> Metrics:
        match loss_of(batch):
            case (Tensor() as loss, Mapping() as metrics):
                optimizer.minimize(loss)
                return dict(metrics)
        raise O2OError(
            f"{type(self).__name__}'s losses must return a tensor and a dict of metrics, even an empty one."
        )

    def cloning_errors(self, difference: Tensor, batch: Batch) -> Tensor:
        """The squares of a difference [B, A] from the batch's actions, with 0 for padding."""
        return difference.square() * self.view.counted(batch)

    def with_cloning(self, loss: Tensor, mode: Tensor, batch: Batch) -> tuple[Tensor, Metrics]:
        """Adds this phase's `terms` to an actor's loss, and logs the sum."""
        metrics: Metrics = {}
        for term in self.terms.values():
            value, own = term(mode, batch)
            loss, metrics = loss + value, metrics | own
        return loss, metrics | {"actor/loss": loss.detach()}

    @torch.no_grad()
    def _move_target(self) -> None:
        torch._foreach_lerp_(self._target_parameters, self._live_parameters, self.critic_settings.polyak)

    @torch.no_grad()
    def explore(self, observation: Tensor) -> Tensor:
        """A sampled action [B, A] for each unstandardised observation."""
        with in_eval_mode(self.actor):
            chosen = self.exploring_action(self.standardize(observation))
        return self.view.action(observation, chosen)

    def exploring_action(self, observation: Tensor) -> Tensor:
        return self.actor(observation).sample(1, self.generator)[0][0]

    def policy(self) -> nn.Module:
        """From unstandardised observations to the algorithm's own actions [B, A]."""
        return Deterministic(self.standardize, self.actor)

    def whole_policy(self) -> nn.Module:
        """What is scored, filmed and loaded."""
        return self.view.policy(self.policy())

    def diagnose(self, observation: Tensor) -> Metrics:
        """Values [B] to map at the unstandardised states that an evaluation visited, and any scalars."""
        return {}

    @torch.no_grad()
    def take_over(self, pretrained: Mapping[str, Tensor]) -> None:
        """Starts from the state of the offline agent. Extra critic outputs start as copies of its one."""
        for name, tensor in self.state_dict().items():
            if name in pretrained:
                tensor.copy_(pretrained[name])
        if "anchor" in self.terms:
            self.anchor.load_state_dict(self.actor.state_dict())
