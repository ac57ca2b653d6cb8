"""position_angles: a position as the angles of hands that turn at different speeds."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from manyheads.language import N_


def position_angles(positions: Array | int, d: int, base: float) -> Array:
    """(n,) -> (n, d / 2)"""
    return np.outer(positions, hand_speeds(d, base))


def hand_speeds(d: int, base: float) -> Array:
    return base ** (-np.arange(0, d, 2) / d)


exercise = Exercise(
    position_angles,
    takes={"positions": "n", "d": "", "base": ""},
    returns={"angles": "n d/2"},
    stages={
        "hand_speeds": N_("the speed of each hand"),
        "angles": N_("the angle of each hand at each position"),
    },
)


def scattered(draw: Draw, n: int) -> Array:
    """Positions that are not 0, 1, 2, and far enough along to show the slow hands."""
    return np.array(draw.positions(n, 60)) + 5


@exercise.group("the start of a text")
def from_zero(draw: Draw) -> Cases:
    yield from [(np.arange(3), 4, 100), (np.arange(4), 8, 10_000), (np.arange(2), 6, 1000)]
    yield np.arange(draw.integer(5, 9)), 6, draw.integer(20, 900)


@exercise.group("any positions")
def anywhere(draw: Draw) -> Cases:
    for n, d, base in [(3, 4, 100), (1, 6, 10_000), (3, 6, 500.0), (2, 2, 50), (2, 10, 100_000)]:
        yield scattered(draw, n), d, base
    yield -scattered(draw, 2), 6, 1000


def with_speeds(*formulas: Function) -> list[Function]:
    """Each formula is given the hands' numbers i, then d and the base."""
    return [lambda d, base, f=f: f(np.arange(d // 2), d, float(base)) for f in formulas]


def with_positions(*changes: Function) -> list[Function]:
    return [lambda right, positions, *rest, f=f: right(f(positions), *rest) for f in changes]


def with_result(*changes: Function) -> list[Function]:
    return [lambda right, *args, f=f: f(right(*args)) for f in changes]


def with_formulas(*formulas: Function) -> list[Function]:
    """Each formula is given a column of positions, the hands' exponents and the base."""
    return [lambda p, d, base, f=f: f(p[:, None], -np.arange(0, d, 2) / d, float(base)) for f in formulas]


mistake(
    "angles-speed-up",
    "hand_speeds",
    "Each hand turns faster than the one before it, and it should turn more slowly. Look at the sign of the exponent.",
    *with_speeds(lambda i, d, base: base ** (2 * i / d), lambda i, d, base: base ** (i / d)),
    *with_speeds(lambda i, d, base: 10_000 ** (2 * i / d)),
)
mistake(
    "angles-exponent-halved",
    "hand_speeds",
    "The exponent is half of what it should be, so the hands slow down too little. "
    "There are only d / 2 hands, which is why the formula has a 2.",
    *with_speeds(lambda i, d, base: base ** (-i / d)),
)
mistake(
    "angles-exponent-doubled",
    "hand_speeds",
    "The exponent is twice what it should be, so the hands slow down too much. "
    "If you count 0, 2, 4, or divide by the number of hands, the formula's 2 is already there.",
    *with_speeds(lambda i, d, base: base ** (-4 * i / d)),
)
mistake(
    "angles-exponent-misread",
    "hand_speeds",
    "The hands' speeds are not the powers of base that the formula gives. If you write a power: Python works out ** "
    "before * and /, the division by d belongs inside the exponent, and // would round it down.",
    *with_speeds(
        lambda i, d, base: base ** (-2 * i) / d,
        lambda i, d, base: d / base ** (2 * i),
        lambda i, d, base: base**-2 * i / d,
        lambda i, d, base: base ** (-2 * i // d),
        lambda i, d, base: base ** -(2 * i // d),
        lambda i, d, base: base ** (-2 * i),
        lambda i, d, base: base**-i,
        lambda i, d, base: base * (-2 * i / d),
    ),
)
mistake(
    "angles-hands-from-one",
    "hand_speeds",
    "The hands are numbered from 1, or the first is already slowed down. "
    "They start at 0, so the first one turns by exactly 1 radian for each position.",
    *with_speeds(lambda i, d, base: base ** (-2 * (i + 1) / d), lambda i, d, base: base ** (-(2 * i + 1) / d)),
)
mistake(
    "angles-exponent-reaches-one",
    "hand_speeds",
    "The last hand's exponent goes all the way to -1, as np.linspace has it. It should stop one step short.",
    *with_speeds(lambda i, d, base: base ** -np.linspace(0, 1, len(i))),
)
mistake(
    "angles-slowest-first",
    "hand_speeds",
    "The speeds are right, but in reverse order. Hand 0 is the fastest.",
    *with_result(np.flip),
)
mistake(
    "angles-fixed-base",
    "hand_speeds",
    "The base is a fixed number, whatever the argument says. Models differ in it, so use the one that is given.",
    *(lambda right, d, base, fixed=fixed: right(d, fixed) for fixed in (100, 10_000, 100_000)),
)
mistake(
    "angles-one-per-column",
    "hand_speeds",
    "There are d columns, and there should be d / 2, one for each hand. "
    "Later, each hand will serve a pair of features.",
    lambda d, base: base ** (-2 * np.arange(d) / d),
    lambda d, base: base ** (-np.arange(d) / d),
    *with_result(lambda speeds: np.repeat(speeds, 2), lambda speeds: np.tile(speeds, 2)),
    *with_result(lambda speeds: np.kron(speeds, [1, 0]), lambda speeds: np.append(speeds, 0 * speeds)),
    inherited=False,
)
mistake(
    "angles-not-radians",
    "hand_speeds",
    "Every angle is off by one factor that involves pi. The speeds are already in radians, and need no converting.",
    *with_result(np.radians, np.degrees, lambda speeds: 2 * np.pi * speeds, lambda speeds: speeds / (2 * np.pi)),
    inherited=False,
)
mistake(
    "angles-count-rows",
    "position_angles",
    "Row 0 gets position 0, row 1 position 1, and so on, whatever is in the array. "
    "Use its values: a text does not always start at 0.",
    *with_positions(lambda positions: np.arange(len(positions))),
)
mistake(
    "angles-positions-from-one",
    "position_angles",
    "Every position is one too high. At position 0, no hand has turned yet.",
    *with_positions(lambda positions: positions + 1),
    inherited=False,
)
mistake(
    "angles-wrapped",
    "position_angles",
    "The angles start again after each full turn. They point the right way, but return them as they are, unwrapped.",
    *with_result(lambda angles: angles % (2 * np.pi)),
    *with_result(lambda angles: np.fmod(angles, 2 * np.pi), lambda angles: (angles + np.pi) % (2 * np.pi) - np.pi),
    *with_result(lambda angles: angles % 6.28),
    inherited=False,
)
mistake(
    "angles-transposed",
    "position_angles",
    "There is a row for each hand and a column for each position. It should be the other way round.",
    *with_result(np.transpose),
    inherited=False,
)
mistake(
    "angles-not-a-table",
    "position_angles",
    "Position 0 meets only hand 0, position 1 only hand 1, and so on. Every position has to meet every hand, "
    "so the positions need to be a column.",
    lambda positions, d, base: positions * hand_speeds(d, base),
    inherited=False,
)
mistake(
    "angles-speeds-only",
    "position_angles",
    "These are the hands' speeds. An angle also depends on the position.",
    lambda positions, d, base: hand_speeds(d, base),
    *with_positions(np.ones_like),
    inherited=False,
)
mistake(
    "angles-truncated",
    "position_angles",
    "The angles have lost their fractions. They were stored in an array of integers, like the positions.",
    *with_result(np.trunc),
    inherited=False,
)
mistake(
    "angles-already-waves",
    "position_angles",
    "These are the sines or cosines of the angles. Return the angles themselves.",
    *with_result(np.sin, np.cos),
    inherited=False,
)
mistake(
    "angles-other-speeds",
    "hand_speeds",
    "The speeds do not follow the formula. Each hand is slower than the last by one fixed factor, "
    "which comes from both d and the base: it is not always 10, as in the lesson's table.",
    *with_speeds(
        lambda i, d, base: 0.1**i,
        lambda i, d, base: 0.5**i,
        lambda i, d, base: np.logspace(0, -2, len(i)),
        lambda i, d, base: np.linspace(1, 1 / base, len(i)),
        lambda i, d, base: np.exp(-2 * i / d),
        lambda i, d, base: np.cumprod(base ** (-2 * i / d)),
    ),
    *with_speeds(
        lambda i, d, base: base ** (-2 / d) * i,
        lambda i, d, base: base ** (-2 / d) + 0 * i,
        lambda i, d, base: 1 / (i + 1),
    ),
    inherited=False,
)
mistake(
    "angles-position-in-the-power",
    "position_angles",
    "The position is caught up in the power, or in its reciprocal. "
    "Only the base is raised to the exponent, which gives a hand's speed, and the position multiplies that.",
    *with_formulas(
        lambda p, e, base: (p * base) ** e,
        lambda p, e, base: base ** (p * e),
        lambda p, e, base: base * p**e,
        lambda p, e, base: p**e,
        lambda p, e, base: (p / base) ** -e,
    ),
    *with_formulas(lambda p, e, base: base**e / p),
    inherited=False,
)
mistake(
    "angles-positions-assumed",
    "position_angles",
    "The positions are taken to be in order, or never to be negative. "
    "Each row depends on its own entry of the array alone, and a negative position turns the hands backwards.",
    *with_positions(
        np.sort,
        np.abs,
        lambda p: np.maximum(p, 0),
        lambda p: p[0] + np.arange(len(p)),
        lambda p: p - p[0],
        lambda p: p - p.min(),
        lambda p: np.arange(abs(p).max() + 1)[p],
    ),
    inherited=False,
)
mistake(
    "angles-rows-all-alike",
    "position_angles",
    "Every row holds the last position's angles. If you use a loop, does each pass write to all the rows? A list of "
    "lists made with * holds one row many times.",
    *with_positions(lambda positions: np.full_like(positions, positions[-1])),
    inherited=False,
)
mistake(
    "angles-table-reshaped",
    "position_angles",
    "The angles are listed hand by hand, and then cut into rows. "
    "A reshape keeps their order, so it cannot turn a row for each hand into a row for each position.",
    *with_result(lambda angles: angles.T.reshape(angles.shape)),
    inherited=False,
)
mistake(
    "angles-position-as-row",
    "position_angles",
    "A position is used as the number of a row, so there is a row for everything up to the largest. "
    "Row 0 belongs to the first entry of positions, whatever its value.",
    *with_positions(
        lambda p: np.arange(p.max() + 1), lambda p: np.arange(p.max() + 1) * np.isin(np.arange(p.max() + 1), p)
    ),
    inherited=False,
)
