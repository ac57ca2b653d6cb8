"""rms_norm: bring each token's vector to a standard size."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from manyheads.language import N_


def rms_norm(x: Array, gain: Array) -> Array:
    """x (..., d_model), gain (d_model,) -> like x"""
    standard = x / safe_root(mean_square(x))
    return standard * gain


def mean_square(x: Array) -> Array:
    return np.mean(x * x, axis=-1, keepdims=True)


def safe_root(square: Array) -> Array:
    return np.sqrt(square + 1e-5)


exercise = Exercise(
    rms_norm,
    takes={"x": "... d_model", "gain": "d_model"},
    returns={"normed": "... d_model"},
    stages={
        "mean_square": N_("the mean of each token's squares"),
        "safe_root": N_("each token's root mean square, with the small constant"),
        "standard": N_("each token's vector, divided by its root mean square"),
        "normed": N_("each token's vector at the standard size, with each column multiplied by its gain"),
    },
)


@exercise.group("ordinary vectors")
def ordinary(draw: Draw) -> Cases:
    for shape in [(1, 3), (2, 4), (3, 3), (4, 5), (2, 3, 4), (3, 3, 3)]:
        yield draw.normal(*shape, scale=8), draw.normal(shape[-1])


@exercise.group("vectors at or near zero")
def tiny(draw: Draw) -> Cases:
    yield draw.normal(2, 4, scale=0.01), draw.normal(4)
    yield draw.normal(2, 3) * [[0], [1]], draw.normal(3)


def sized(*measures: Function) -> list[Function]:
    """x is divided by another measure of its size, taken with the small constant and without."""
    roots = (safe_root, np.sqrt)
    return [lambda x, gain, f=f, root=root: x / root(f(x)) * gain for f in measures for root in roots]


def centred(x: Array) -> Array:
    return x - x.mean(axis=-1, keepdims=True)


mistake(
    "norm-subtracts-mean",
    "rms_norm",
    "The mean is subtracted, as in layer norm, or inside np.std or np.var. RMSNorm measures the size from zero.",
    lambda right, x, gain: right(centred(x), gain),
    lambda x, gain: centred(x) / safe_root(mean_square(x)) * gain,
    lambda x, gain: x / (x.std(axis=-1, keepdims=True) + 1e-5) * gain,
    *sized(lambda x: mean_square(centred(x))),
    lambda x, gain: centred(x) / (x.std(axis=-1, keepdims=True) + 1e-5) * gain,
    lambda x, gain: centred(x) / x.std(axis=-1, keepdims=True) * gain,
    *sized(lambda x: x.var(axis=-1, keepdims=True, ddof=1)),
)
mistake(
    "norm-sums-squares",
    "rms_norm",
    "The squares are summed, as for a vector's length or np.linalg.norm. They should be averaged.",
    *sized(lambda x: mean_square(x) * x.shape[-1]),
    lambda x, gain: x / (np.linalg.norm(x, axis=-1, keepdims=True) + 1e-5) * gain,
)
mistake(
    "norm-across-tokens",
    "rms_norm",
    "The size is measured across tokens, so one token changes another. Each is measured alone, along the last axis.",
    *sized(*(lambda x, axis=axis: np.mean(x * x, axis=axis, keepdims=True) for axis in (None, 0, 1, -2))),
    *sized(lambda x: np.mean(x * x, axis=(-2, -1), keepdims=True)),
)
mistake(
    "norm-drops-axis",
    "mean_square",
    "The averaged axis is dropped, so the tokens' sizes are lined up with the columns. Keep it, with length 1.",
    lambda x: np.mean(x * x, axis=-1),
)
mistake(
    "norm-squares-the-mean",
    "rms_norm",
    "The steps are out of order. Read the name backwards: square each number, take the mean, and then the root.",
    *sized(
        lambda x: x.mean(axis=-1, keepdims=True) ** 2,
        lambda x: np.abs(x).mean(axis=-1, keepdims=True) ** 2,
        lambda x: x.mean(axis=-1, keepdims=True),
    ),
    lambda x, gain: x / (np.abs(x).mean(axis=-1, keepdims=True) + 1e-5) * gain,
    lambda x, gain: x / safe_root(x * x).mean(axis=-1, keepdims=True) * gain,
    *sized(lambda x: mean_square(x) / x.shape[-1]),
    lambda x, gain: x / (np.sqrt(mean_square(x) / x.shape[-1]) + 1e-5) * gain,
)
mistake(
    "norm-no-root",
    "safe_root",
    "x is divided by the mean square itself. The root is missing.",
    lambda square: square + 1e-5,
    lambda square: square,
)
mistake(
    "norm-no-epsilon",
    "safe_root",
    "The small constant is missing, so a vector of zeros is divided by zero.",
    lambda square: np.sqrt(square),
)
mistake(
    "norm-epsilon-outside-root",
    "safe_root",
    "The small constant is added after the root is taken. It belongs under the root, as when the model was trained.",
    lambda square: np.sqrt(square) + 1e-5,
)
mistake(
    "norm-other-epsilon",
    "safe_root",
    "The small constant has another value than the 0.00001 that this model was trained with.",
    *(lambda square, small=small: np.sqrt(square + small) for small in (1e-3, 1e-4, 1e-6, 1e-8, 1e5, np.exp(-5))),
)
mistake(
    "norm-no-gain",
    "rms_norm",
    "The size is right, but the gain is never applied.",
    lambda right, x, gain: right(x, 1),
)
mistake(
    "norm-gain-misapplied",
    "rms_norm",
    "The gain is applied in the wrong way, or too early. It comes last, and multiplies each column by its own number.",
    lambda right, x, gain: right(x * gain, 1),
    lambda right, x, gain: right(x, 1) + gain,
    lambda right, x, gain: right(x, 1) @ gain,
    lambda right, x, gain: right(x, 1 / gain),
    lambda right, x, gain: right(x, 1 + gain),
    lambda right, x, gain: right(x, 1 / np.sqrt(gain)),
    lambda x, gain: x / safe_root(mean_square(x * gain)),
)
mistake(
    "norm-multiplies-by-size",
    "safe_root",
    "x is multiplied by its size, so large vectors grow larger. It should be divided.",
    lambda right, square: 1 / right(square),
)
mistake(
    "norm-epsilon-only-sometimes",
    "safe_root",
    "The small constant acts only on tokens that are nearly zero, as a floor or a special case would. "
    "It is added, as it is, to every token's mean square.",
    lambda square: np.sqrt(np.maximum(square, 1e-5)),
    lambda square: np.maximum(np.sqrt(square), 1e-5),
    inherited=False,
)
mistake(
    "norm-no-mean",
    "mean_square",
    "Each number is divided by its own size, so little but its sign is left. "
    "A token has one size, from the mean over all its columns.",
    lambda x: x * x,
    inherited=False,
)
mistake(
    "norm-returns-size",
    "rms_norm",
    "This is made from each token's root mean square alone. "
    "The result should be the token's own vector, divided by that.",
    lambda x, gain: safe_root(mean_square(x)) * gain,
    lambda x, gain: safe_root(mean_square(x)),
    lambda x, gain: gain / safe_root(mean_square(x)),
    inherited=False,
)
mistake(
    "norm-other-size",
    "rms_norm",
    "x is divided by the sum of its absolute values, or by the largest of them. "
    "Its size here is the root of the mean of its squares.",
    *(lambda x, gain, f=f: x / (f(np.abs(x), axis=-1, keepdims=True) + 1e-5) * gain for f in (np.sum, np.max)),
    inherited=False,
)
