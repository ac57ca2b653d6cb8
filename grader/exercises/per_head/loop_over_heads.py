"""loop_over_heads: lesson 1's attention, once for each head."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.one_head.attention import attention
from grader.exercises.splitting.head_columns import head_columns
from manyheads.language import N_


def loop_over_heads(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    """(h, n_q, d_head), (h, n_k, d_head), (h, n_k, d_head) -> output (h, n_q, d_head), weights (h, n_q, n_k)"""
    outputs, weights = zip(*map(attention, q, k, v), strict=True)
    return np.stack(outputs), np.stack(weights)


exercise = Exercise(
    loop_over_heads,
    takes={"q": "h n_q d_head", "k": "h n_k d_head", "v": "h n_k d_head"},
    returns={"output": "h n_q d_head", "weights": "h n_q n_k"},
    leave_out=("softmax-over-first-axis",),
    stages={
        "output": N_("every head's output, with the head axis first"),
        "weights": N_("every head's attention weights, with the head axis first"),
    },
)


def heads(draw: Draw, *shape: int) -> tuple[Array, Array, Array]:
    """q, k and v for (..., h, n_q, n_k, d_head)."""
    *front, n_q, n_k, d_head = shape
    return draw.normal(*front, n_q, d_head), draw.normal(*front, n_k, d_head), draw.normal(*front, n_k, d_head)


@exercise.group("as many queries as keys")
def square(draw: Draw) -> Cases:
    yield from (heads(draw, *shape) for shape in [(2, 3, 3, 2), (3, 3, 3, 3), (4, 2, 2, 5)])


@exercise.group("a different size on each axis")
def rectangular(draw: Draw) -> Cases:
    yield from (heads(draw, *shape) for shape in [(2, 3, 4, 5), (3, 5, 4, 2), (1, 2, 4, 3)])


def each_result(change: Function) -> Function:
    return lambda q, k, v: tuple(map(change, loop_over_heads(q, k, v)))


def only_weights(change: Function) -> Function:
    return lambda q, k, v: (loop_over_heads(q, k, v)[0], change(loop_over_heads(q, k, v)[1]))


mistake(
    "loop-keeps-one-head",
    "loop_over_heads",
    "Only one head's results come back. Is the return inside the loop, or does each pass overwrite the last?",
    *(lambda q, k, v, i=i: attention(q[i], k[i], v[i]) for i in (0, -1)),
    *(lambda q, k, v, i=i: loop_over_heads(q[[i]], k[[i]], v[[i]]) for i in (0, -1)),
)
mistake(
    "loop-head-axis-misplaced",
    "loop_over_heads",
    "Each head's results are right, but the head axis is not the first. Along which axis do you stack them?",
    *(lambda q, k, v, i=i: tuple(np.moveaxis(r, 0, i) for r in loop_over_heads(q, k, v)) for i in (1, 2)),
)
mistake(
    "loop-joins-heads",
    "loop_over_heads",
    "The heads' results are joined into one matrix. They should be stacked along a new axis.",
    *(lambda q, k, v, i=i: tuple(np.concatenate(r, axis=i) for r in loop_over_heads(q, k, v)) for i in (0, 1)),
)
mistake(
    "loop-reuses-head-0",
    "loop_over_heads",
    "Every pass uses head 0's queries, keys or values, or every head is given head 0's results. "
    "Head i should use only slice i of each.",
    lambda q, k, v: loop_over_heads(*(x[[0] * len(x)] for x in (q, k, v))),
    lambda q, k, v: loop_over_heads(q, k[[0] * len(k)], v[[0] * len(v)]),
    lambda q, k, v: loop_over_heads(q, k, v[[0] * len(v)]),
    lambda q, k, v: loop_over_heads(q, k[[0] * len(k)], v),
)
mistake(
    "loop-repeats-last-head",
    "loop_over_heads",
    "Every head holds the last head's results, or uses its keys or values. "
    "Does each pass write to a place of its own, and is a variable left over from an earlier loop?",
    each_result(lambda r: r[[-1] * len(r)]),
    only_weights(lambda w: w[[-1] * len(w)]),
    lambda q, k, v: loop_over_heads(q, k, v[[-1] * len(v)]),
    lambda q, k, v: loop_over_heads(q, k[[-1] * len(k)], v[[-1] * len(v)]),
)
mistake(
    "loop-skips-a-head",
    "loop_over_heads",
    "The first or the last head is left out, or left at 0. "
    "Heads are counted from 0, and the loop has to reach them all.",
    each_result(lambda r: r[1:]),
    each_result(lambda r: r[:-1]),
    each_result(lambda r: np.concatenate([0 * r[:1], r[1:]])),
    each_result(lambda r: np.concatenate([r[:-1], 0 * r[:1]])),
)
mistake(
    "loop-pools-heads",
    "loop_over_heads",
    "The heads' maps or outputs are averaged or added. "
    "The heads never mix here: each keeps its own map, and its own output.",
    each_result(lambda r: r.mean(axis=0)),
    each_result(lambda r: r.sum(axis=0)),
    only_weights(lambda w: w.mean(axis=0)),
    lambda q, k, v: ((w := loop_over_heads(q, k, v)[1]).mean(axis=0) @ v, w),
    lambda q, k, v: ((w := loop_over_heads(q, k, v)[1].mean(axis=0)) @ v, w),
    each_result(lambda r: np.stack([r.sum(axis=0)] * len(r))),
)
mistake(
    "loop-keeps-one-map",
    "loop_over_heads",
    "The output is right, but the weights are those of a single head. Every head's have to be kept, and returned.",
    *(only_weights(lambda w, i=i: w[i]) for i in (0, -1)),
)
mistake(
    "loop-merges-heads-first",
    "loop_over_heads",
    "One head meets another's keys: the slices are joined before attention, or each is paired with all the others. "
    "Head i should use only slice i of each.",
    lambda q, k, v: attention(*map(np.hstack, (q, k, v))),
    lambda q, k, v: attention(*map(np.vstack, (q, k, v))),
    lambda q, k, v: loop_over_heads(q, *(np.stack([np.vstack(x)] * len(x)) for x in (k, v))),
    lambda q, k, v: loop_over_heads(q.repeat(len(q), axis=0), *(np.tile(x, (len(q), 1, 1)) for x in (k, v))),
)
mistake(
    "loop-over-tokens",
    "loop_over_heads",
    "The loop runs over the tokens or the features, so the heads attend to one another. "
    "The heads are on the first axis.",
    lambda q, k, v: loop_over_heads(*(x.swapaxes(0, 1)[np.arange(q.shape[1])] for x in (q, k, v))),
    lambda q, k, v: loop_over_heads(*(np.moveaxis(x, -1, 0) for x in (q, k, v))),
)
mistake(
    "loop-splits-again",
    "loop_over_heads",
    "Each pass takes only some of the columns. q, k and v are split already: a head is a slice along the first axis.",
    lambda q, k, v: loop_over_heads(
        *(np.stack([head_columns(x[i], len(x), i) for i in range(len(x))]) for x in (q, k, v))
    ),
)
mistake(
    "loop-heads-out-of-order",
    "loop_over_heads",
    "Each head's results are right, but the heads are in another order. Head 0 comes first, and is slice 0.",
    each_result(lambda r: r[::-1]),
    each_result(lambda r: np.roll(r, 1, axis=0)),
)
mistake(
    "loop-flattens",
    "loop_over_heads",
    "Each head's results are right, but they are run together into one long row, as np.append does with no axis. "
    "They should be stacked along a new axis.",
    each_result(np.ravel),
)
mistake(
    "scale-from-d-model",
    "loop_over_heads",
    "The scores are divided by the square root of d_model, the width of all the heads together. "
    "Each dot product runs over one head's features only.",
    lambda q, k, v: loop_over_heads(q / np.sqrt(len(q)), k, v),
)
