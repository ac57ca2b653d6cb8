"""per_head_attention: every head at once, with a mask."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.one_head.attention import blend, push_apart
from grader.exercises.one_head.softmax import along, softmax
from grader.exercises.per_head.head_scores import head_scores
from grader.exercises.per_head.loop_over_heads import heads
from manyheads.language import N_


def per_head_attention(q: Array, k: Array, v: Array, mask: Array | None = None) -> tuple[Array, Array]:
    """q (..., h, n_q, d_head), k and v (..., h, n_k, d_head) -> output like q, weights (..., h, n_q, n_k)"""
    scores = head_scores(q, k)
    weights = softmax(scores) if mask is None else masked_softmax(scores, mask)
    return blend(weights, v), weights


def masked_softmax(scores: Array, mask: Array) -> Array:
    return softmax(np.where(mask, scores, -np.inf))


exercise = Exercise(
    per_head_attention,
    takes={"q": "... h n_q d_head", "k": "... h n_k d_head", "v": "... h n_k d_head", "mask": ""},
    returns={"output": "... h n_q d_head", "weights": "... h n_q n_k"},
    stages={
        "output": N_("each head's blend of its own values"),
        "weights": N_("every head's attention weights, shared among the allowed keys"),
    },
)


@exercise.group("plain")
def plain(draw: Draw) -> Cases:
    for shape in [(2, 2, 2, 3), (3, 3, 3, 3), (2, 3, 4, 5), (4, 5, 3, 2), (1, 2, 4, 3), (2, 1, 4, 3), (3, 2, 4, 1)]:
        yield heads(draw, *shape)
    yield heads(draw, 2, 3, 1, 4)
    yield *heads(draw, 3, 4, 2, 5), None


@exercise.group("batched")
def batched(draw: Draw) -> Cases:
    for shape in [(2, 3, 4, 5, 2), (3, 2, 4, 4, 5), (2, 2, 2, 2, 2), (2, 3, 2, 2, 4, 3), (1, 3, 2, 4, 5)]:
        yield heads(draw, *shape)
    yield heads(draw, 2, 1, 2, 2, 2, 3, 2)


@exercise.group("masked")
def masked(draw: Draw) -> Cases:
    yield *heads(draw, 2, 3, 3, 2), np.tri(3, dtype=bool)
    q, k, v = heads(draw, 2, 2, 3, 2)
    q[0, 0] = 0  # An allowed key may score exactly 0.
    yield q, k, v, np.ones((2, 3), bool)
    for shape, mask in [
        ((2, 3, 4, 5), (3, 4)),
        ((3, 3, 3, 3), (3, 3)),
        ((2, 4, 3, 2), (3,)),
        ((2, 3, 4, 2), (2, 3, 4)),
        ((3, 2, 4, 5, 3), (4, 5)),
    ]:
        yield *heads(draw, *shape), draw.mask(*mask)


@exercise.group("masks that vary by batch or head")
def varied_masks(draw: Draw) -> Cases:
    for shape, mask in [
        ((2, 2, 3, 4, 2), (2, 3, 4)),  # batch = h, where a wrong broadcast is silent
        ((2, 2, 3, 3, 2), (2, 1, 1, 3)),
        ((3, 2, 2, 4, 3), (3, 1, 2, 4)),
        ((3, 2, 4, 3, 2), (3, 2, 4, 3)),
        ((2, 3, 2, 2, 3, 2), (3, 1, 1, 3)),
        ((2, 3, 2, 4, 2), (1, 3, 1, 4)),
    ]:
        yield *heads(draw, *shape), draw.mask(*mask)


@exercise.group("extreme scores")
def extreme(draw: Draw) -> Cases:
    q, k, v = heads(draw, 2, 3, 4, 3)
    push_apart(q, k, np.array([[1, -1, 0], [-0.04, 0.04, -1]]), [1, 1, 1, 1])
    yield q, k, v
    q, k, v = heads(draw, 2, 2, 3, 3)
    push_apart(q, k, [1, -1], [1, -1, 1])
    yield q, k, v
    # Query 0 may see only keys that score near -1e4, and is blocked from one near +1e4.
    q, k, v = heads(draw, 2, 2, 4, 3)
    push_apart(q, k, [1, -1], [-1, 1, -1, 1])
    yield q, k, v, np.array([[True, False, True, False], [True, True, True, False]])


def renormalised(weights: Array, extra: float = 0) -> Array:
    return weights / (weights.sum(axis=-1, keepdims=True) + extra)


def masks_only_one_result(
    right: Function, q: Array, k: Array, v: Array, mask: Array | None = None, *, masked: int
) -> tuple:
    return tuple(right(q, k, v, mask if i == masked else None)[i] for i in range(2))


mistake(
    "mask-ignored",
    "masked_softmax",
    "The mask has no effect. Is it passed on, and is the masked array the one that reaches the softmax?",
    lambda scores, mask: softmax(scores),
)
mistake(
    "mask-inverted",
    "masked_softmax",
    "The mask works the wrong way round: the keys marked True are blocked, and the others get the weight. "
    "In this course True means 'may attend'. In a mask of numbers, 0 counts as False and -inf as True.",
    lambda scores, mask: masked_softmax(scores, ~mask),
    lambda scores, mask: softmax(np.where(mask, -1e9, scores)),
    lambda scores, mask: softmax(scores - 1e9 * mask),
)
mistake(
    "mask-zeroes-scores",
    "masked_softmax",
    "Blocked scores become 0 (or nearly 0), and exp(0) is 1, so blocked keys still get weight. "
    "Which score has an exp of 0?",
    lambda scores, mask: softmax(scores * mask),
)
mistake(
    "mask-fill-too-weak",
    "masked_softmax",
    "Blocked scores get a low but ordinary number, so they still get weight when the allowed scores are as low. "
    "Scores reach ±1e4 here. Which value is far below every score?",
    *(lambda scores, mask, c=c: softmax(np.where(mask, scores, c)) for c in (-1, -10, -20, -100, -9999, -1e4)),
    lambda scores, mask: softmax(np.where(mask, scores, scores.min())),
)
mistake(
    "mask-penalty-too-weak",
    "masked_softmax",
    "A fixed amount is subtracted from blocked scores, and a high enough score survives it. "
    "Scores reach ±1e4 here, and a blocked key must get nothing.",
    *(lambda scores, mask, c=c: softmax(scores - c * ~mask) for c in (10, 100)),
)
mistake(
    "mask-added-as-numbers",
    "masked_softmax",
    "The mask is added to the scores as ones and zeros, which only nudges them. "
    "A blocked key must get no weight at all.",
    lambda scores, mask: softmax(scores + mask),
    lambda scores, mask: softmax(scores - mask),
)
mistake(
    "mask-after-softmax",
    "masked_softmax",
    "The mask is applied after the softmax, "
    "so the blocked keys have taken their share and the rows no longer sum to 1.",
    lambda scores, mask: softmax(scores) * mask,
    lambda scores, mask: np.where(mask, softmax(scores), -np.inf),
    lambda scores, mask: np.where(mask, softmax(scores), -1e9),
)
mistake(
    "mask-after-exp",
    "masked_softmax",
    "The mask acts too late: blocked keys still count when the softmax takes each row's maximum. If one of them scores "
    "far above the rest, all the allowed weights vanish, and 0/0 is left. Mask the scores first.",
    lambda scores, mask: renormalised(softmax(scores) * mask),
    lambda scores, mask: renormalised(softmax(scores) * mask, 1e-12),
)
mistake(
    "mask-times-infinity",
    "masked_softmax",
    "The mask is multiplied by infinity, and 0 * inf is NaN, so even the allowed scores are lost. "
    "Choose between values; do not multiply.",
    lambda scores, mask: softmax(scores + ~mask * -np.inf),
)
mistake(
    "mask-fill-positive",
    "masked_softmax",
    "Blocked scores become very large, so the blocked keys take all the weight. Look at the sign of the fill.",
    lambda scores, mask: softmax(np.where(mask, scores, 1e9)),
)
mistake(
    "mask-fill-spoils-row",
    "masked_softmax",
    "Every row with a blocked key turns into NaN, as it does when blocked scores become +inf or NaN. "
    "Look at the fill, and at its sign.",
    lambda scores, mask: softmax(np.where(mask, scores, np.inf)),
)
mistake(
    "mask-multiplies-scores",
    "masked_softmax",
    "Blocked scores are multiplied by a huge negative number, which makes the negative ones huge and positive. "
    "What a blocked key gets must not depend on its score.",
    *(lambda scores, mask, c=c: softmax(scores * np.where(mask, 1, c)) for c in (-1e9, -np.inf)),
)
mistake(
    "mask-transposed",
    "masked_softmax",
    "The mask is transposed, so it blocks queries where it should block keys.",
    lambda scores, mask: masked_softmax(scores, np.swapaxes(mask, -1, -2)),
    lambda scores, mask: masked_softmax(scores, mask.T),
)
mistake(
    "mask-always-causal",
    "masked_softmax",
    "A causal mask is applied whatever mask is given. Use the caller's mask, and only that.",
    lambda scores, mask: masked_softmax(scores, np.tri(*scores.shape[-2:]) > 0),
    lambda scores, mask: masked_softmax(scores, (np.tri(*scores.shape[-2:]) > 0) & mask),
)
mistake(
    "mask-causal-by-default",
    "per_head_attention",
    "With no mask, the function hides later tokens. No mask means that every query may see every key.",
    lambda q, k, v, mask=None: per_head_attention(
        q, k, v, np.tri(q.shape[-2], k.shape[-2], dtype=bool) if mask is None else mask
    ),
)
mistake(
    "mask-axis-inserted",
    "masked_softmax",
    "An axis is inserted into the mask, so its own axes land in the wrong places: one meant for heads or queries "
    "is taken for the batch. "
    "The mask already broadcasts to the weights as it is.",
    lambda scores, mask: masked_softmax(scores, mask[:, None] if (mask.ndim, scores.ndim) == (3, 4) else mask),
    lambda scores, mask: masked_softmax(scores, mask[:, None] if mask.ndim == 3 else mask),
    lambda scores, mask: masked_softmax(scores, mask[..., None, :, :]),
    lambda scores, mask: masked_softmax(scores, mask[:, None]),
    lambda scores, mask: masked_softmax(scores, mask[:, None, None]),
    lambda scores, mask: masked_softmax(scores, mask[:, None, None] if mask.ndim == 2 else mask),
)
mistake(
    "mask-first-slice-only",
    "masked_softmax",
    "Only the first slice of the mask is used, for every head, batch item or query. A mask can differ along any axis.",
    lambda scores, mask: masked_softmax(scores, mask[(0,) * (mask.ndim - 2)]),
    lambda scores, mask: masked_softmax(scores, np.broadcast_to(mask, scores.shape)[..., :1, :, :]),
    lambda scores, mask: masked_softmax(scores, np.broadcast_to(mask, scores.shape)[..., :1, :]),
    lambda scores, mask: masked_softmax(scores, mask[0] if mask.ndim == scores.ndim else mask),
)
mistake(
    "mask-on-one-result",
    "per_head_attention",
    "The mask reaches only one of the two results. The weights that you return must be the ones that made the output.",
    *(lambda right, *args, i=i: masks_only_one_result(right, *args, masked=i) for i in (0, 1)),
)
mistake(
    "weights-averaged-over-heads",
    "per_head_attention",
    "The output is right, but the weights are averaged or added over the heads. Return every head's map.",
    lambda right, *args: (right(*args)[0], right(*args)[1].mean(axis=-3)),
    lambda right, *args: (right(*args)[0], right(*args)[1].mean(axis=-3, keepdims=True)),
    lambda right, *args: (right(*args)[0], right(*args)[1].sum(axis=-3)),
)
mistake(
    "weights-of-one-head",
    "per_head_attention",
    "The output is right, but the weights are those of a single head. Return every head's map.",
    *(lambda right, *args, i=i: (right(*args)[0], right(*args)[1][..., i, :, :]) for i in (0, -1)),
)
mistake(
    "softmax-over-heads",
    "softmax",
    "The softmax runs across the heads, so they compete with each other. "
    "Within each head, it is the keys that compete.",
    lambda x: along(x, -3, -3),
    within="per_head_attention",
)
mistake(
    "softmax-over-axis-2",
    "softmax",
    "The softmax runs along axis 2, which holds the keys only when there is no batch axis. Count axes from the end.",
    lambda x: along(x, 2, 2),
    within="per_head_attention",
)
mistake(
    "heads-share-values",
    "blend",
    "The weights are right, but every head blends the same head's values. "
    "Head i's weights belong with head i's values.",
    *(lambda weights, v, i=i: weights @ v[..., [i], :, :] for i in (0, -1)),
    within="per_head_attention",
)
mistake(
    "heads-share-weights",
    "blend",
    "The weights that you return are right, but one map, or the average map, blends the values of every head.",
    lambda weights, v: weights.mean(axis=-3, keepdims=True) @ v,
    *(lambda weights, v, i=i: weights[..., [i], :, :] @ v for i in (0, -1)),
    within="per_head_attention",
)
mistake(
    "weights-head-axis-misplaced",
    "per_head_attention",
    "The output is right, but the head axis of the weights is in the wrong place. It belongs just before the queries.",
    *(lambda right, *args, i=i: (right(*args)[0], np.moveaxis(right(*args)[1], -3, i)) for i in (0, -2, -1)),
)
mistake(
    "heads-combined-too-early",
    "per_head_attention",
    "The weights are right, but the heads' outputs are already joined, added, or put behind the tokens. "
    "Here each head keeps its own output, on the same axis as in q.",
    lambda right, *args: (np.concatenate(np.moveaxis(right(*args)[0], -3, 0), axis=-1), right(*args)[1]),
    lambda right, *args: (right(*args)[0].swapaxes(-3, -2), right(*args)[1]),
    lambda right, *args: (right(*args)[0].sum(axis=-3), right(*args)[1]),
    lambda right, *args: (right(*args)[0].mean(axis=-3), right(*args)[1]),
    inherited=False,
)
mistake(
    "mask-fill-from-scores",
    "masked_softmax",
    "Blocked keys are given the lowest score, or a little less, and in a softmax the lowest score still gets a share. "
    "Which score has an exp of 0?",
    *(lambda s, mask, c=c: softmax(np.where(mask, s, s.min(axis=-1, keepdims=True) - c)) for c in (0, 1)),
    lambda s, mask: softmax(np.where(mask, s, s.min() - 1)),
    inherited=False,
)
mistake(
    "mask-between-softmaxes",
    "masked_softmax",
    "The weights are masked and then go through a second softmax, which treats them as scores and flattens them. "
    "The mask has to act before the one softmax.",
    lambda scores, mask: softmax(softmax(scores) * mask),
    lambda scores, mask: masked_softmax(softmax(scores), mask),
    inherited=False,
)
mistake(
    "mask-zeroes-twice",
    "masked_softmax",
    "Blocked scores become 0, so they take a share in the softmax, and zeroing their weights afterwards does "
    "not give it back. Which score has an exp of 0?",
    lambda scores, mask: softmax(scores * mask) * mask,
    inherited=False,
)
mistake(
    "mask-repeated-flat",
    "masked_softmax",
    "The mask is enlarged by repeating all its entries in order, so they land on the wrong sentences or heads. "
    "Broadcasting repeats each axis of length 1 in its place.",
    lambda scores, mask: masked_softmax(scores, np.resize(mask, scores.shape)),
    inherited=False,
)
mistake(
    "mask-share-spread-evenly",
    "masked_softmax",
    "The blocked keys' weight is handed out in equal parts after the softmax. "
    "The allowed keys should keep their proportions, as they do when the mask acts before it.",
    lambda s, mask: (w := softmax(s) * mask) + (1 - w.sum(-1, keepdims=True)) * renormalised(mask + 0 * s),
    inherited=False,
)
mistake(
    "mask-zero-means-blocked",
    "masked_softmax",
    "Every score of exactly 0 is taken for a blocked one, and an allowed key can score 0 too. Ask the mask itself.",
    lambda scores, mask: softmax(np.where(scores * mask == 0, -np.inf, scores)),
    inherited=False,
)
