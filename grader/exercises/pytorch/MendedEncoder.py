"""MendedEncoder: the first bug hunt's layer, with dropout that stops in eval()."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from grader.exercises.pytorch.SelfAttention import (
    LAYER,
    MODE,
    SIZES,
    layer,
    module_dropout,
    module_merge,
    module_output,
)
from grader.exercises.pytorch.SelfAttention import exercise as whole_layer
from grader.exercises.pytorch.torch_split import torch_split
from grader.exercises.pytorch.torch_weights import torch_weights
from manyheads.language import N_


def MendedEncoder(
    x: Array,
    in_weight: Array,
    in_bias: Array,
    out_weight: Array,
    out_bias: Array,
    num_heads: int,
    dropout: float,
    training: bool,
) -> Array:
    """x (batch, n, d_model) -> (batch, n, d_model)"""
    q, k, v = torch_split(x @ in_weight.T + in_bias, num_heads)
    attended = module_output(module_merge(torch_weights(q, k) @ v), out_weight, out_bias)
    return module_dropout(attended, dropout, training)


THEIR_NAMES = ("x", "in_proj_weight", "in_proj_bias", "out_proj.weight", "out_proj.bias", "num_heads")

exercise = Exercise(
    MendedEncoder,
    takes=dict(zip(THEIR_NAMES, LAYER.values(), strict=True)) | MODE,
    returns={"output": "batch n d_model"},
    stages={
        "attended": N_("the output of the attention layer, before dropout"),
        "output": N_("the attention layer's output, with dropout in training and without it in evaluation"),
    },
    leave_out=tuple(m.id for m in whole_layer.mistakes),  # nn.MultiheadAttention does the attention here
)


@exercise.group("both modes")
def both_modes(draw: Draw) -> Cases:
    for sizes in SIZES[:2]:
        yield from ((*layer(draw, *sizes), dropout, training) for dropout in (1.0, 0.0) for training in (False, True))


mistake(
    "encoder-still-drops",
    "MendedEncoder",
    "After eval(), the output is still dropped or scaled. Neither F.dropout nor an nn.Dropout that is made inside "
    "forward knows which mode the layer is in. The layer itself does, and forward has only to read that.",
    lambda right, *args: right(*args[:-1], True),
)
mistake(
    "encoder-dropout-removed",
    "MendedEncoder",
    "Now dropout never acts. The output is repeatable, but the layer is meant to keep its dropout in training. "
    "Is dropout's result kept, and does it follow the mode? eval() sets the mode, and does not report it.",
    lambda right, *args: right(*args[:-1], False),
)
mistake(
    "encoder-dropout-moved",
    "MendedEncoder",
    "Dropout now stops after eval(), but it has moved to the input or into the attention. "
    "In training, this layer should do just what it did before: drop from its output.",
    lambda right, x, *args: right(module_dropout(x, *args[-2:]), *args[:-1], False),
    lambda right, x, *args: np.broadcast_to(args[3], x.shape) if all(args[-2:]) else right(x, *args),
)
mistake(
    "encoder-modes-swapped",
    "MendedEncoder",
    "Dropout acts in eval() and stops in training. It should be the other way round.",
    lambda right, *args: right(*args[:-1], not args[-1]),
)
