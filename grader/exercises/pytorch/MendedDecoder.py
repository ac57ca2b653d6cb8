"""MendedDecoder: the second bug hunt's layer, with its heads merged correctly."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.pytorch.SelfAttention import LAYER, STAGES, layer, module_merge, module_output
from grader.exercises.pytorch.torch_split import torch_split
from grader.exercises.pytorch.torch_weights import torch_weights


def MendedDecoder(
    x: Array, qkv_weight: Array, qkv_bias: Array, out_weight: Array, out_bias: Array, num_heads: int
) -> Array:
    """x (batch, n, d_model) -> (batch, n, d_model)"""
    fused = x @ qkv_weight.T + qkv_bias
    q, k, v = torch_split(fused, num_heads)
    heads = torch_weights(q, k, decoder_past(x.shape[1])) @ v
    return module_output(module_merge(heads), out_weight, out_bias)


def decoder_past(n: int) -> Array:
    return np.arange(n)[:, None] >= np.arange(n)


exercise = Exercise(MendedDecoder, takes=LAYER, returns={"output": "batch n d_model"}, stages=STAGES)


@exercise.group("any sizes", points=2)
def any_sizes(draw: Draw) -> Cases:
    yield from (layer(draw, *sizes) for sizes in [(1, 3, 4, 2), (2, 4, 6, 3), (2, 5, 6, 2), (3, 2, 5, 1), (1, 8, 8, 4)])


mistake(
    "decoder-mask-removed",
    "decoder_past",
    "The heads are joined correctly, but every token can see the future. The causal mask was right as it was.",
    lambda n: np.ones((n, n), bool),
)
mistake(
    "decoder-mask-turned",
    "decoder_past",
    "The heads are joined correctly, but now the mask shows each token the future. It was right as it stood.",
    lambda n: np.tri(n, dtype=bool).T,
)


def remasked(past: Function, merge: Function) -> Function:
    """A query that may see no key gets zeros, as it does from PyTorch's function."""

    def wrong(x: Array, weight: Array, bias: Array, out_weight: Array, out_bias: Array, h: int) -> Array:
        q, k, v = torch_split(x @ weight.T + bias, h)
        heads = np.nan_to_num(torch_weights(q, k, past(decoder_past(x.shape[1])))) @ v
        return module_output(merge(heads).reshape(x.shape), out_weight, out_bias)

    return wrong


mistake(
    "decoder-mask-blamed",
    "MendedDecoder",
    "You have changed the mask, which was right, and the bug is still there. The future gets in after the attention: "
    "write down the axes of each tensor from there on.",
    *(remasked(past, np.asarray) for past in (np.logical_not, np.transpose, np.ones_like, lambda m: np.tril(m, -1))),
)
mistake(
    "decoder-mask-hides-self",
    "MendedDecoder",
    "The heads are joined correctly, but now the mask hides each token from itself. It was right as it stood.",
    remasked(lambda past: np.tril(past, -1), module_merge),
)
mistake(
    "decoder-mask-inverted",
    "MendedDecoder",
    "The heads are joined correctly, but now the mask is inverted. It was right as it stood: unlike "
    "nn.MultiheadAttention, this function reads True as 'may attend'.",
    remasked(np.logical_not, module_merge),
)
