"""two_heads: two heads side by side, each with matrices of its own."""

from collections.abc import Sequence

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from grader.exercises.one_head.attention import attention
from grader.exercises.one_head.softmax import softmax
from manyheads.language import N_

Head = Sequence[Array]


def two_heads(x: Array, head_a: Head, head_b: Head) -> Array:
    """x (n, d_model), and (w_q, w_k, w_v) for each head -> (n, 2 * d_v)"""
    return np.concatenate([head_output(x, head_a), head_output(x, head_b)], axis=-1)


def head_output(x: Array, head: Head) -> Array:
    w_q, w_k, w_v = head
    return attention(x @ w_q, x @ w_k, x @ w_v)[0]


exercise = Exercise(
    two_heads,
    takes={"x": "n d_model", "head_a": "", "head_b": ""},
    returns={"output": "n 2*d_v"},
    leave_out=("softmax-over-first-axis",),
    stages={"output": N_("the two heads' outputs side by side, with head_a's on the left")},
)


def case(draw: Draw, n: int, d_model: int, d_k: int, d_v: int) -> tuple[Array, Head, Head]:
    head_a, head_b = ([draw.matrix(d_model, width) for width in (d_k, d_k, d_v)] for _ in range(2))
    return draw.normal(n, d_model), head_a, head_b


@exercise.group("square matrices")
def square(draw: Draw) -> Cases:
    yield from (case(draw, n, d, d, d) for n, d in [(2, 2), (3, 3), (3, 5)])


@exercise.group("narrow matrices", points=2)
def narrow(draw: Draw) -> Cases:
    yield from (case(draw, *sizes) for sizes in [(3, 5, 2, 2), (5, 6, 3, 2), (4, 7, 2, 3)])


def head_map(x: Array, head: Head) -> Array:
    return attention(*(x @ w for w in head))[1]


def blended_by(weights: Array, x: Array, a: Head, b: Head) -> Array:
    return weights @ x @ np.hstack([a[2], b[2]])


def on_columns(x: Array, head: Head, columns: slice) -> Array:
    return head_output(x[:, columns], [w[columns] for w in head])


mistake(
    "heads-added",
    "two_heads",
    "The two outputs are added or averaged, which is one blend again. They have to stay apart, side by side.",
    lambda x, a, b: head_output(x, a) + head_output(x, b),
    lambda x, a, b: (head_output(x, a) + head_output(x, b)) / 2,
)
mistake(
    "heads-not-side-by-side",
    "two_heads",
    "The second head's output is put under the first, or along a new axis. "
    "Each token should keep one row, twice as wide.",
    lambda x, a, b: np.concatenate([head_output(x, a), head_output(x, b)]),
    lambda x, a, b: np.stack([head_output(x, a), head_output(x, b)]),
    lambda x, a, b: np.stack([head_output(x, a), head_output(x, b)], axis=1),
    lambda x, a, b: np.stack([head_output(x, a), head_output(x, b)], axis=2),
)
mistake(
    "heads-in-wrong-order",
    "two_heads",
    "Both outputs are right, but head_b's comes first. head_a's belongs on the left.",
    lambda x, a, b: two_heads(x, b, a),
)
mistake(
    "one-head-twice",
    "two_heads",
    "One head stands in for the other, in whole or in part. Each half comes from its own head's three matrices.",
    lambda x, a, b: two_heads(x, a, a),
    lambda x, a, b: two_heads(x, b, b),
    *(lambda x, a, b, i=i: two_heads(x, a, [*b[:i], a[i], *b[i + 1 :]]) for i in range(3)),
)
mistake(
    "joins-weights",
    "head_output",
    "You join the heads' weights. attention returns two things, and it is the outputs that go side by side.",
    head_map,
)
mistake(
    "joins-both-results",
    "head_output",
    "You join everything that each head returns. That is a pair, (output, weights), and only the output belongs here.",
    lambda x, head: attention(*(x @ w for w in head)),
)
mistake(
    "values-not-projected",
    "head_output",
    "The values are x itself: w_v is never used.",
    lambda x, head: attention(x @ head[0], x @ head[1], x)[0],
)
mistake(
    "heads-merged-into-one",
    "two_heads",
    "The two heads' matrices are joined or added, and attention runs once. "
    "That is one head again, with one row of weights for each token. Each head has to attend by itself.",
    lambda x, a, b: head_output(x, [np.hstack(pair) for pair in zip(a, b, strict=True)]),
    lambda x, a, b: head_output(x, [np.sum(pair, axis=0) for pair in zip(a, b, strict=True)]),
    lambda x, a, b: head_output(x, [np.mean(pair, axis=0) for pair in zip(a, b, strict=True)]),
)
mistake(
    "heads-share-a-map",
    "two_heads",
    "One map blends the values of both heads. "
    "Each head's values belong with the weights from its own queries and keys.",
    lambda x, a, b: blended_by(head_map(x, a), x, a, b),
    lambda x, a, b: blended_by(head_map(x, b), x, a, b),
    lambda x, a, b: blended_by((head_map(x, a) + head_map(x, b)) / 2, x, a, b),
)
mistake(
    "heads-in-series",
    "two_heads",
    "The second head reads the first head's output. The heads do not feed each other: both read x.",
    lambda x, a, b: head_output(head_output(x, a), b),
    lambda x, a, b: np.hstack([head_output(x, a), head_output(head_output(x, a), b)]),
)
mistake(
    "heads-get-half-of-x",
    "two_heads",
    "Each head is given half of x. Both heads read every token and every column, and differ only in their matrices.",
    lambda x, a, b: np.hstack([on_columns(x, a, slice(half := x.shape[1] // 2)), on_columns(x, b, slice(half, None))]),
    lambda x, a, b: np.hstack([head_output(x[: len(x) // 2], a), head_output(x[len(x) // 2 :], b)]),
)
mistake(
    "heads-never-see-x",
    "head_output",
    "The three matrices go into attention as they are, and x is never used. "
    "They are not the queries, keys and values: they make them from x.",
    lambda x, head: attention(*head)[0],
)
mistake(
    "only-one-head-returned",
    "two_heads",
    "Only one head's output comes back. The result holds both, side by side.",
    lambda x, a, b: head_output(x, a),
    lambda x, a, b: head_output(x, b),
)
mistake(
    "heads-scaled-by-d-model",
    "head_output",
    "The scores are scaled by the width of x. The scale follows the width of a head's queries and keys.",
    lambda x, head: softmax(x @ head[0] @ (x @ head[1]).T / np.sqrt(x.shape[1])) @ x @ head[2],
)
mistake(
    "heads-cross-over",
    "two_heads",
    "One head's queries meet the other head's keys. Each head attends with its own three matrices alone.",
    lambda x, a, b: two_heads(x, [a[0], *b[1:]], [b[0], *a[1:]]),
)
mistake(
    "joins-first-rows",
    "two_heads",
    "Only the first token's row comes back. Is [0] applied once too often? Every token keeps its row.",
    lambda x, a, b: two_heads(x, a, b)[0],
)
mistake(
    "joins-projections",
    "head_output",
    "You join the queries, keys and values themselves. A head's output is what attention makes of them.",
    lambda x, head: x @ np.hstack(head),
)
mistake(
    "heads-ignore-matrices",
    "head_output",
    "x itself serves as the queries and the keys, so both heads attend alike. "
    "Each head projects x with its own matrices first.",
    lambda x, head: attention(x, x, x)[0],
    lambda x, head: attention(x, x, x @ head[2])[0],
)
