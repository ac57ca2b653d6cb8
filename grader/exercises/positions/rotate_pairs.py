"""rotate_pairs: turn each pair of features by its hand's angle. The pairing is that of transformers' Llama."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.positions.position_angles import position_angles
from grader.exercises.positions.sinusoidal_encoding import alternate
from manyheads.language import N_

Pair = tuple[Array, Array]


def rotate_pairs(x: Array, angles: Array) -> Array:
    """x (..., n, d_head), angles (n, d_head / 2) -> like x"""
    a, b = np.split(x, 2, axis=-1)
    new_a, new_b = turn_points(a, b, np.cos(angles), np.sin(angles))
    return np.concatenate([new_a, new_b], axis=-1)


def turn_points(a: Array, b: Array, cos: Array, sin: Array) -> Pair:
    new_a, new_b = a * cos - b * sin, a * sin + b * cos
    return new_a, new_b


exercise = Exercise(
    rotate_pairs,
    takes={"x": "... n d_head", "angles": "n d_head/2"},
    returns={"rotated": "... n d_head"},
    stages={
        "a": N_("the first half of the features"),
        "b": N_("the second half of the features"),
        "new_a": N_("the first half, after the turn"),
        "new_b": N_("the second half, after the turn"),
        "cos": N_("the cosine of each pair's angle"),
        "sin": N_("the sine of each pair's angle"),
        "rotated": N_("x with every pair turned by its own angle, and each feature back in its place"),
    },
)


def case(draw: Draw, *shape: int) -> Pair:
    return draw.normal(*shape), draw.normal(shape[-2], shape[-1] // 2, scale=2)


@exercise.group("one pair")
def one_pair(draw: Draw) -> Cases:
    yield from (case(draw, n, 2) for n in (1, 3))


@exercise.group("several pairs", points=2)
def several_pairs(draw: Draw) -> Cases:
    yield from (case(draw, *shape) for shape in [(1, 4), (3, 4), (2, 6), (4, 4), (3, 6), (2, 8)])


@exercise.group("heads and batches")
def batched(draw: Draw) -> Cases:
    yield from (case(draw, *shape) for shape in [(2, 3, 4), (2, 2, 4), (3, 1, 6), (2, 3, 2, 4)])


def halves(x: Array) -> Pair:
    return x[..., : x.shape[-1] // 2], x[..., x.shape[-1] // 2 :]


def neighbours(x: Array) -> Pair:
    return x[..., ::2], x[..., 1::2]


def side_by_side(a: Array, b: Array) -> Array:
    return np.concatenate([a, b], axis=-1)


def paired(read: Function, write: Function, sign: int = 1) -> Function:
    def wrong(x: Array, angles: Array) -> Array:
        a, b = read(x)
        return write(*turn_points(a, b, np.cos(angles), sign * np.sin(angles)))

    return wrong


def with_widened_angles(read: Function, write: Function, widen: Function) -> Function:
    """The form in most libraries: x * cos, plus a quarter turn of x times sin, with the angles as wide as x."""

    def wrong(x: Array, angles: Array) -> Array:
        a, b = read(x)
        return x * np.cos(widen(angles, angles)) + write(-b, a) * np.sin(widen(angles, angles))

    return wrong


def in_polar_form(direction: Function) -> Function:
    """Each pair keeps its length. `direction` is given a and b, and says where it is taken to point before the turn."""

    def wrong(a: Array, b: Array, cos: Array, sin: Array) -> Pair:
        angle = direction(a, b) + np.arctan2(sin, cos)
        return np.hypot(a, b) * np.cos(angle), np.hypot(a, b) * np.sin(angle)

    return wrong


def only_pair(i: int) -> Function:
    return lambda right, x, angles: right(x, angles * np.eye(angles.shape[1])[i])


def with_formula(formula: Function) -> Function:
    """`formula` makes the new halves from the old ones and the angles."""
    return lambda x, angles: side_by_side(*formula(*halves(x), angles))


mistake(
    "rope-pairs-neighbours",
    "rotate_pairs",
    "Neighbours are paired: feature 0 with 1, and 2 with 3. That is the other convention in use. "
    "Here a feature's partner is half a head away, and weights trained with one pairing fail with the other.",
    paired(neighbours, alternate),
    paired(neighbours, alternate, -1),
)
mistake(
    "rope-read-and-written-differently",
    "rotate_pairs",
    "The pairs are taken out in one order and put back in another, so features move even when the angle is 0. "
    "Take them from the two halves, and return each to where it came from.",
    paired(halves, alternate),
    paired(neighbours, side_by_side),
    paired(halves, lambda a, b: side_by_side(b, a)),
)
mistake(
    "rope-partners-get-different-angles",
    "rotate_pairs",
    "The two features of a pair are turned by different angles. The angles are laid out for one pairing "
    "and the features for the other. Both halves need the same angles, in the same order.",
    with_widened_angles(halves, side_by_side, alternate),
    with_widened_angles(neighbours, alternate, side_by_side),
)
mistake(
    "rope-pairs-mirrored",
    "rotate_pairs",
    "The first feature is paired with the last. Its partner should be the first of the second half.",
    paired(lambda x: (halves(x)[0], halves(x[..., ::-1])[0]), lambda a, b: side_by_side(a, b[..., ::-1])),
    lambda x, t: x * np.tile(np.cos(t), 2) + x[..., ::-1] * side_by_side(-np.sin(t), np.sin(t)),
)
mistake(
    "rope-halves-not-joined",
    "rotate_pairs",
    "The two halves are turned correctly, but are not joined along the features. The result should have x's shape.",
    paired(halves, lambda a, b: (a, b)),
    *(paired(halves, lambda a, b, axis=axis: np.concatenate([a, b], axis)) for axis in (0, -2)),
    *(paired(halves, lambda a, b, axis=axis: np.stack([a, b], axis)) for axis in (0, -1)),
    inherited=False,
)
mistake(
    "rope-features-counted-from-front",
    "rotate_pairs",
    "The features are taken to be axis 1, which holds only for a single matrix. "
    "With heads in front, they are still the last axis.",
    paired(halves, lambda a, b: np.hstack([a, b])),
    inherited=False,
)
mistake(
    "rope-one-angle-for-all",
    "rotate_pairs",
    "One row or one column of the angles is used throughout. Each token has its own row, and each pair its own column.",
    lambda right, x, angles: right(x, angles[:1]),
    lambda right, x, angles: right(x, angles[:, :1]),
    lambda right, x, angles: right(x, angles[-1:]),
    lambda right, x, angles: right(x, angles[:, -1:]),
    inherited=False,
)
mistake(
    "rope-in-degrees",
    "rotate_pairs",
    "The angles are treated as degrees. They are in radians, which is what np.sin and np.cos expect.",
    lambda right, x, angles: right(x, np.radians(angles)),
    lambda right, x, angles: right(x, np.degrees(angles)),
    inherited=False,
)
mistake(
    "rope-clockwise",
    "turn_points",
    "The pairs turn the wrong way: the minus sign is on the other sine, "
    "as it is when a rotation matrix is applied from the wrong side. A quarter turn should take (1, 0) to (0, 1).",
    lambda right, a, b, cos, sin: right(a, b, cos, -sin),
)
mistake(
    "rope-wrong-signs",
    "turn_points",
    "A sign is wrong, so this is not a rotation. Of the four products, just one is subtracted: "
    "the one with a sine, in the first coordinate.",
    lambda a, b, cos, sin: (a * cos + b * sin, a * sin + b * cos),
    lambda a, b, cos, sin: (a * cos - b * sin, b * cos - a * sin),
    lambda a, b, cos, sin: (a * cos - b * sin, a * sin - b * cos),
    lambda a, b, cos, sin: (a * cos + b * sin, a * sin - b * cos),
    lambda a, b, cos, sin: (b * sin - a * cos, a * sin + b * cos),
)
mistake(
    "rope-sine-and-cosine-swapped",
    "turn_points",
    "A sine stands where a cosine should. With an angle of 0, every pair must come back unchanged.",
    lambda right, a, b, cos, sin: right(a, b, sin, cos),
    lambda a, b, cos, sin: (a * cos - b * sin, a * cos + b * sin),
    lambda a, b, cos, sin: (a * sin - b * cos, a * sin + b * cos),
    inherited=False,
)
mistake(
    "rope-overwrites-first-half",
    "turn_points",
    "The second half is computed from the first half after that has been turned. Both need the old values. "
    "Has a name been reused, or a slice written to? A slice is a view, and changes with its array.",
    lambda a, b, cos, sin: (a * cos - b * sin, (a * cos - b * sin) * sin + b * cos),
    lambda a, b, cos, sin: (a * cos - (a * sin + b * cos) * sin, a * sin + b * cos),
)
mistake(
    "rope-pairs-not-mixed",
    "turn_points",
    "Each feature is only scaled or shifted, and never meets its partner. "
    "In a rotation, each new coordinate depends on both of the old ones.",
    lambda a, b, cos, sin: (a * cos, b * sin),
    lambda a, b, cos, sin: (a * cos, b * cos),
    lambda a, b, cos, sin: (a * cos - a * sin, b * sin + b * cos),
    lambda a, b, cos, sin: (a + cos, b + sin),
    lambda a, b, cos, sin: (a + sin, b + cos),
    inherited=False,
)
mistake(
    "rope-angles-not-as-given",
    "rotate_pairs",
    "The pairs are turned by other angles than the given ones. Those already allow for each token's position and "
    "each pair's speed. The 30° and the quarter turn were only examples.",
    lambda right, x, angles: right(x, angles * np.arange(len(angles))[:, None]),
    lambda right, x, angles: right(x, angles.cumsum(axis=0)),
    lambda right, x, angles: right(x, np.pi / 6 * np.arange(len(angles))[:, None]),
    lambda right, x, angles: right(x, position_angles(np.arange(len(angles)), x.shape[-1], 10_000)),
    *(lambda right, x, angles, fixed=fixed: right(x, fixed) for fixed in (np.pi / 6, np.pi / 2)),
    inherited=False,
)
mistake(
    "rope-one-pair-turned",
    "rotate_pairs",
    "Only the first pair or the last comes back turned. If you use a loop, does it return early, or start from a "
    "fresh copy of x on every pass?",
    only_pair(0),
    only_pair(-1),
    inherited=False,
)
mistake(
    "rope-direction-lost",
    "turn_points",
    "Each pair keeps its length, but the turn does not start from where the pair points. The angle is added to its "
    "own direction, which takes the signs of both a and b: np.arctan of their ratio loses them.",
    in_polar_form(lambda a, b: 0),
    in_polar_form(lambda a, b: np.arctan(b / a)),
    inherited=False,
)
mistake(
    "rope-features-inside-waves",
    "rotate_pairs",
    "The sine and cosine are not taken of the angles alone. "
    "They come first, and then multiply the features: a cos α is a times the cosine of α.",
    with_formula(lambda a, b, t: (np.cos(a * t) - np.sin(b * t), np.sin(a * t) + np.cos(b * t))),
    with_formula(lambda a, b, t: turn_points(t, t, np.cos(a), np.sin(b))),
    with_formula(lambda a, b, t: turn_points(a, b, t, t)),
    inherited=False,
)
mistake(
    "rope-one-half-returned",
    "rotate_pairs",
    "Only one coordinate of each turned pair comes back. The result needs both, each in its own half.",
    paired(halves, lambda a, b: a),
    paired(halves, lambda a, b: b),
    inherited=False,
)
