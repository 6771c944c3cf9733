"""A Q-ensemble with stacked weights. Members share no layer: their disagreement is the signal."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from o2o.nets.kernels import layer, prefers_onednn
from o2o.nets.layers import orthogonal_weights, register

# On the CPU, activations larger than this many floats leave the cache, and one big pass loses to many small.
CPU_BLOCK_FLOATS = 1 << 18
# oneDNN blocks its products itself, and bfloat16 takes half the room, so there fewer calls win.
BFLOAT16_BLOCK_FLOATS = 5 << 17


class Layers(NamedTuple):
    weights: Sequence[Tensor]
    biases: Sequence[Tensor]
    gains: Sequence[Tensor]  # empty without LayerNorm
    norm_biases: Sequence[Tensor]

    def by_member(self) -> list["Layers"]:
        """Matrices and vectors."""
        weights = [weight.unbind() for weight in self.weights]
        vectors = [[vector.flatten(1).unbind() for vector in group] for group in self[1:]]
        return [
            Layers(*([each[member] for each in group] for group in (weights, *vectors)))
            for member in range(len(weights[0]))
        ]


class Ensemble(nn.Module):
    """E members with H outputs each. Values come back as [H, E, N, B] for N actions at each of B states."""

    output_affine: Tensor

    def __init__(
        self,
        *,
        observation_size: int,
        action_size: int,
        members: int,
        hidden: Sequence[int],
        layer_norm: bool | Literal["after_relu"],
        generator: torch.Generator,
        precision: str = "float32",
        outputs: int = 1,
        output_scale: float = 1.0,
        output_shift: float = 0.0,
    ) -> None:
        super().__init__()
        self.members, self.outputs = members, outputs
        self._widest, self._precision = max(hidden), precision
        self._relu_first = layer_norm is not True
        sizes = [observation_size + action_size, *hidden, 1]
        drawn = [orthogonal_weights(sizes, generator) for _ in range(members)]
        weights = [torch.stack(each) for each in zip(*drawn, strict=True)]
        weights[-1] = weights[-1].repeat(1, 1, outputs)
        self.weights = register(self, "weight", weights)
        self.biases = register(self, "bias", [torch.zeros(members, 1, w.shape[-1]) for w in weights])
        normed = hidden if layer_norm else []
        self.norm_gains = register(self, "norm_gain", [torch.ones(members, 1, n) for n in normed])
        self.norm_biases = register(self, "norm_bias", [torch.zeros(members, 1, n) for n in normed])
        self.register_buffer("output_affine", torch.tensor([output_scale, output_shift]))

    def forward(self, observation: Tensor, actions: Tensor) -> Tensor:
        """`actions` is [N, B, A], or [E, N, B, A] to give each member its own."""
        # The gradient for an action is the actor's whole signal, and rounding flips ReLUs along its way.
        return self._values(self._layers(exact=actions.requires_grad), observation, actions, many=False)

    def values(self, observation: Tensor, action: Tensor) -> Tensor:
        """The first output for one action [B, A] per state, as [E, B]."""
        return self(observation, action.unsqueeze(0))[0, :, 0]

    def in_blocks(self, observation: Tensor, actions: Tensor) -> Tensor:
        """`forward` for many actions [N, B, A]: on the CPU, a member and a cache-sized block at a time."""
        return self._values(self._layers(), observation, actions, many=True)

    @torch.no_grad()
    def score(self, observation: Tensor, actions: Tensor) -> Tensor:
        """Values without gradient, for many actions [N, B, A]."""
        return self.in_blocks(observation, actions)

    @torch.no_grad()
    def score_members(self, members: Tensor, observation: Tensor, actions: Tensor) -> Tensor:
        """`score`, at the cost of only the members with these indices."""
        chosen = Layers(*([tensor.index_select(0, members) for tensor in group] for group in self._layers()))
        return self._values(chosen, observation, actions, many=True)

    def _layers(self, exact: bool = False) -> Layers:
        weights, biases = self.weights, self.biases
        if self._precision == "bfloat16" and not exact:
            weights = (weights[0].repeat(1, 2, 1), *weights[1:])  # for both parts of `_in_two_parts`
            # Not the last layer: in bfloat16, values near 300 are 2 apart.
            weights, biases = (
                (*(tensor.bfloat16() for tensor in group[:-1]), group[-1]) for group in (weights, biases)
            )
        return Layers(weights, biases, self.norm_gains, self.norm_biases)

    def _values(self, layers: Layers, observation: Tensor, actions: Tensor, many: bool) -> Tensor:
        x = _join(observation, actions)
        in_bfloat16 = layers.weights[0].dtype == torch.bfloat16
        x = _in_two_parts(x) if in_bfloat16 else x
        x = x.expand(len(layers.weights[0]), -1, -1)
        members, rows, _ = x.shape
        leaves_cache = many and x.is_cpu and members * rows * self._widest > CPU_BLOCK_FLOATS
        if leaves_cache or prefers_onednn(x, rows * self._widest**2):  # whose layer is not batched
            block = max(1, (BFLOAT16_BLOCK_FLOATS if in_bfloat16 else CPU_BLOCK_FLOATS) // self._widest)
            outputs = [
                torch.cat([self._outputs(each, own) for each in inputs.split(block)], -1)
                for inputs, own in zip(x, layers.by_member(), strict=True)
            ]
            raw = torch.stack(outputs)
        else:
            raw = self._outputs(x, layers)
        scale, shift = self.output_affine
        return torch.addcmul(shift, raw, scale).transpose(0, 1).unflatten(-1, (-1, len(observation)))

    def _outputs(self, x: Tensor, layers: Layers) -> Tensor:
        """From [rows, inputs] to [H, rows] for one member, or the same with a first axis for all."""
        for index, (weight, bias) in enumerate(zip(layers.weights[:-1], layers.biases, strict=False)):
            in_tf32 = index > 0 and x.is_cuda and self._precision == "tf32"
            x = layer(x.to(weight.dtype), weight, bias, self._relu_first, in_tf32)
            if layers.gains:
                x = _normalized(x, layers.gains[index], layers.norm_biases[index])
            x = x if self._relu_first else x.relu_()
        return _output(x, layers.weights[-1], layers.biases[-1])


def _normalized(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    if gain.ndim == 1:  # the kernel takes in only one member's
        return functional.layer_norm(x, x.shape[-1:], gain, bias)
    return torch.addcmul(bias, functional.layer_norm(x, x.shape[-1:]), gain)


def _output(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """Transposed, because BLAS is several times slower at a product with only one or two columns."""
    affine, last = torch.addmm if x.ndim == 2 else torch.baddbmm, weight.mT.contiguous()
    if x.requires_grad:  # but a transposed gradient would cost the last ReLU more than that saves
        return affine(bias, x.float(), last.mT).mT
    return affine(torch.atleast_2d(bias).mT, last, x.float().mT)


def _in_two_parts(x: Tensor) -> Tensor:
    """In bfloat16, beside what that rounded away. Alone, it would space positions near 32 by 0.25."""
    rounded = x.bfloat16()
    return torch.cat([rounded, (x - rounded).bfloat16()], -1)


def _join(observation: Tensor, actions: Tensor) -> Tensor:
    return torch.cat([observation.expand(*actions.shape[:-1], -1), actions], -1).flatten(-3, -2)
