"""sinusoidal_encoding: the first Transformer's vector for each position."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.parts import inside
from grader.exercises.positions.position_angles import position_angles, scattered
from manyheads.language import N_


def sinusoidal_encoding(positions: Array, d_model: int) -> Array:
    """(n,) -> (n, d_model)"""
    return hand_tips(position_angles(positions, d_model, 10_000))


def hand_tips(angles: Array) -> Array:
    n, hands = angles.shape
    sines, cosines = np.sin(angles), np.cos(angles)
    return np.dstack([sines, cosines]).reshape(n, 2 * hands)


def alternate(even: Array, odd: Array) -> Array:
    """Two (..., m) arrays -> (..., 2 * m), taking a column from each in turn"""
    return np.stack([even, odd], axis=-1).reshape(*even.shape[:-1], 2 * even.shape[-1])


exercise = Exercise(
    sinusoidal_encoding,
    takes={"positions": "n", "d_model": ""},
    returns={"encoding": "n d_model"},
    stages={
        "position_angles": N_("the angle of each hand at each position"),
        "sines": N_("the sine of each hand's angle"),
        "cosines": N_("the cosine of each hand's angle"),
        "encoding": N_("a row for each position, with hand 0's sine and cosine, then hand 1's, and so on"),
    },
    leave_out=inside(position_angles),
)


@exercise.group("any positions", points=2)
def anywhere(draw: Draw) -> Cases:
    yield from [(np.arange(3), 4), (np.arange(4), 6)]
    yield from ((scattered(draw, n), d_model) for n, d_model in [(2, 4), (3, 6), (1, 8), (3, 2), (4, 8)])


def laid_out(*layouts: Function) -> list[Function]:
    """Each layout is given the sines and the cosines."""
    return [lambda angles, f=f: f(np.sin(angles), np.cos(angles)) for f in layouts]


def a_hand_for_each_column(positions: Array, d_model: int, step: int) -> Array:
    angles = np.outer(positions, 10_000 ** (-step * np.arange(d_model) / d_model))
    return alternate(np.sin(angles[:, ::2]), np.cos(angles[:, 1::2]))


def sine_where(even: Array, angles: Array) -> Array:
    return np.where(even, np.sin(angles), np.cos(angles))


def by_position(rows: Function) -> Function:
    """Even rows get sines and odd rows cosines. `rows` numbers them, given the positions."""

    def wrong(positions: Array, d_model: int) -> Array:
        angles = position_angles(positions, d_model, 10_000)
        return sine_where(rows(positions)[:, None] % 2 == 0, alternate(angles, angles))

    return wrong


def overlapping(sin: Array, cos: Array) -> Array:
    """Hand i is written to columns i and i + 1."""
    return np.hstack([sin, cos[:, -1:], 0 * cos[:, 1:]])


def at_speeds(*formulas: Function) -> list[Function]:
    """Each formula is given the hands' numbers i, and d_model."""
    return [lambda p, d, f=f: hand_tips(np.outer(p, f(np.arange(d // 2), d))) for f in formulas]


mistake(
    "encoding-in-halves",
    "hand_tips",
    "The sines fill one half of the columns and the cosines the other. Some libraries do that, "
    "but here each hand's sine and cosine stand side by side.",
    *laid_out(lambda sin, cos: np.hstack([sin, cos]), lambda sin, cos: np.hstack([cos, sin])),
)
mistake(
    "encoding-cosine-first",
    "hand_tips",
    "Each hand's cosine comes before its sine. At position 0, the encoding should read 0, 1, 0, 1.",
    *laid_out(lambda sin, cos: alternate(cos, sin)),
)
mistake(
    "encoding-one-wave",
    "hand_tips",
    "A hand does not get both a sine and a cosine, each in its own column. "
    "It takes the two to say which way a hand points.",
    *laid_out(
        lambda sin, cos: sin,
        lambda sin, cos: cos,
        lambda sin, cos: alternate(sin, sin),
        lambda sin, cos: alternate(cos, cos),
        lambda sin, cos: alternate(sin, 0 * cos),
        lambda sin, cos: alternate(cos, 0 * sin),
        lambda sin, cos: sin + cos,
    ),
)
mistake(
    "encoding-rows-mixed",
    "hand_tips",
    "The sines and cosines are joined along the positions, or along an axis of their own. "
    "Each row should hold one position's sines and cosines, and nothing else.",
    *laid_out(
        lambda sin, cos: np.vstack([sin, cos]),
        lambda sin, cos: np.stack([sin, cos]),
        lambda sin, cos: np.stack([sin, cos], axis=-1),
        lambda sin, cos: np.stack([sin, cos]).reshape(len(sin), -1),
    ),
    *laid_out(lambda sin, cos: np.stack([sin, cos], axis=1), lambda sin, cos: alternate(sin.T, cos.T).T),
)
mistake(
    "encoding-truncated",
    "hand_tips",
    "The values are cut down to whole numbers. They were stored in an array of integers, like the positions.",
    lambda right, angles: np.trunc(right(angles)),
)
mistake(
    "encoding-in-degrees",
    "hand_tips",
    "The angles are treated as degrees. They are in radians, which is what np.sin and np.cos expect.",
    lambda right, angles: right(np.radians(angles)),
    lambda right, angles: right(np.degrees(angles)),
)
mistake(
    "encoding-bare-angles",
    "hand_tips",
    "These are the angles themselves, which grow without limit. The encoding holds their sines and cosines.",
    lambda angles: angles,
    lambda angles: alternate(angles, angles),
)
mistake(
    "encoding-pair-has-two-speeds",
    "sinusoidal_encoding",
    "A sine and the cosine beside it come from different angles. Both columns of a pair belong to one hand.",
    lambda positions, d_model: a_hand_for_each_column(positions, d_model, 1),
    lambda positions, d_model: a_hand_for_each_column(positions, d_model, 2),
)
mistake(
    "encoding-wrong-width",
    "sinusoidal_encoding",
    "There are half as many columns as there should be, or twice as many. "
    "position_angles takes the full width, and makes one hand for every two columns.",
    lambda right, positions, d_model: right(positions, d_model // 2),
    lambda right, positions, d_model: right(positions, 2 * d_model),
)
mistake(
    "encoding-wrong-base",
    "sinusoidal_encoding",
    "The fastest hand is right, but the others turn at other speeds, as with another base, width or exponent. "
    "Take the angles from your position_angles, for d_model columns and a base of 10,000.",
    *(lambda p, d, base=base: hand_tips(position_angles(p, d, base)) for base in (10, 100, 1000, 100_000)),
    *at_speeds(
        lambda i, d: 0.1**i, lambda i, d: 1**i, lambda i, d: 1e4 ** (-4 * i / d), lambda i, d: 1e4 ** (2 * i / d)
    ),
    lambda p, d: hand_tips(position_angles(p, d, d)),
)
mistake(
    "encoding-waves-take-turns",
    "sinusoidal_encoding",
    "Sine and cosine take turns from one position to the next, or from one hand to the next. "
    "Every hand needs both, at every position, in two neighbouring columns.",
    by_position(lambda positions: positions),
    by_position(lambda positions: np.arange(len(positions))),
    lambda p, d: sine_where(np.arange(d // 2) % 2 == 0, position_angles(p, d, 10_000)),
    lambda p, d: sine_where(np.arange(d) % 2 == 0, np.tile(position_angles(p, d, 10_000), 2)),
    lambda p, d: np.pad(sine_where(np.arange(d // 2) % 2 == 0, position_angles(p, d, 10_000)), [(0, 0), (0, d // 2)]),
    inherited=False,
)
mistake(
    "encoding-columns-overlap",
    "hand_tips",
    "Each hand's sine is written over the cosine of the hand before it, and the last columns stay empty. "
    "A hand takes up two columns, so where does hand i begin?",
    *laid_out(overlapping),
    inherited=False,
)
mistake(
    "encoding-speed-outside-wave",
    "sinusoidal_encoding",
    "The sine and cosine are taken of the position, and then multiplied by the speed. "
    "The speed belongs inside: it is part of the angle.",
    lambda p, d: hand_tips(position_angles(p, d, 1)) * np.repeat(position_angles(1, d, 10_000), 2),
    inherited=False,
)
mistake(
    "encoding-counts-rows",
    "sinusoidal_encoding",
    "Row 0 gets position 0, row 1 position 1, and so on, whatever is in the array. "
    "Use its values: a text does not always start at 0.",
    lambda right, positions, d_model: right(np.arange(len(positions)), d_model),
    inherited=False,
)
