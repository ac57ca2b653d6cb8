"""head_scores: every head's scaled scores in one product."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from grader.exercises.one_head.attention import dot_products, score_scale
from grader.exercises.one_head.softmax import softmax
from grader.exercises.per_head.loop_over_heads import heads
from manyheads.language import N_


def head_scores(q: Array, k: Array) -> Array:
    """(..., h, n_q, d_head), (..., h, n_k, d_head) -> (..., h, n_q, n_k)"""
    return dot_products(q, k) / score_scale(q, k)


exercise = Exercise(
    head_scores,
    takes={"q": "... h n_q d_head", "k": "... h n_k d_head"},
    returns={"scores": "... h n_q n_k"},
    stages={"scores": N_("each head's scaled scores, with a row for each query and a column for each key")},
)


@exercise.group("plain")
def plain(draw: Draw) -> Cases:
    for shape in [(2, 2, 2, 3), (3, 3, 3, 3), (2, 3, 4, 5), (4, 5, 3, 2), (1, 2, 4, 3)]:
        yield heads(draw, *shape)[:2]


@exercise.group("batched")
def batched(draw: Draw) -> Cases:
    for shape in [(2, 3, 4, 5, 6), (3, 2, 4, 4, 5), (2, 2, 2, 2, 2), (2, 3, 2, 3, 4, 5), (1, 3, 2, 4, 5)]:
        yield heads(draw, *shape)[:2]


mistake(
    "scale-from-d-model",
    "head_scores",
    "The scores are divided by the square root of d_model, the width of all the heads together. "
    "Each dot product runs over one head's features only.",
    lambda q, k: head_scores(q, k) / np.sqrt(q.shape[-3]),
)
mistake(
    "scale-from-d-model-without-root",
    "head_scores",
    "The scores are divided by d_model, the width of all the heads together, and with no square root. "
    "Each dot product runs over one head's features only.",
    lambda q, k: dot_products(q, k) / (q.shape[-3] * q.shape[-1]),
)
mistake(
    "scale-from-head-count",
    "head_scores",
    "The scale uses the number of heads. It should depend on how wide each head is. Which axis is that?",
    lambda q, k: dot_products(q, k) / np.sqrt(q.shape[-3]),
    lambda q, k: dot_products(q, k) / q.shape[-3],
)
mistake(
    "scale-split-twice",
    "head_scores",
    "The scale is too small by the root of the number of heads, as if h were divided out once too often. "
    "How many features does each dot product run over?",
    lambda q, k: head_scores(q, k) * np.sqrt(q.shape[-3]),
    lambda q, k: dot_products(q, k) / np.sqrt(q.shape[-1] // q.shape[-3]),
)
mistake(
    "scale-from-fixed-axis",
    "head_scores",
    "The scale reads a size from an axis counted from the front, which changes meaning with the number of batch axes. "
    "d_head is always last.",
    *(lambda q, k, i=i: dot_products(q, k) / np.sqrt(q.shape[i]) for i in (0, 1, 2)),
    *(lambda q, k, i=i: dot_products(q, k) / np.sqrt(k.shape[i]) for i in (1, 2)),
)
mistake(
    "keys-fully-transposed",
    "head_scores",
    "k.T reverses all the axes of k, the head axis included. Only the last two should trade places.",
    lambda q, k: q @ k.T / score_scale(q, k),
)
mistake(
    "scores-across-heads",
    "head_scores",
    "Each head's queries are compared with every head's keys. Unlike @, np.dot does not keep leading axes paired.",
    lambda q, k: np.dot(q, np.swapaxes(k, -1, -2)) / score_scale(q, k),
)
mistake(
    "scores-summed-over-heads",
    "head_scores",
    "The heads' scores are added together, which makes them one wide head again. Each head keeps a table of its own.",
    lambda q, k: head_scores(q, k).sum(axis=-3),
    lambda q, k: head_scores(q, k).sum(axis=-3, keepdims=True),
    lambda q, k: head_scores(q, k).mean(axis=-3, keepdims=True),
)
mistake(
    "heads-share-keys",
    "head_scores",
    "Every head is scored against head 0's keys. Head i's queries belong with head i's keys.",
    lambda q, k: head_scores(q, k[..., :1, :, :]),
)
mistake(
    "scores-through-softmax",
    "head_scores",
    "The scores have been through a softmax already. This exercise stops one step earlier.",
    lambda q, k: softmax(head_scores(q, k)),
    inherited=False,  # from here on, it is the same as softmax-twice
)
mistake(
    "scale-measured",
    "head_scores",
    "The dot products are divided by their own measured spread. "
    "The scale depends on the width of a key, and not on the numbers in it.",
    *(
        lambda q, k, axis=axis: (dots := dot_products(q, k)) / dots.std(axis, keepdims=True)
        for axis in (None, -1, (-2, -1))
    ),
    lambda q, k: (dots := dot_products(q, k)) / dots.var(),
    inherited=False,
)
mistake(
    "root-of-the-scores",
    "head_scores",
    "The square root is taken of the dot products too, so the negative ones become NaN. "
    "Only the width goes under the root.",
    lambda q, k: np.sqrt(dot_products(q, k) / q.shape[-1]),
    inherited=False,
)
mistake(
    "scores-only-own-key",
    "head_scores",
    "Each query is compared only with the key at its own position. Every query needs a score for every key.",
    *(lambda q, k, keep=keep: (q * k).sum(axis=-1, keepdims=keep) / score_scale(q, k) for keep in (False, True)),
    inherited=False,
)
mistake(
    "scores-of-one-head",
    "head_scores",
    "Only one head's scores are there. Every head needs its own table. If you use a loop, does each pass overwrite "
    "the last?",
    *(lambda q, k, i=i: head_scores(q, k)[..., i, :, :] for i in (0, -1)),
    lambda q, k: head_scores(q, k)[..., [-1] * q.shape[-3], :, :],
    inherited=False,
)
mistake(
    "scale-from-key-lengths",
    "head_scores",
    "The dot products are divided by the length of each key as a vector. "
    "The scale depends on how many features a key has, and not on the numbers in it.",
    lambda q, k: dot_products(q, k / np.linalg.norm(k, axis=-1, keepdims=True)),
    inherited=False,
)
