"""softmax_backward: from the weights back to the scores."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from grader.exercises.one_head.softmax import softmax
from manyheads.language import N_


def softmax_backward(grad_weights: Array, weights: Array) -> Array:
    """(..., n), (..., n) -> grad_scores (..., n)"""
    weighted = weights * grad_weights
    average = weighted.sum(axis=-1, keepdims=True)
    excess = grad_weights - average
    return weights * excess


exercise = Exercise(
    softmax_backward,
    takes={"grad_weights": "... n", "weights": "... n"},
    returns={"grad_scores": "... n"},
    stages={
        "weighted": N_("each weight times its own gradient"),
        "excess": N_("how far each weight's gradient lies above its row's weighted average"),
        "grad_scores": N_("the gradient for each score, through every weight in its row"),
    },
)


@exercise.group("one row")
def one_row(draw: Draw) -> Cases:
    yield from ((draw.normal(n), draw.weights(n)) for n in (3, 2, 1, 6))


@exercise.group("many rows")
def many_rows(draw: Draw) -> Cases:
    for shape in [(2, 3), (3, 3), (1, 4), (2, 3, 4), (3, 3, 3), (2, 1, 3, 5)]:
        yield draw.normal(*shape), draw.weights(*shape)


@exercise.group("weights of exactly 0")
def blocked(draw: Draw) -> Cases:
    for shape in [(3,), (3, 4), (2, 3, 5)]:
        zeros = np.zeros((*shape[:-1], 1))
        weights = np.concatenate([zeros, draw.weights(*shape[:-1], shape[-1] - 1)], axis=-1)
        yield draw.normal(*shape), draw.rng.permuted(weights, axis=-1)


def averaged_along(axis: int | None, grad: Array, weights: Array) -> Array:
    return weights * (grad - (weights * grad).sum(axis=axis, keepdims=True))


mistake(
    "softmax-gradient-diagonal-only",
    "softmax_backward",
    "The softmax's gradient counts only each score's effect on its own weight. "
    "Raising one score also lowers every other weight in the row, so each entry needs a sum over the row.",
    lambda grad, weights: grad * weights * (1 - weights),
)
mistake(
    "softmax-gradient-no-average",
    "softmax_backward",
    "The softmax's gradient treats the denominator as a constant, so its rows do not sum to 0. "
    "Every score is in that denominator too.",
    lambda grad, weights: grad * weights,
)
mistake(
    "softmax-gradient-unweighted-average",
    "softmax_backward",
    "In the softmax's gradient, what is subtracted from a row is not its weighted average. "
    "Each entry should count as much as its weight, and the weights already sum to 1.",
    lambda grad, weights: weights * (grad - grad.mean(axis=-1, keepdims=True)),
    lambda grad, weights: weights * (grad - grad.sum(axis=-1, keepdims=True)),
    lambda grad, weights: weights * (grad - (weights * grad).mean(axis=-1, keepdims=True)),
    lambda grad, weights: weights * (grad - grad.max(axis=-1, keepdims=True)),
)
mistake(
    "softmax-gradient-wrong-axis",
    "softmax_backward",
    "The softmax's gradient takes its average down the columns, or over several rows at once. "
    "Weights compete only within their own row.",
    *(lambda grad, weights, axis=axis: averaged_along(axis, grad, weights) for axis in (0, 1, -2, None)),
)
mistake(
    "softmax-gradient-drops-axis",
    "softmax_backward",
    "In the softmax's gradient, each row's average is lined up with the columns and not with its own row. "
    "A sum removes its axis unless you keep it.",
    lambda grad, weights: weights * (grad - (weights * grad).sum(axis=-1)),
)
mistake(
    "softmax-gradient-outer-factor",
    "softmax_backward",
    "In the softmax's gradient, the average is right, but the factor in front does not reach both terms. "
    "A key with weight 0 should get gradient 0.",
    lambda grad, weights: grad - (weights * grad).sum(axis=-1, keepdims=True),
    lambda grad, weights: weights * grad - (weights * grad).sum(axis=-1, keepdims=True),
    lambda grad, weights: grad - weights * (weights * grad).sum(axis=-1, keepdims=True),
)
mistake(
    "softmax-gradient-sign",
    "softmax_backward",
    "A sign is wrong in the softmax's gradient. A score raises its own weight and lowers the others.",
    lambda grad, weights: -softmax_backward(grad, weights),
    lambda grad, weights: weights * (grad + (weights * grad).sum(axis=-1, keepdims=True)),
)
mistake(
    "softmax-gradient-of-softmaxed-weights",
    "softmax_backward",
    "The weights go through a softmax again on the way back. They are already the softmax's result.",
    lambda grad, weights: softmax_backward(grad, softmax(weights)),
)
mistake(
    "softmax-gradient-from-cross-entropy",
    "softmax_backward",
    "The weights and the gradient are subtracted from one another. That shortcut holds for a softmax followed by "
    "cross-entropy, with the target in place of the gradient. Here any gradient may come in.",
    lambda grad, weights: weights - grad,
    lambda grad, weights: grad - weights,
    inherited=False,
)
mistake(
    "softmax-gradient-cancels",
    "softmax_backward",
    "Every gradient comes out as 0: the two terms cancel, as they do when a row's incoming gradients are not told "
    "apart. In the sum, each weight meets its own entry of grad_weights. "
    "(A bar marks a gradient here, and not a mean.)",
    lambda grad, weights: 0 * grad,
    inherited=False,
)
mistake(
    "softmax-gradient-runs-forwards",
    "softmax_backward",
    "The incoming gradient is put through a softmax. Going back through a step takes that step's slopes, "
    "and not the step itself.",
    lambda grad, weights: softmax(grad),
    lambda grad, weights: weights * softmax(grad),
    lambda grad, weights: softmax(weights * grad),
    lambda grad, weights: softmax_backward(softmax(grad), weights),
    inherited=False,
)
mistake(
    "softmax-gradient-local-slopes-only",
    "softmax_backward",
    "The result does not depend on grad_weights: it holds slopes of the weights, and not of the loss. "
    "Multiply the slopes along each route, and add up the routes.",
    lambda grad, weights: weights * (1 - weights),
    lambda grad, weights: weights[..., None] * (np.eye(weights.shape[-1]) - weights[..., None, :]),
    inherited=False,
)
mistake(
    "softmax-gradient-of-logarithm",
    "softmax_backward",
    "The weights enter the gradient in the wrong way, as they would on going back through their logarithm. "
    "Every term of a score's gradient has that score's own weight as a factor. Does yours?",
    lambda grad, weights: grad / weights,
    lambda grad, weights: grad * np.log(weights),
    lambda grad, weights: grad - weights * grad.sum(axis=-1, keepdims=True),
    lambda grad, weights: grad * (1 - weights),
    inherited=False,
)
mistake(
    "softmax-gradient-only-centred",
    "softmax_backward",
    "A plain mean is subtracted last, which makes each row sum to 0, but that alone does not make it the gradient. "
    "The average is a weighted one, and a key with weight 0 should get gradient 0.",
    lambda grad, weights: grad - grad.mean(axis=-1, keepdims=True),
    lambda grad, weights: weights * grad - (weights * grad).mean(axis=-1, keepdims=True),
    inherited=False,
)
mistake(
    "softmax-gradient-running-sum",
    "softmax_backward",
    "The weighted average is used while it is still being added up, so an entry sees only the keys up to its own. "
    "Finish the sum over the row first.",
    lambda grad, weights: weights * (grad - np.cumsum(weights * grad, axis=-1)),
    inherited=False,
)
