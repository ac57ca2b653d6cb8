"""attention: one head. Its steps, and their mistakes, serve every later exercise."""

import numpy as np
from numpy.typing import ArrayLike

from grader.draw import EXTREME, Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.one_head.softmax import softmax
from manyheads.language import N_


def attention(q: Array, k: Array, v: Array) -> tuple[Array, Array]:
    """(n_q, d_k), (n_k, d_k), (n_k, d_v) -> output (n_q, d_v), weights (n_q, n_k)"""
    weights = softmax(dot_products(q, k) / score_scale(q, k))
    return blend(weights, v), weights


def dot_products(q: Array, k: Array) -> Array:
    return q @ np.swapaxes(k, -1, -2)


def score_scale(q: Array, k: Array) -> float:
    return np.sqrt(q.shape[-1])


def blend(weights: Array, v: Array) -> Array:
    return weights @ v


exercise = Exercise(
    attention,
    takes={"q": "n_q d_k", "k": "n_k d_k", "v": "n_k d_v"},
    returns={"output": "n_q d_v", "weights": "n_q n_k"},
    leave_out=("softmax-over-first-axis", "softmax-over-axis-1"),  # in a matrix: over the queries, and right
    stages={
        "output": N_("each query's blend of the values"),
        "weights": N_("the attention weights, with a row for each query"),
    },
)


def inputs(draw: Draw, n_q: int, n_k: int, d_k: int, d_v: int) -> tuple[Array, Array, Array]:
    return draw.normal(n_q, d_k), draw.normal(n_k, d_k), draw.normal(n_k, d_v)


def push_apart(q: Array, k: Array, query_signs: ArrayLike, key_signs: ArrayLike) -> None:
    """Move each score to about ±1e4 through feature 0. The other features keep each row's weights unsaturated."""
    size = round(np.sqrt((EXTREME - 10) * np.sqrt(q.shape[-1])), 3)
    q[..., 0], k[..., 0] = size * np.asarray(query_signs), size * np.asarray(key_signs)


@exercise.group("as many queries as keys")
def square(draw: Draw) -> Cases:
    for sizes in [(2, 2, 3, 3), (3, 3, 3, 3), (3, 3, 3, 3), (4, 4, 2, 5), (5, 5, 7, 3)]:
        yield inputs(draw, *sizes)


@exercise.group("a different size on each axis", points=2)
def rectangular(draw: Draw) -> Cases:
    for sizes in [(2, 3, 5, 4), (5, 3, 2, 6), (2, 4, 3, 3), (1, 5, 6, 2), (4, 1, 3, 5), (3, 5, 1, 2), (3, 4, 2, 1)]:
        yield inputs(draw, *sizes)


@exercise.group("extreme scores")
def extreme(draw: Draw) -> Cases:
    # Scores near 400 survive exp, but not a shift the wrong way. That tells the two apart when both end in NaN.
    for query_signs, key_signs in [([1, -1, 0, 0.04, -0.04], [1, 1, 1]), ([1.0, -1.0], [1, -1, 1])]:
        q, k, v = inputs(draw, len(query_signs), len(key_signs), 5, 2)
        push_apart(q, k, query_signs, key_signs)
        yield q, k, v


mistake(
    "queries-and-keys-swapped",
    "dot_products",
    "The scores are transposed: queries and keys have changed places. Row i should hold query i's score for every key.",
    lambda q, k: dot_products(k, q),
)
mistake(
    "keys-not-transposed",
    "dot_products",
    "The product of q and k does not pair each query with each key over their features. "
    "Write out the two shapes: which axis has to be summed away?",
    lambda q, k: q @ k,
    lambda q, k: np.swapaxes(q, -1, -2) @ k,
    lambda q, k: q * k,
    lambda q, k: q * np.swapaxes(k, -1, -2),
)
mistake(
    "keys-reshaped",
    "dot_products",
    "The keys are reshaped where they should be transposed. "
    "The shape is the same, but a reshape keeps the numbers in their old order.",
    lambda q, k: q @ k.reshape(*k.shape[:-2], k.shape[-1], k.shape[-2]),
)
mistake(
    "keys-unused",
    "dot_products",
    "The keys are never used: the scores compare the queries with themselves.",
    lambda q, k: dot_products(q, q),
)
mistake(
    "queries-unused",
    "dot_products",
    "The queries are never used: the scores compare the keys with themselves.",
    lambda q, k: dot_products(k, k),
)


def unit(x: Array) -> Array:
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


