"""split_heads: all the slices at once."""

import numpy as np

from grader.draw import Draw, numbered
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def split_heads(x: Array, num_heads: int) -> Array:
    """(..., n, d_model) -> (..., h, n, d_head)"""
    *batch, n, d_model = x.shape
    if d_model % num_heads:
        raise ValueError(f"d_model={d_model} cannot be split into {num_heads} equal heads")
    return x.reshape(*batch, n, num_heads, d_model // num_heads).swapaxes(-3, -2)


exercise = Exercise(
    split_heads,
    takes={"x": "... n d_model", "num_heads": ""},
    returns={"heads": "... h n d_head"},
    stages={"heads": N_("every head's columns, with the head axis just before the token axis")},
)


@exercise.group("plain")
def plain(draw: Draw) -> Cases:
    yield numbered(3, 4), 2
    for n, d_model, h in [(5, 6, 2), (2, 12, 4), (3, 9, 3), (3, 6, 3), (3, 16, 8), (6, 6, 2)]:
        yield draw.normal(n, d_model), h


@exercise.group("batched")
def batched(draw: Draw) -> Cases:
    for shape, h in [((4, 5, 6), 2), ((3, 2, 12), 3), ((2, 2, 4), 2), ((2, 3, 5, 8), 4), ((2, 1, 2, 3, 4), 2)]:
        yield draw.normal(*shape), h


@exercise.group("axes of length 1")
def length_one(draw: Draw) -> Cases:
    for shape, h in [((3, 5), 1), ((2, 3, 4), 1), ((1, 12), 3), ((4, 3), 3), ((1, 5, 6), 2)]:
        yield draw.normal(*shape), h


@exercise.group("head counts that do and do not divide", refusals=True)
def uneven(draw: Draw) -> Cases:
    for shape, h in [((3, 10), 2), ((3, 10), 4), ((3, 4), 3), ((2, 3, 7), 2), ((2, 2), 3)]:
        yield draw.normal(*shape), h


def cut(x: Array, h: int) -> Array:
    """(..., n, h, d_head)"""
    return split_heads(x, h).swapaxes(-3, -2)


ONLY_RESHAPED = mistake(
    "split-only-reshapes",
    "split_heads",
    "The split has the right shape, but head 0 holds all of token 0 where it should hold a slice of every token. "
    "A reshape never moves data. Which two axes still have to trade places?",
    lambda x, h: x.reshape(split_heads(x, h).shape),
)
TOKENS_FIRST = mistake(
    "split-leaves-tokens-first",
    "split_heads",
    "The columns are cut correctly, but the token axis is still in front of the head axis: (n, h, d_head). "
    "Attention then runs across the heads of one token.",
    cut,
)
INTERLEAVED = mistake(
    "split-interleaves",
    "split_heads",
    "In the split, each head gets every h-th column where it should get a run of neighbours. "
    "When one axis becomes two, the later one varies fastest. Which of h and d_head should that be?",
    lambda x, h: np.moveaxis(x.reshape(*x.shape[:-1], x.shape[-1] // h, h), -1, -3),
)
mistake(
    "split-heads-before-batch",
    "split_heads",
    "The split puts the head axis first of all, ahead of the batch axes. It belongs just before the token axis.",
    lambda x, h: np.moveaxis(split_heads(x, h), -3, 0),
)
mistake(
    "split-swaps-first-axes",
    "split_heads",
    "The split swaps axes 0 and 1, which are tokens and heads only when there is no batch axis. "
    "Count axes from the end.",
    lambda x, h: cut(x, h).swapaxes(0, 1),
)
mistake(
    "split-swaps-axes-1-and-2",
    "split_heads",
    "The split swaps axes 1 and 2, which are tokens and heads only with exactly one batch axis. "
    "Count axes from the end.",
    lambda x, h: cut(x, h).swapaxes(1, 2),
)
mistake(
    "split-swaps-wrong-axes",
    "split_heads",
    "The columns are cut correctly, but the wrong axes are then exchanged, and d_head is no longer last. "
    "Write down the name of each axis after each step.",
    lambda x, h: cut(x, h).swapaxes(-1, -2),
    lambda x, h: cut(x, h).swapaxes(-1, -3),
    lambda x, h: split_heads(x, h).swapaxes(-1, -2),
    lambda x, h: cut(x, h).T,
    lambda x, h: np.moveaxis(cut(x, h), -1, -3),
)
mistake(
    "split-count-and-width-swapped",
    "split_heads",
    "The split makes d_head slices that are num_heads wide. The two sizes have changed places.",
    lambda x, h: split_heads(x, split_heads(x, h).shape[-1]),
    lambda x, h: x.reshape(*x.shape[:-1], -1, h),
)
mistake(
    "split-reshapes-then-swaps",
    "split_heads",
    "The split reshapes to a layout that the numbers are not in, which mixes the tokens. "
    "The reshape has to come first, in the usual order, and may only cut the last axis in two.",
    lambda x, h: x.reshape(split_heads(x, h).shape).swapaxes(-3, -2),
    lambda x, h: x.swapaxes(-1, -2).reshape(split_heads(x, h).shape),
    lambda x, h: x.reshape(split_heads(x, h).shape, order="F"),
)
mistake(
    "split-cuts-tokens",
    "split_heads",
    "The split shares out the tokens among the heads. "
    "Every head should keep all n tokens, and get a share of the features.",
    lambda x, h: np.stack(np.split(x, h, axis=-2), axis=-3),
    lambda x, h: np.stack(np.split(x, h)),
)
mistake(
    "split-merges-batch",
    "split_heads",
    "The split folds the batch axes into one, or into the head axis. They have to come out as they went in.",
    lambda x, h: (s := split_heads(x, h)).reshape(-1, *s.shape[-3:]),
    lambda x, h: (s := split_heads(x, h)).reshape(-1, *s.shape[-2:]),
    lambda x, h: (s := split_heads(x, h)).reshape(-1, *s.shape[-3:]) if x.ndim > 2 else split_heads(x, h),
)
mistake(
    "split-reverses-heads",
    "split_heads",
    "The split gives the heads in reverse order. Head 0 owns the first columns.",
    lambda x, h: np.flip(split_heads(x, h), axis=-3),
)
mistake(
    "split-repeats-columns",
    "split_heads",
    "In the split, several heads get the same columns. Each head's slice should start where the last one ended.",
    lambda x, h: np.stack([x[..., : split_heads(x, h).shape[-1]]] * h, axis=-3),
    lambda x, h: np.stack([x[..., i : i + split_heads(x, h).shape[-1]] for i in range(h)], axis=-3),
    lambda x, h: split_heads(x, h)[..., [-1] * h, :, :],
)
mistake(
    "split-drops-columns",
    "split_heads",
    "When num_heads does not divide d_model, the columns left over are silently dropped. Raise ValueError there.",
    lambda x, h: split_heads(x[..., : x.shape[-1] // h * h], h),
)
mistake(
    "split-pads-columns",
    "split_heads",
    "When num_heads does not divide d_model, x is padded with zeros. Raise ValueError there.",
    lambda x, h: split_heads(np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, -x.shape[-1] % h)]), h),
)
mistake(
    "split-loses-a-head",
    "split_heads",
    "The split leaves out the first or the last head. Heads are counted from 0, and there are num_heads of them.",
    lambda x, h: split_heads(x, h)[..., 1:, :, :],
    lambda x, h: split_heads(x, h)[..., :-1, :, :],
    inherited=False,
)
mistake(
    "split-stacks-on-axis-1",
    "split_heads",
    "The split puts the head axis at position 1, which is its place only with exactly one batch axis. "
    "Count axes from the end.",
    lambda x, h: np.moveaxis(split_heads(x, h), -3, 1),
)
mistake(
    "split-blanks-columns",
    "split_heads",
    "Each head keeps the full width, with the other heads' columns set to 0. A head should be only d_head wide.",
    lambda x, h: x[..., None, :, :] * np.eye(h).repeat(split_heads(x, h).shape[-1], axis=1)[:, None],
    inherited=False,
)
mistake(
    "split-copies-everything",
    "split_heads",
    "Every head gets a copy of all the columns. It is the projection before the split that reads the whole input. "
    "The split gives each head only its own d_head columns.",
    lambda x, h: np.stack([x] * h, axis=-3),
    lambda x, h: np.stack([x] * len(np.split(x, h, axis=-1)), axis=-3),
    inherited=False,
)
