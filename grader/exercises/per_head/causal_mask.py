"""causal_mask: no token looks ahead."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def causal_mask(n: int) -> Array:
    """(n, n), True where key j is not after query i"""
    return np.arange(n) <= np.arange(n)[:, None]


exercise = Exercise(
    causal_mask,
    takes={"n": ""},
    returns={"mask": "n n"},
    stages={"mask": N_("a table that lets each query attend to itself and to every token before it")},
)


@exercise.group("any length")
def any_length(draw: Draw) -> Cases:
    yield from [(3,), (4,), (draw.integer(5, 12),), (draw.integer(13, 30),)]


mistake(
    "causal-looks-ahead",
    "causal_mask",
    "Each token may see itself and the tokens after it. Rows are queries: which keys should row 0 allow?",
    lambda n: causal_mask(n).T,
)
mistake(
    "causal-inverted",
    "causal_mask",
    "The mask is True exactly where it should be False. In this course True means 'may attend'.",
    lambda n: ~causal_mask(n),
    lambda n: 1.0 * ~causal_mask(n),
)
mistake(
    "causal-blocks-itself",
    "causal_mask",
    "A token may not see itself, which leaves token 0 with no key at all. The diagonal is allowed.",
    lambda n: np.tri(n, k=-1, dtype=bool),
)
mistake(
    "causal-sees-next",
    "causal_mask",
    "Each token may see the one just after it, which is the word it has to predict.",
    lambda n: np.tri(n, k=1, dtype=bool),
)
mistake(
    "causal-additive",
    "causal_mask",
    "This is a mask of 0 and -inf (or a huge negative number), made to be added to scores. "
    "The exercise asks for True and False.",
    *(lambda n, c=c: np.where(causal_mask(n), 0, c) for c in (-np.inf, -1e9, -1e4)),
)
mistake(
    "causal-only-itself",
    "causal_mask",
    "Each token may see itself and nothing else. It should see every earlier token too.",
    lambda n: np.eye(n, dtype=bool),
)
mistake(
    "causal-sees-only-previous",
    "causal_mask",
    "Of the earlier tokens, each token may see only the one just before it. It should see itself and all of them.",
    lambda n: np.eye(n, dtype=bool) | np.eye(n, k=-1, dtype=bool),
    lambda n: np.eye(n, k=-1, dtype=bool),
)
mistake(
    "causal-blocks-only-next",
    "causal_mask",
    "Only the very next token is blocked. A token may see none of those that come after it.",
    lambda n: ~np.eye(n, k=1, dtype=bool),
)
mistake(
    "causal-blocks-nothing",
    "causal_mask",
    "Every entry is True, so nothing is blocked. The entries above the diagonal have to start False, or become so. "
    "Any number but 0 counts as True, even -inf.",
    lambda n: np.ones((n, n), bool),
)
mistake(
    "causal-wrong-corner",
    "causal_mask",
    "The triangle is in the wrong corner, as if the queries or the keys were counted from the end. "
    "Row 0 and column 0 both belong to the first token.",
    lambda n: causal_mask(n)[::-1],
    lambda n: causal_mask(n)[:, ::-1],
)
mistake(
    "causal-blocks-token-0",
    "causal_mask",
    "Nobody may see token 0. Positions start at 0: does a loop start at 1, or is position 0 read as False?",
    lambda n: causal_mask(n) & (np.arange(n) > 0),
)
mistake(
    "causal-sees-neighbours",
    "causal_mask",
    "Each token may see its neighbours on both sides. It should see every earlier token, and no later one.",
    lambda n: np.tri(n, k=1, dtype=bool) & np.tri(n, k=1, dtype=bool).T,
)