mistake(
    "cosine-scores",
    "dot_products",
    "Queries and keys are scaled to length 1 before they are compared. Attention uses their plain dot product.",
    lambda q, k: dot_products(unit(q), unit(k)),
    lambda q, k: dot_products(unit(q), unit(k)) * score_scale(q, k),
)
mistake(
    "scale-missing",
    "score_scale",
    "The dot products are not scaled, so the weights are too sharp. What does the formula divide them by?",
    lambda q, k: 1,
)
mistake(
    "scale-without-root",
    "score_scale",
    "The scores are divided by the width of a key, not by its square root (or by the root twice), "
    "so the weights are too flat.",
    lambda q, k: q.shape[-1],
)
mistake(
    "scale-inverted",
    "score_scale",
    "The scores are multiplied by the scale where they should be divided by it. Is your factor already a reciprocal?",
    lambda q, k: q.shape[-1] ** -0.5,
)
mistake(
    "scale-from-token-count",
    "score_scale",
    "The scale uses the number of tokens. It should depend on how many features a query or a key has. "
    "Which axis is that?",
    lambda q, k: np.sqrt(q.shape[-2]),
    lambda q, k: np.sqrt(k.shape[-2]),
    lambda q, k: k.shape[-2],
)
mistake(
    "scale-fixed",
    "score_scale",
    "The scale is a fixed number. It has to follow the width of the keys that the function is given.",
    *(lambda q, k, c=c: c for c in (8, 512**0.5)),
)
mistake(
    "scale-rounded",
    "score_scale",
    "The scale is rounded down to a whole number, which is right only when the keys' width is a perfect square.",
    lambda q, k: int(np.sqrt(q.shape[-1])),
)
mistake(
    "scale-halved",
    "score_scale",
    "The scale uses the keys' width and a factor of 2, and no square root. In Python, d ** 1/2 means (d ** 1) / 2.",
    lambda q, k: q.shape[-1] / 2,
    lambda q, k: q.shape[-1] * 2,
)
mistake(
    "blend-transposed",
    "blend",
    "The weights are right, but they are transposed when they meet the values. "
    "Output i should use row i of the weights.",
    lambda weights, v: np.swapaxes(weights, -1, -2) @ v,
)
mistake(
    "blend-elementwise",
    "blend",
    "The weights are right, but they multiply the values entry by entry. "
    "Each output is a weighted sum over all the keys.",
    lambda weights, v: weights * v,
    lambda weights, v: weights[..., None] * v[..., None, :, :],
)
mistake(
    "blend-wrong-axes",
    "blend",
    "The weights are right, but their product with the values sums over the wrong axis. It must sum over the keys.",
    lambda weights, v: v @ weights,
    lambda weights, v: dot_products(weights, v),
    lambda weights, v: dot_products(v, weights),
)
mistake(
    "blend-ignores-weights",
    "blend",
    "The output is not blended by the weights: it uses the values as they are, or all alike.",
    lambda weights, v: v,
    lambda weights, v: weights.sum(axis=-1, keepdims=True) * v,
    lambda weights, v: np.ones_like(weights) @ v,
    lambda weights, v: np.ones_like(weights) @ v / v.shape[-2],
)
mistake(
    "blend-averaged",
    "blend",
    "The weights are right, but the output is divided by the number of keys. The weights already sum to 1.",
    lambda weights, v: weights @ v / v.shape[-2],
)
mistake(
    "blend-takes-best-key",
    "blend",
    "The weights are right, but the output copies the value of the best key alone. It should blend all the values.",
    lambda weights, v: np.eye(weights.shape[-1])[weights.argmax(axis=-1)] @ v,
)

# These mistakes span several steps, so they wrap the whole of either function that attends.
WHOLE = "attention per_head_attention"


def scale_after_softmax(right: Function, q: Array, k: Array, v: Array, *mask: Array) -> tuple[Array, Array]:
    output, weights = right(q * score_scale(q, k), k, v, *mask)
    return output / score_scale(q, k), weights / score_scale(q, k)


def raw_scores(q: Array, k: Array, mask: Array | None = None) -> Array:
    return np.where(True if mask is None else mask, dot_products(q, k) / score_scale(q, k), -np.inf)


