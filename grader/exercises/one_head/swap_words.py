"""swap_words: two words trade roles."""

import numpy as np

from grader.draw import Draw, numbered
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def swap_words(x: Array, i: int, j: int, d_word: int) -> Array:
    """(n, d_model) -> (n, d_model), with the first d_word columns of rows i and j exchanged"""
    swapped = x.copy()
    swapped[[i, j], :d_word] = x[[j, i], :d_word]
    return swapped


exercise = Exercise(
    swap_words,
    takes={"x": "n d_model", "i": "", "j": "", "d_word": ""},
    returns={"swapped": "n d_model"},
    stages={"swapped": N_("a copy of x in which tokens i and j have exchanged their words and kept their roles")},
)


@exercise.group("small inputs")
def small(draw: Draw) -> Cases:
    yield numbered(3, 3), 0, 2, 2
    yield draw.normal(4, 4), 3, 1, 1


@exercise.group("any two tokens")
def any_two(draw: Draw) -> Cases:
    for n, d_model, d_word in [(5, 7, 4), (6, 5, 2), (3, 8, 5)]:
        yield draw.normal(n, d_model), *draw.positions(2, n), d_word
    yield draw.normal(3, 4), 1, 1, 2
    yield draw.normal(5, 4), 4, 0, 2


def overwrite(x: Array, i: int, j: int, d_word: int) -> Array:
    copied = x.copy()
    copied[i, :d_word] = x[j, :d_word]
    return copied


def as_one_hot(x: Array, i: int, j: int, d_word: int) -> Array:
    swapped = x.copy()
    swapped[[i, j], :d_word] = np.eye(d_word)[x[[j, i], :d_word].argmax(axis=1)]
    return swapped


def largest_moved(x: Array, i: int, j: int, d_word: int) -> Array:
    swapped, columns = x.copy(), x[[i, j], :d_word].argmax(axis=1)
    swapped[np.ix_([i, j], columns)] = x[np.ix_([j, i], columns)]
    return swapped


def roles_first(x: Array, i: int, j: int, d_word: int) -> Array:
    swapped = swap_words(x, i, j, d_word)
    swapped[[i, j]] = np.roll(swapped[[i, j]], -d_word, axis=1)
    return swapped


mistake(
    "swap-whole-rows",
    "swap_words",
    "The whole rows are exchanged, so each word takes its role along. "
    "The role columns have to stay where they are, and it is d_word that says where they begin.",
    lambda x, i, j, d_word: swap_words(x, i, j, x.shape[1]),
)
mistake(
    "swap-role-columns",
    "swap_words",
    "The role columns are exchanged and the words stay. "
    "The exercise moves the words, which are the first d_word columns.",
    lambda x, i, j, d_word: swap_words(swap_words(x, i, j, x.shape[1]), i, j, d_word),
    lambda x, i, j, d_word: swap_words(x[:, ::-1], i, j, d_word)[:, ::-1],
)
mistake(
    "swap-overwrites",
    "swap_words",
    "Both tokens end up with the same word. One word is never written, or is overwritten too soon. If you set one "
    "aside, remember that a slice is a view and keeps no copy.",
    overwrite,
    lambda x, i, j, d_word: overwrite(x, j, i, d_word),
    lambda x, i, j, d_word: overwrite(x, i, j, x.shape[1]),
    lambda x, i, j, d_word: overwrite(x, j, i, x.shape[1]),
)
mistake(
    "swap-off-by-one",
    "swap_words",
    "One column too many or too few is exchanged. A slice stops just before its end.",
    lambda x, i, j, d_word: swap_words(x, i, j, d_word + 1),
    lambda x, i, j, d_word: swap_words(x, i, j, d_word - 1),
)
mistake(
    "swap-changes-nothing",
    "swap_words",
    "The result is the same as x: no word has moved, or both have moved back.",
    lambda x, i, j, d_word: x,
)
mistake(
    "swap-columns-for-rows",
    "swap_words",
    "Columns i and j are exchanged. A token is a row, so i and j are row numbers.",
    lambda x, i, j, d_word: swap_words(x.T, i, j, len(x)).T,
    lambda x, i, j, d_word: swap_words(x.T, i, j, d_word).T,
)
mistake(
    "swap-counted-from-one",
    "swap_words",
    "The tokens just before i and j are exchanged. The positions are counted from 0 already.",
    lambda x, i, j, d_word: swap_words(x, i - 1, j - 1, d_word),
)
mistake(
    "swap-returns-a-part",
    "swap_words",
    "The words are exchanged, but only a part of x comes back. The result keeps every token, and the role columns too.",
    lambda x, i, j, d_word: swap_words(x, i, j, d_word)[:, :d_word],
    lambda x, i, j, d_word: swap_words(x, i, j, d_word)[[i, j]],
    lambda x, i, j, d_word: x[[j, i], :d_word],
)
mistake(
    "swap-assumes-one-hot",
    "swap_words",
    "Each word is taken to be a single 1, as in the hand-built sentence. "
    "Here a word is any d_word numbers, and all of them move.",
    as_one_hot,
    largest_moved,
)
mistake(
    "swap-role-before-word",
    "swap_words",
    "The two new rows are put together with the role first. In every row, the word comes first.",
    roles_first,
)
mistake(
    "swap-one-column",
    "swap_words",
    "Only one column is exchanged. A word is all of the first d_word columns.",
    lambda x, i, j, d_word: swap_words(x, i, j, 1),
    lambda x, i, j, d_word: swap_words(swap_words(x, i, j, d_word), i, j, d_word - 1),
)
mistake(
    "swap-blends-words",
    "swap_words",
    "Both tokens get the average of the two words. Each should get the other's word, unchanged.",
    lambda x, i, j, d_word: (x + swap_words(x, i, j, d_word)) / 2,
)
