"""padding_mask: nobody looks at the filler."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def padding_mask(lengths: Array, n: int) -> Array:
    """(batch,) -> (batch, 1, 1, n), True on each sentence's real tokens"""
    return np.arange(n) < lengths[:, None, None, None]


exercise = Exercise(
    padding_mask,
    takes={"lengths": "batch", "n": ""},
    returns={"mask": "batch 1 1 n"},
    stages={"mask": N_("a mask that allows, as keys, only each sentence's own real tokens")},
)


@exercise.group("the longest sentence fills the batch")
def full(draw: Draw) -> Cases:
    yield np.array([3, 1]), 3
    yield np.array([2, 3, 1]), 3
    yield np.array([draw.integer(1, 8), 9, draw.integer(1, 8), draw.integer(1, 8)]), 9


@exercise.group("every sentence is padded")
def padded(draw: Draw) -> Cases:
    yield np.array([2]), 8
    yield np.array([draw.integer(1, 9) for _ in range(3)]), draw.integer(10, 12)


def keys(n: int) -> Array:
    return np.arange(n).reshape(1, 1, 1, n)


def ends(lengths: Array) -> Array:
    return lengths.reshape(-1, 1, 1, 1)


mistake(
    "padding-inverted",
    "padding_mask",
    "The mask is True on the padding and False on the real tokens. In this course True means 'may attend'.",
    lambda lengths, n: ~padding_mask(lengths, n),
)
mistake(
    "padding-off-by-one",
    "padding_mask",
    "Each sentence is allowed one key too many or too few. A sentence of length 3 has positions 0, 1 and 2.",
    lambda lengths, n: padding_mask(lengths + 1, n),
    lambda lengths, n: padding_mask(lengths - 1, n),
)
mistake(
    "padding-lacks-axes",
    "padding_mask",
    "The values are right, but axes of length 1 are missing. Shapes are matched from the right, "
    "so your batch axis would be taken for the queries or the heads.",
    lambda lengths, n: padding_mask(lengths, n)[:, 0, 0],
    lambda lengths, n: padding_mask(lengths, n)[:, 0],
)
mistake(
    "padding-blocks-queries",
    "padding_mask",
    "The mask blocks the padded queries, which leaves them with no key at all. "
    "It should block keys only, along the last axis.",
    lambda lengths, n: padding_mask(lengths, n).swapaxes(-1, -2),
    lambda lengths, n: (mask := padding_mask(lengths, n)) & mask.swapaxes(-1, -2),
)
mistake(
    "padding-ignores-n",
    "padding_mask",
    "The mask is only as wide as the longest sentence. The batch may be padded further, to n.",
    lambda lengths, n: padding_mask(lengths, lengths.max()),
)
mistake(
    "padding-on-the-left",
    "padding_mask",
    "The mask allows the last positions. Here the real tokens come first, and the padding follows them.",
    lambda lengths, n: padding_mask(lengths, n)[..., ::-1],
)
mistake(
    "padding-blocks-nothing",
    "padding_mask",
    "Every entry is True, so the padding is not blocked. "
    "Does your assignment reach the last axis, which holds the keys, and does each sentence get its own length?",
    lambda lengths, n: np.ones((len(lengths), 1, 1, n), bool),
)
mistake(
    "padding-one-length-for-all",
    "padding_mask",
    "Every sentence gets the same row. Each has its own length. If you use a loop, does each pass write only to its "
    "own sentence, and does each sentence have a row of its own?",
    *(lambda lengths, n, pick=pick: padding_mask(np.full_like(lengths, pick(lengths)), n) for pick in (min, max)),
    *(lambda lengths, n, b=b: padding_mask(np.full_like(lengths, lengths[b]), n) for b in (0, -1)),
)
mistake(
    "padding-marks-one-position",
    "padding_mask",
    "Only the position where a sentence ends is marked. "
    "All the real tokens are allowed, and all the padding is blocked.",
    *(lambda lengths, n, c=c: keys(n) == ends(lengths) - c for c in (0, 1)),
    lambda lengths, n: keys(n) != ends(lengths),
)
mistake(
    "padding-counts-the-filler",
    "padding_mask",
    "The lengths are read as amounts of padding. Each is the number of real tokens in its sentence.",
    lambda lengths, n: padding_mask(n - lengths, n),
)
mistake(
    "padding-blocks-full-sentence",
    "padding_mask",
    "A sentence with no padding is blocked altogether. -0 is 0, so a slice of the last 0 entries takes them all.",
    lambda lengths, n: padding_mask(lengths % n, n),
)
mistake(
    "padding-has-query-rows",
    "padding_mask",
    "The mask has a row for each query. "
    "A padding mask is the same for all queries and has no causal part, so its query axis has length 1.",
    lambda lengths, n: padding_mask(lengths, n).repeat(n, axis=2),
    lambda lengths, n: padding_mask(lengths, n) & np.tri(n, dtype=bool),
)
mistake(
    "padding-additive",
    "padding_mask",
    "This is a mask of 0 and -inf (or a huge negative number), made to be added to scores. "
    "The exercise asks for True and False.",
    *(lambda lengths, n, c=c: np.where(padding_mask(lengths, n), 0, c) for c in (-np.inf, -1e9)),
)
mistake(
    "padding-of-one-sentence",
    "padding_mask",
    "Only one sentence's row comes back. If you use a loop, is the return inside it, or does each pass overwrite the "
    "last?",
    *(lambda lengths, n, b=b: padding_mask(lengths[[b]], n) for b in (0, -1)),
)
mistake(
    "padding-uses-counter",
    "padding_mask",
    "Each sentence's place in the batch is taken for its length. The length is what lengths holds at that place.",
    lambda lengths, n: padding_mask(np.arange(len(lengths)), n),
)
mistake(
    "padding-whole-sentences",
    "padding_mask",
    "Each sentence is allowed or blocked as a whole. The mask has to compare each position with its sentence's length.",
    lambda lengths, n: padding_mask(n * (lengths < n), n),
    lambda lengths, n: padding_mask(n * (lengths == n), n),
)
