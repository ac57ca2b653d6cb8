"""switch_off: silence some heads by editing W_O, in PyTorch's layout."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from manyheads.language import N_


def switch_off(weight: Array, keep: Array) -> Array:
    """(d_model, d_model) as stored, (h,) boolean -> a copy with zeros wherever it reads a head that is not kept"""
    return weight * np.repeat(keep, len(weight) // len(keep))


exercise = Exercise(
    switch_off,
    takes={"weight": "d_model d_model", "keep": "h"},
    returns={"matrix": "d_model d_model"},
    stages={"matrix": N_("the stored matrix, with zeros in every entry that reads from a head that is off")},
)


def case(draw: Draw, h: int, d_head: int, off: int) -> tuple[Array, Array]:
    """A mix of heads never reads the same backwards, which would hide a reversed order."""
    while True:
        keep = ~np.isin(np.arange(h), draw.positions(off, h))
        if off in (0, h) or (keep != keep[::-1]).any():
            return draw.normal(h * d_head, h * d_head), keep


@exercise.group("one head off")
def one(draw: Draw) -> Cases:
    yield from (case(draw, h, d_head, 1) for h, d_head in [(2, 2), (3, 2), (2, 3), (4, 1)])


@exercise.group("any heads off", points=2)
def several(draw: Draw) -> Cases:
    yield from (case(draw, *sizes) for sizes in [(3, 2, 2), (4, 2, 3), (4, 3, 2), (2, 3, 0), (3, 2, 3)])


def staying(weight: Array, keep: Array) -> Array:
    """For each input feature, whether its head stays on."""
    return np.repeat(keep, len(weight) // len(keep))


def with_heads_off(choose: Function) -> Function:
    return lambda weight, keep: switch_off(weight, ~np.isin(np.arange(len(keep)), choose(keep)))


def own_blocks(weight: Array, keep: Array) -> Array:
    d_head = len(weight) // len(keep)
    return np.kron(np.diag(~keep), np.ones((d_head, d_head)))


mistake(
    "off-zeroes-rows",
    "switch_off",
    "You zero rows, as would be right for lesson 4's W_O. "
    "(A reshape with the heads first cuts the rows too.) In the stored layout a row is an output feature, "
    "so that erases part of every head's contribution.",
    lambda weight, keep: switch_off(weight.T, keep).T,
)
mistake(
    "off-zeroes-rows-and-columns",
    "switch_off",
    "You zero both rows and columns. The heads that stay on must still write to every output feature.",
    lambda weight, keep: switch_off(switch_off(weight.T, keep).T, keep),
)
mistake(
    "off-changes-nothing",
    "switch_off",
    "Nothing is set to zero: the result is the same as weight. Two traps do this: "
    "`is False` never holds for a NumPy boolean, "
    "and zeros written into a copy do not reach the array that it came from.",
    lambda weight, keep: weight,
)
mistake(
    "off-inverted",
    "switch_off",
    "The wrong heads are silenced. True in keep means that the head stays on.",
    lambda weight, keep: switch_off(weight, ~keep),
)
mistake(
    "off-interleaved",
    "switch_off",
    "You zero every h-th column, but a head owns a run of neighbouring ones.",
    lambda weight, keep: weight * np.tile(keep, len(weight) // len(keep)),
)
mistake(
    "off-one-column-each",
    "switch_off",
    "You zero a single column for each head. A head is d_head columns wide.",
    lambda weight, keep: weight * ~np.isin(np.arange(len(weight)), np.flatnonzero(~keep)),
    lambda weight, keep: weight * ~np.isin(np.arange(len(weight)), np.flatnonzero(~keep) * (len(weight) // len(keep))),
)
mistake(
    "off-one-head-only",
    "switch_off",
    "Only one of the heads is switched off. keep may hold any number of False entries.",
    lambda weight, keep: switch_off(weight, keep | (np.arange(len(keep)) != keep.argmin())),
    lambda weight, keep: switch_off(weight, keep | (np.arange(len(keep))[::-1] != keep[::-1].argmin())),
)
mistake(
    "off-result-transposed",
    "switch_off",
    "The right entries are zero, but the matrix comes back transposed. Return it in the layout that it came in.",
    lambda weight, keep: switch_off(weight, keep).T,
)
mistake(
    "off-columns-removed",
    "switch_off",
    "You remove the heads' columns or rows. The matrix has to keep its shape and its order, with zeros in their place.",
    lambda weight, keep: weight[:, np.repeat(keep, len(weight) // len(keep))],
    lambda weight, keep: weight[staying(weight, keep)],
    lambda weight, keep: switch_off(weight, keep)[:, np.argsort(~staying(weight, keep), kind="stable")],
)
mistake(
    "off-zeroes-stray-rows",
    "switch_off",
    "You zero rows, and not a run of d_head for each head. In the stored layout a row is an output feature. "
    "Which axis reads the heads, and how much of it does each own?",
    lambda weight, keep: weight * np.tile(keep, len(weight) // len(keep))[:, None],
    lambda weight, keep: weight * ~np.isin(np.arange(len(weight)), np.flatnonzero(~keep))[:, None],
    inherited=False,
)
mistake(
    "off-square-block-only",
    "switch_off",
    "You zero only entries whose row and column both lie in a head's range. A head writes to every output feature, "
    "so all that reads from it has to go.",
    lambda weight, keep: weight * (1 - own_blocks(weight, keep)),
    lambda weight, keep: weight * (staying(weight, keep)[:, None] | staying(weight, keep)),
    lambda weight, keep: weight * ~np.diag(~staying(weight, keep)),
    inherited=False,
)
mistake(
    "off-keep-read-as-numbers",
    "switch_off",
    "The entries of keep are read as heads' numbers, so False means head 0 and True means head 1. "
    "A head's number is its position in keep.",
    with_heads_off(lambda keep: keep[~keep]),
    with_heads_off(lambda keep: keep),
    with_heads_off(lambda keep: np.setdiff1d(np.arange(len(keep)), keep)),
    inherited=False,
)
mistake(
    "off-first-heads",
    "switch_off",
    "The right number of heads is silenced, but always the first ones. "
    "The place of a head's columns depends on all the heads before it, those that stay on too.",
    with_heads_off(lambda keep: np.arange((~keep).sum())),
    inherited=False,
)
mistake(
    "off-neighbours-too",
    "switch_off",
    "The zeros run on to the edge of the matrix, through heads that stay on. "
    "A head's columns have both a start and an end.",
    lambda weight, keep: switch_off(weight, np.minimum.accumulate(keep)),
    lambda weight, keep: switch_off(weight, np.minimum.accumulate(keep[::-1])[::-1]),
    inherited=False,
)
mistake(
    "off-left-in-heads",
    "switch_off",
    "The right entries are zero, but the matrix comes back cut into heads. Return it in the layout that it came in.",
    lambda weight, keep: switch_off(weight, keep).reshape(len(weight), len(keep), -1),
    lambda weight, keep: switch_off(weight, keep).reshape(len(weight), len(keep), -1).swapaxes(0, 1),
    inherited=False,
)
mistake(
    "off-stops-early",
    "switch_off",
    "Only the heads before the first one that stays on are switched off. If you use a loop, does it stop there, where "
    "it should go on to the next head?",
    lambda weight, keep: switch_off(weight, np.maximum.accumulate(keep)),
    inherited=False,
)
