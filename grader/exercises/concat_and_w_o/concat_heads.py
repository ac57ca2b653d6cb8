"""concat_heads: the split, undone."""

import numpy as np

from grader.draw import Draw, numbered
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def concat_heads(x: Array) -> Array:
    """(..., h, n, d_head) -> (..., n, h * d_head)"""
    *batch, h, n, d_head = x.shape
    return x.swapaxes(-3, -2).reshape(*batch, n, h * d_head)


exercise = Exercise(
    concat_heads,
    takes={"x": "... h n d_head"},
    returns={"joined": "... n d_model"},
    stages={"joined": N_("the heads side by side, with a row for each token")},
)


@exercise.group("plain")
def plain(draw: Draw) -> Cases:
    yield (numbered(2, 3, 2),)
    yield from ((draw.normal(*shape),) for shape in [(2, 5, 3), (4, 2, 3), (3, 3, 3), (3, 3, 2), (8, 3, 2)])


@exercise.group("batched")
def batched(draw: Draw) -> Cases:
    for shape in [(4, 2, 5, 3), (3, 3, 2, 4), (2, 2, 2, 2), (2, 3, 4, 5, 2), (2, 1, 2, 2, 3, 2)]:
        yield (draw.normal(*shape),)


@exercise.group("axes of length 1")
def length_one(draw: Draw) -> Cases:
    yield from ((draw.normal(*shape),) for shape in [(1, 3, 5), (2, 1, 3, 4), (3, 1, 5), (3, 5, 1), (1, 2, 5, 3)])


def as_joined(moved: Array, x: Array) -> Array:
    return moved.reshape(concat_heads(x).shape)


def overlapping(x: Array) -> Array:
    joined = np.zeros_like(concat_heads(x))
    for i in range(x.shape[-3]):
        joined[..., i : i + x.shape[-1]] = x[..., i, :, :]
    return joined


ONLY_RESHAPED = mistake(
    "concat-only-reshapes",
    "concat_heads",
    "The concatenation has the right shape, but token 0's row is filled with several tokens of head 0. "
    "A reshape never moves data. Which axes have to be neighbours before they can merge?",
    lambda x: as_joined(x, x),
)
INTERLEAVED = mistake(
    "concat-interleaves",
    "concat_heads",
    "The concatenation interleaves the heads' columns: first every head's column 0, then every head's column 1. "
    "Each head's columns should stay together.",
    lambda x: as_joined(np.moveaxis(x, -3, -1), x),
)
mistake(
    "concat-swaps-first-axes",
    "concat_heads",
    "The concatenation swaps axes 0 and 1, which are heads and tokens only when there is no batch axis. "
    "Count axes from the end.",
    lambda x: as_joined(x.swapaxes(0, 1), x),
    lambda x: (s := x.swapaxes(0, 1)).reshape(*s.shape[:-2], -1),
)
mistake(
    "concat-swaps-axes-1-and-2",
    "concat_heads",
    "The concatenation swaps axes 1 and 2, which are heads and tokens only with exactly one batch axis. "
    "Count axes from the end.",
    lambda x: as_joined(x.swapaxes(1, 2), x),
    lambda x: (s := x.swapaxes(1, 2)).reshape(*s.shape[:-2], -1),
)
mistake(
    "concat-swaps-wrong-axes",
    "concat_heads",
    "The concatenation moves the wrong axes before it reshapes, so a row mixes several tokens. "
    "Write down the name of each axis after each step.",
    lambda x: as_joined(x.swapaxes(-1, -2), x),
    lambda x: as_joined(x.swapaxes(-1, -3), x),
    lambda x: as_joined(x.T, x),
    lambda x: as_joined(np.moveaxis(x, -1, -3), x),
)
LAST_TWO_MERGED = mistake(
    "concat-merges-tokens",
    "concat_heads",
    "The token axis is merged with another, or dropped. "
    "In the concatenation only h and d_head should merge, and each token keeps its row, even if there is just one.",
    lambda x: x.reshape(*x.shape[:-2], -1),
    lambda x: x.reshape(*x.shape[:-3], -1, x.shape[-1]),
    lambda x: concat_heads(x).reshape(*x.shape[:-3], -1),
)
mistake(
    "concat-joins-first-axis",
    "concat_heads",
    "Where the heads are brought together, the first axis is taken for theirs. With a batch in front, it is not.",
    lambda x: np.concatenate(list(x), axis=-1),
    lambda x: np.hstack(list(x)),
)
mistake(
    "concat-not-merged",
    "concat_heads",
    "The axes are in the right order, but h and d_head are still two axes. They have to become one.",
    lambda x: x.swapaxes(-3, -2),
)
mistake(
    "concat-adds-heads",
    "concat_heads",
    "The heads are added or averaged. They should be laid side by side, so that nothing is lost.",
    lambda x: x.sum(axis=-3),
    lambda x: x.mean(axis=-3),
    lambda x: np.tile(x.mean(axis=-3), x.shape[-3]),
    lambda x: np.tile(x.sum(axis=-3), x.shape[-3]),
)
mistake(
    "concat-reverses-heads",
    "concat_heads",
    "The concatenation puts the heads in reverse order. Head 0 owns the first columns.",
    lambda x: concat_heads(np.flip(x, axis=-3)),
)
mistake(
    "concat-merges-batch",
    "concat_heads",
    "The concatenation folds the batch axes into one, or into the tokens. They have to come out as they went in.",
    lambda x: (c := concat_heads(x)).reshape(-1, *c.shape[-2:]),
    lambda x: (c := concat_heads(x)).reshape(-1, c.shape[-1]),
)
mistake(
    "concat-transposed",
    "concat_heads",
    "The concatenation has a column for each token. It should have a row for each.",
    lambda x: concat_heads(x).swapaxes(-1, -2),
)
mistake(
    "concat-reshapes-then-swaps",
    "concat_heads",
    "The concatenation merges axes first and moves them afterwards, when the tokens are mixed already. "
    "A reshape may only join axes that are neighbours.",
    lambda x: x.reshape(*x.shape[:-3], -1, x.shape[-2]).swapaxes(-1, -2),
    lambda x: as_joined(x.reshape(x.swapaxes(-3, -2).shape).swapaxes(-3, -2), x),
)
mistake(
    "concat-keeps-one-head",
    "concat_heads",
    "Only one head reaches the concatenation. Each head has to fill columns of its own.",
    *(lambda x, i=i: x[..., i, :, :] for i in (0, -1)),
    *(lambda x, i=i: np.tile(x[..., i, :, :], x.shape[-3]) for i in (0, -1)),
    *(
        lambda x, i=i: np.pad(x[..., i, :, :], [(0, 0)] * (x.ndim - 2) + [(0, (x.shape[-3] - 1) * x.shape[-1])])
        for i in (0, -1)
    ),
)
mistake(
    "concat-overlaps",
    "concat_heads",
    "In the concatenation, head i starts at column i, so each head overwrites part of the one before. "
    "How many columns do the heads before it take up?",
    overlapping,
)
mistake(
    "concat-extra-block",
    "concat_heads",
    "The concatenation has one block too many, in front of head 0. "
    "What does your result hold before the first head is joined to it?",
    *(lambda x, c=c: np.concatenate([c * x[..., 0, :, :], concat_heads(x)], axis=-1) for c in (0, 1)),
    inherited=False,
)
mistake(
    "concat-reads-by-column",
    "concat_heads",
    "The concatenation reshapes in column order, as MATLAB does, which mixes tokens and heads. "
    "No order of reading replaces moving the head axis.",
    lambda x: x.reshape(concat_heads(x).shape, order="F"),
    inherited=False,
)
