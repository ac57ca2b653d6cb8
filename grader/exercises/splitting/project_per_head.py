"""project_per_head: each head projects x with a matrix of its own."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from grader.exercises.one_head.attention import attention
from grader.exercises.splitting.split_heads import split_heads
from manyheads.language import N_


def project_per_head(x: Array, head_weights: Array) -> Array:
    """(n, d_model), (h, d_model, d_head) -> (h, n, d_head)"""
    return x @ head_weights


exercise = Exercise(
    project_per_head,
    takes={"x": "n d_model", "head_weights": "h d_model d_head"},
    returns={"heads": "h n d_head"},
    stages={"heads": N_("x projected by each head's own matrix, with the head axis first")},
)


@exercise.group("two heads")
def two(draw: Draw) -> Cases:
    for n, d_head in [(3, 2), (2, 2), (5, 3)]:
        yield draw.normal(n, 2 * d_head), draw.normal(2, 2 * d_head, d_head)


@exercise.group("any number of heads")
def any_number(draw: Draw) -> Cases:
    for n, h, d_head in [(5, 3, 2), (2, 4, 3), (3, 1, 4), (1, 3, 2)]:
        yield draw.normal(n, h * d_head), draw.normal(h, h * d_head, d_head)


def from_own_columns(x: Array, head_weights: Array) -> Array:
    h = len(head_weights)
    return np.stack(
        [part @ np.split(w, h)[i] for i, (part, w) in enumerate(zip(np.hsplit(x, h), head_weights, strict=True))]
    )


mistake(
    "head-sees-part-of-x",
    "project_per_head",
    "Each head sees only some of the columns of x. "
    "The input is never cut: a head's matrix has a row for every input feature.",
    from_own_columns,
    lambda x, w: split_heads(x, len(w)) @ w[:, : w.shape[-1]],
    lambda x, w: split_heads(x, len(w)) @ w.swapaxes(1, 2),
    lambda x, w: np.tile(split_heads(x, len(w)), len(w)) @ w,
    lambda x, w: x[:, : w.shape[-1]] @ w[:, : w.shape[-1]],
)
mistake(
    "projection-head-axis-misplaced",
    "project_per_head",
    "The projections are right, but the head axis is not the first. Along which axis do you stack them?",
    lambda x, w: np.moveaxis(x @ w, 0, 1),
    lambda x, w: np.moveaxis(x @ w, 0, 2),
)
mistake(
    "projections-joined",
    "project_per_head",
    "The projections are right, but they are joined into one matrix. They should be stacked along a new axis.",
    lambda x, w: np.concatenate(x @ w, axis=0),
    lambda x, w: np.concatenate(x @ w, axis=1),
)
mistake(
    "projection-uses-one-matrix",
    "project_per_head",
    "Only one matrix's result comes back. Every head needs its own, from head_weights[i], and all have to be returned.",
    lambda x, w: x @ w[[0] * len(w)],
    lambda x, w: x @ w[[-1] * len(w)],
    lambda x, w: x @ w[0],
    lambda x, w: x @ w[-1],
)
mistake(
    "projections-added",
    "project_per_head",
    "The heads' projections are added or averaged into one. Each head keeps its own.",
    lambda x, w: (x @ w).sum(axis=0),
    lambda x, w: (x @ w).mean(axis=0),
    lambda x, w: np.stack([(x @ w).mean(axis=0)] * len(w)),
    lambda x, w: np.stack([(x @ w).sum(axis=0)] * len(w)),
)
mistake(
    "projection-only-cuts",
    "project_per_head",
    "x is cut into heads and never projected. Each head's result is all of x times that head's matrix.",
    lambda x, w: split_heads(x, len(w)),
    lambda x, w: x.reshape(len(w), len(x), -1),
)
mistake(
    "projection-scrambled-by-reshape",
    "project_per_head",
    "A reshape is used to join the heads' matrices, or to part their results, and it mixes the heads up. "
    "A reshape keeps the numbers in their old order, so it cannot move the head axis.",
    lambda x, w: split_heads(x @ w.reshape(x.shape[1], -1), len(w)),
    lambda x, w: (x @ w.reshape(x.shape[1], -1)).reshape(len(w), len(x), -1),
    lambda x, w: (x @ np.hstack(w)).reshape(len(w), len(x), -1),
)
mistake(
    "projection-goes-on-to-attend",
    "project_per_head",
    "The projections go on into attention. This exercise stops at the projections.",
    lambda x, w: np.stack([attention(head, head, head)[0] for head in x @ w]),
)
mistake(
    "projection-shares-out-tokens",
    "project_per_head",
    "Each head projects only some of the tokens. Every head gets all n of them.",
    lambda x, w: np.stack([x[i] @ w[i] for i in range(len(w))]),
    lambda x, w: np.stack(np.split(x, len(w))) @ w,
)