mistake(
    "scale-after-softmax",
    WHOLE,
    "The scale is applied after the softmax, to the weights or to the output, so the scores were never tamed. "
    "Check the order of the steps, and your brackets.",
    scale_after_softmax,
    lambda right, q, k, v, *mask: right(q * score_scale(q, k), k, v / score_scale(q, k), *mask),
)
mistake(
    "scale-from-values",
    "attention",
    "The scale uses the width of the values. "
    "The scores are sums over the features of q and k, so it is their width that counts.",
    lambda q, k, v: attention(q * np.sqrt(q.shape[-1] / v.shape[-1]), k, v),
)
mistake(
    "values-unused",
    WHOLE,
    "The weights are right, but they blend the keys or the queries. The values are never used.",
    lambda right, q, k, v, *mask: right(q, k, k, *mask),
    lambda right, q, k, v, *mask: right(q, k, q, *mask),
)
mistake(
    "keys-and-values-swapped",
    WHOLE,
    "The queries are compared with the values and not with the keys. Check which of k and v goes where.",
    lambda right, q, k, v, *mask: right(q, v, k, *mask),
    lambda right, q, k, v, *mask: right(q, v, v, *mask),
)
mistake(
    "softmax-missing",
    WHOLE,
    "The scores are used as weights without a softmax, so they can be negative and do not sum to 1.",
    lambda q, k, v, *mask: (raw_scores(q, k, *mask) @ v, raw_scores(q, k, *mask)),
)
mistake(
    "returns-scores",
    WHOLE,
    "The output is right, but the second result holds the scores from before the softmax, and not the weights.",
    lambda right, q, k, v, *mask: (right(q, k, v, *mask)[0], raw_scores(q, k, *mask)),
    lambda right, q, k, v, *mask: (right(q, k, v, *mask)[0], dot_products(q, k)),
)
mistake(
    "blend-uses-scores",
    WHOLE,
    "The weights are right, but the output blends the values with the scores from before the softmax.",
    lambda right, q, k, v, *mask: (raw_scores(q, k, *mask) @ v, right(q, k, v, *mask)[1]),
)
mistake(
    "softmax-after-blend",
    WHOLE,
    "The softmax is applied to the product with the values. It belongs on the scores, before they meet the values.",
    lambda right, q, k, v, *mask: (softmax(raw_scores(q, k, *mask) @ v), right(q, k, v, *mask)[1]),
    lambda q, k, v, *mask: (softmax(raw_scores(q, k, *mask) @ v), raw_scores(q, k, *mask)),
)
mistake(
    "weights-transposed",
    WHOLE,
    "The output is right, but the weights come back transposed. They should have a row for each query.",
    lambda right, *args: (right(*args)[0], np.swapaxes(right(*args)[1], -1, -2)),
)
mistake(
    "weights-not-normalised",
    WHOLE,
    "The output is right, but the second result holds the exponentials before they are divided by their sum.",
    lambda right, *args: (right(*args)[0], (w := right(*args)[1]) / w.max(axis=-1, keepdims=True)),
)
mistake(
    "weights-from-unscaled-scores",
    WHOLE,
    "The output is right, but the weights that you return come from unscaled scores. "
    "Return the ones that made the output.",
    lambda right, q, k, *rest: (right(q, k, *rest)[0], right(q * score_scale(q, k), k, *rest)[1]),
)
mistake(
    "output-transposed",
    WHOLE,
    "The weights are right, but the output is transposed. It should have a row for each query.",
    lambda right, *args: (np.swapaxes(right(*args)[0], -1, -2), right(*args)[1]),
)
mistake(
    "queries-added-to-output",
    WHOLE,
    "The weights are right, but the queries are added to the output. It is a blend of the values and nothing else.",
    lambda right, q, *rest: (right(q, *rest)[0] + q, right(q, *rest)[1]),
)
mistake(
    "hides-later-keys",
    "attention",
    "Each query sees only the keys up to its own position. This function has no mask: every query sees every key.",
    lambda q, k, v: ((w := softmax(raw_scores(q, k, np.tri(len(q), len(k), dtype=bool)))) @ v, w),
    inherited=False,
)
mistake(
    "blend-keeps-one-key",
    "blend",
    "The weights are right, but the output holds a single key's term, and not the sum over all the keys. If you use a "
    "loop, does each pass overwrite the last?",
    *(lambda weights, v, j=j: weights[..., [j]] * v[..., [j], :] for j in (0, -1)),
)
mistake(
    "scores-from-distances",
    "dot_products",
    "The scores measure how far each query is from each key. Attention compares them by their dot product.",
    *(lambda q, k, p=p: -(np.linalg.norm(q[:, None] - k, axis=-1) ** p) for p in (1, 2)),
    inherited=False,
)
mistake(
    "scores-only-own-key",
    "dot_products",
    "Each query is compared only with the key at its own position. Every query needs a score for every key.",
    lambda q, k: (q * k).sum(axis=-1),
    inherited=False,
)
mistake(
    "blend-only-own-value",
    "blend",
    "The weights are right, but each output is the token's own value times one weight. "
    "It should blend the values of all the keys.",
    lambda weights, v: np.diag(weights)[:, None] * v,
    inherited=False,
)
mistake(
    "scale-measured",
    "score_scale",
    "The dot products are divided by their own measured spread. "
    "The scale depends on the width of a key, and not on the numbers in it.",
    lambda q, k: dot_products(q, k).std(),
    inherited=False,
)
