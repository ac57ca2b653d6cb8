"""look_back_queries: heads that find a token by its distance alone."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.parts import inside
from grader.exercises.positions.position_angles import position_angles
from grader.exercises.positions.rotate_pairs import rotate_pairs
from grader.exercises.positions.sinusoidal_encoding import hand_tips
from manyheads.language import N_


def look_back_queries(key: Array, distances: Array, base: float) -> Array:
    """key (d_head,), distances (h,) -> (h, d_head)"""
    return rotate_pairs(key[None], position_angles(-distances, len(key), base))


exercise = Exercise(
    look_back_queries,
    takes={"key": "d_head", "distances": "h", "base": ""},
    returns={"queries": "h d_head"},
    stages={
        "position_angles": N_("the angles by which each head's query starts out turned"),
        "queries": N_("a query for each head that, after RoPE, equals the key of the token at that head's distance"),
    },
    # A wrong turn is described below in terms of where the head looks.
    leave_out=("rope-clockwise", *inside(position_angles, but=("angles-fixed-base",))),
)


@exercise.group("one head")
def one_head(draw: Draw) -> Cases:
    yield draw.normal(2), np.array([1]), 100
    yield draw.normal(4), np.array([draw.integer(2, 9)]), 100


@exercise.group("a distance for each head", points=2)
def several_heads(draw: Draw) -> Cases:
    yield draw.normal(4), np.array([0, 1, 3]), 10_000
    yield from ((draw.normal(d), np.array(draw.positions(h, 9)) + 2, base) for h, d, base in [(2, 6, 50), (4, 4, 900)])


def with_distances(*changes: Function) -> list[Function]:
    return [lambda right, key, distances, base, f=f: right(key, f(distances), base) for f in changes]


def with_keys(*copies: Function) -> list[Function]:
    """Each of `copies` makes the rows that are turned from the key and the number of heads."""
    return [
        lambda key, ds, base, f=f: rotate_pairs(f(key, len(ds)), position_angles(-ds, len(key), base)) for f in copies
    ]


def at_one_speed(*speeds: float) -> list[Function]:
    return [lambda key, distances, base, s=s: rotate_pairs(key[None], s * distances[:, None]) for s in speeds]


mistake(
    "look-back-looks-ahead",
    "look_back_queries",
    "These heads look ahead: a minus sign is missing, or two cancel. The query's token stands later than the key's, "
    "so its position turns it further. Which way must it start out, for the two to end up in line?",
    *with_distances(np.negative),
)
mistake(
    "look-back-at-itself",
    "look_back_queries",
    "Every query is the key itself, so each token finds its best match at distance 0. "
    "The query has to start out turned away from the key.",
    *with_distances(np.zeros_like),
)
mistake(
    "look-back-off-by-one",
    "look_back_queries",
    "Each head looks one token too far, or one too near. At a distance of 0, the query is the key itself.",
    *with_distances(lambda distances: distances + 1, lambda distances: distances - 1),
)
mistake(
    "look-back-ignores-distances",
    "look_back_queries",
    "The heads do not look as far as they were asked to. Row i should depend on entry i of the distances.",
    *with_distances(
        np.ones_like,
        lambda distances: np.arange(len(distances)),
        lambda distances: -np.arange(len(distances)),
        lambda distances: distances[:1],
        lambda distances: np.full_like(distances, distances[0]),
    ),
    *with_distances(
        lambda distances: 1 + np.arange(len(distances)),
        lambda distances: distances[-1:],
        lambda distances: np.full_like(distances, distances[-1]),
    ),
)
mistake(
    "look-back-turns-twice",
    "look_back_queries",
    "Each head looks twice as far back as it should. The key is left as it is, and the query is turned once.",
    *with_distances(lambda distances: 2 * distances),
)
mistake(
    "look-back-negates-vector",
    "look_back_queries",
    "Every pair has half a turn too many, as a minus sign on the vector or a pi in the angle gives it. That makes the "
    "lowest score and not the highest. The angle has only to run backwards.",
    lambda right, key, distances, base: -right(key, -distances, base),
    lambda right, *args: -right(*args),
)
mistake(
    "look-back-one-speed",
    "look_back_queries",
    "Every pair is turned by the distance itself, which suits only the fastest hand. "
    "Each pair has to make up for its own speed.",
    lambda right, key, distances, base: right(key, distances, 1),
    lambda right, key, distances, base: right(key, -distances, 1),
)
mistake(
    "look-back-rescaled",
    "look_back_queries",
    "The queries point the right way, but have another length than the key. A rotation is all that they need.",
    lambda right, key, *rest: right(key / np.linalg.norm(key), *rest),
    lambda right, key, *rest: right(key * np.sqrt(len(key)), *rest),
    lambda right, key, *rest: right(key / np.sqrt(len(key)), *rest),
)
mistake(
    "look-back-turns-add-up",
    "look_back_queries",
    "Each head's turn is added to those of the heads before it. Every head should start from the key as it was given. "
    "If you use a loop, does it give the turned key the old one's name?",
    *with_distances(np.cumsum),
    inherited=False,
)
mistake(
    "look-back-from-a-position",
    "look_back_queries",
    "The queries are turned as if their token stood at some position, such as the hint's 5 or the head's number. "
    "RoPE will add that turn later. Before it, a query depends only on the key and the distance.",
    *with_distances(
        lambda distances: distances - 5,
        lambda distances: distances - 4,
        lambda distances: distances - distances.max(),
        lambda distances: distances - len(distances),
        lambda distances: distances - np.arange(len(distances)),
    ),
    inherited=False,
)
mistake(
    "look-back-thirty-degrees",
    "look_back_queries",
    "Every pair is turned by 30 for each step, as in the lesson's example. "
    "RoPE's hands each have their own speed, which comes from the base.",
    *at_one_speed(-np.pi / 6, np.pi / 6, -30, 30),
    inherited=False,
)
mistake(
    "look-back-rows-are-not-the-key",
    "look_back_queries",
    "The angles are right, but the rows that they turn are not copies of the key. Print them before the turn. "
    "Without an axis, np.repeat repeats each number, and not the whole vector.",
    *with_keys(lambda key, h: np.repeat(key, h).reshape(h, -1), lambda key, h: np.ones((h, len(key)))),
    inherited=False,
)
mistake(
    "look-back-shifts-key",
    "look_back_queries",
    "The key's features are shifted along, or have something added to them. "
    "They are not tokens, and RoPE adds nothing: a step back in the text is a turn of every pair.",
    *(lambda key, ds, base, s=s: np.array([np.roll(key, s * d) for d in ds]) for s in (1, -1)),
    lambda key, ds, base: key - ds[:, None],
    lambda key, ds, base: key + hand_tips(position_angles(-ds, len(key), base)),
    lambda key, ds, base: key + hand_tips(position_angles(-ds, len(key), 10_000)),
    lambda key, ds, base: key - np.tile(position_angles(ds, len(key), base), 2),
    inherited=False,
)
mistake(
    "look-back-returns-angles",
    "look_back_queries",
    "These are the angles. A query is the key, turned by them.",
    *(lambda key, distances, base, s=s: position_angles(s * distances, len(key), base) for s in (1, -1)),
    inherited=False,
)
mistake(
    "look-back-scales-key",
    "look_back_queries",
    "The key is multiplied by a distance, an angle or its cosine. That changes its length. "
    "Looking further back takes a larger turn, and your rotate_pairs does the turning.",
    lambda right, key, ds, base: right(key, np.ones_like(ds), base) * ds[:, None],
    lambda key, ds, base: key * np.tile(position_angles(-ds, len(key), base), 2),
    lambda key, ds, base: key * np.cos(np.tile(position_angles(ds, len(key), base), 2)),
    inherited=False,
)
mistake(
    "look-back-rows-from-the-end",
    "look_back_queries",
    "A negative index picks rows from the end of a table of angles, which belong to positive positions. "
    "Your position_angles takes a negative position as it is.",
    *with_distances(lambda distances: -np.arange(distances.max() + 1)[-distances]),
    inherited=False,
)
