"""A Q-ensemble with stacked weights. Members share no layer: their disagreement is the signal."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from o2o.nets.layers import orthogonal_weights, register
from o2o.nets.tf32 import tf32_product

# On the CPU, activations larger than this many floats leave the cache, and one big pass loses to many small.
CPU_BLOCK_FLOATS = 1 << 18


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
        layer_norm: bool,
        generator: torch.Generator,
        precision: str = "float32",
        outputs: int = 1,
        output_scale: float = 1.0,
        output_shift: float = 0.0,
    ) -> None:
        super().__init__()
        self.members, self.outputs = members, outputs
        self._widest, self._precision = max(hidden), precision
        sizes = [observation_size + action_size, *hidden, 1]
        drawn = [orthogonal_weights(sizes, generator) for _ in range(members)]
        weights = [torch.stack(layer) for layer in zip(*drawn, strict=True)]
        weights[-1] = weights[-1].repeat(1, 1, outputs)
        self.weights = register(self, "weight", weights)
        self.biases = register(self, "bias", [torch.zeros(members, 1, w.shape[-1]) for w in weights])
        normed = hidden if layer_norm else []
        self.norm_gains = register(self, "norm_gain", [torch.ones(members, 1, n) for n in normed])
        self.norm_biases = register(self, "norm_bias", [torch.zeros(members, 1, n) for n in normed])
        self.register_buffer("output_affine", torch.tensor([output_scale, output_shift]))

    def forward(self, observation: Tensor, actions: Tensor) -> Tensor:
        """One batched pass. `actions` is [N, B, A], or [E, N, B, A] to give each member its own."""
        inputs = _join(observation, actions).expand(self.members, -1, -1)
        return self._as_values(self._run(inputs, *self._layers()), len(observation))

    @torch.no_grad()
    def score_members(self, members: Tensor, observation: Tensor, actions: Tensor) -> Tensor:
        """`score`, at the cost of only the members with these indices."""
        layers = [[tensor.index_select(0, members) for tensor in group] for group in self._layers()]
        inputs = _join(observation, actions).expand(len(members), -1, -1)
        return self._as_values(self._run(inputs, *layers), len(observation))

    def values(self, observation: Tensor, action: Tensor) -> Tensor:
        """The first output for one action [B, A] per state, as [E, B]."""
        return self(observation, action.unsqueeze(0))[0, :, 0]

    @torch.no_grad()
    def score(self, observation: Tensor, actions: Tensor) -> Tensor:
        """Values without gradient, for many actions [N, B, A]."""
        return self.in_blocks(observation, actions)

    def in_blocks(self, observation: Tensor, actions: Tensor) -> Tensor:
        """`forward` for many actions [N, B, A]: on the CPU, a member and a cache-sized block at a time."""
        rows = actions.shape[0] * actions.shape[1]
        if actions.is_cuda or self.members * rows * self._widest <= CPU_BLOCK_FLOATS:
            return self(observation, actions)
        blocks = _join(observation, actions).split(max(1, CPU_BLOCK_FLOATS // self._widest))
        layers, outputs = [[tensor.unbind() for tensor in group] for group in self._layers()], []
        for member in range(self.members):
            own = [[tensor[member] for tensor in group] for group in layers]
            outputs.append(torch.cat([self._run(block, *own) for block in blocks], -1))
        return self._as_values(torch.stack(outputs), len(observation))

    def _layers(self) -> Sequence[Sequence[Tensor]]:
        weights, biases = self.weights, self.biases
        if self._precision == "bfloat16":
            # Not the first or last layer: bfloat16 would blur positions, and values near 300 are 2 apart.
            weights, biases = (
                (group[0], *(tensor.bfloat16() for tensor in group[1:-1]), group[-1])
                for group in (weights, biases)
            )
        return weights, biases, self.norm_gains, self.norm_biases

    def _run(
        self,
        x: Tensor,
        weights: Sequence[Tensor],
        biases: Sequence[Tensor],
        gains: Sequence[Tensor],
        norm_biases: Sequence[Tensor],
    ) -> Tensor:
        """All members from [E, rows, inputs] to [E, H, rows], or one from [rows, inputs] to [H, rows]."""
        affine = torch.baddbmm if x.dim() == 3 else torch.addmm
        for index in range(len(weights) - 1):
            if index and x.is_cuda and self._precision == "tf32":
                x = tf32_product(x, weights[index]).add_(biases[index])
            else:
                x = affine(biases[index], x.to(weights[index].dtype), weights[index])
            if gains:
                x = torch.addcmul(norm_biases[index], functional.layer_norm(x, x.shape[-1:]), gains[index])
            x = x.relu_()
        # Transposed, because BLAS is several times slower at a product with only one or two columns.
        last = weights[-1].mT.contiguous()
        if x.requires_grad:  # but a transposed gradient would cost the last ReLU more than that saves
            return affine(biases[-1], x.float(), last.mT).mT
        return affine(biases[-1].mT, last, x.float().mT)

    def _as_values(self, raw: Tensor, states: int) -> Tensor:
        scale, shift = self.output_affine
        return torch.addcmul(shift, raw, scale).transpose(0, 1).unflatten(-1, (-1, states))


def _join(observation: Tensor, actions: Tensor) -> Tensor:
    return torch.cat([observation.expand(*actions.shape[:-1], -1), actions], -1).flatten(-3, -2)
