"""attention_mass: how much weight goes from some tokens to some others."""

from functools import reduce

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def attention_mass(weights: Array, sources: list[int], targets: list[int]) -> float:
    """(n_q, n_k) -> the weight on `targets`, summed, then averaged over the rows in `sources`"""
    chosen = weights[np.ix_(sources, targets)]
    sums = chosen.sum(axis=1)
    return sums.mean()


exercise = Exercise(
    attention_mass,
    takes={"weights": "n_q n_k", "sources": "", "targets": ""},
    returns={"mass": ""},
    stages={
        "chosen": N_("the weight that each source gives to each target"),
        "sums": N_("the weight that each source gives to all the targets together"),
        "mass": N_("the mean, over the sources, of the weight that each gives to all the targets"),
    },
)


def case(draw: Draw, n_q: int, n_k: int, sources: int, targets: int) -> tuple[Array, list[int], list[int]]:
    return draw.weights(n_q, n_k), draw.positions(sources, n_q), draw.positions(targets, n_k)


@exercise.group("one source")
def one_source(draw: Draw) -> Cases:
    yield draw.weights(3, 3), [0], [2]
    yield draw.weights(4, 4), [2], [3, 0]
    yield case(draw, 3, 6, 1, 3)


@exercise.group("several sources")
def several_sources(draw: Draw) -> Cases:
    yield draw.weights(4, 4), [0, 3], [1]
    yield draw.weights(5, 5), [1, 4], [0, 2]
    yield case(draw, 6, 6, 2, 3)
    yield case(draw, 7, 5, 3, 2)


def row_sums(weights: Array, sources: list[int], targets: list[int]) -> Array:
    return weights[np.ix_(sources, targets)].sum(axis=1)


def paired(weights: Array, sources: list[int], targets: list[int]) -> list[float]:
    return [weights[pair] for pair in zip(sources, targets, strict=False)]


mistake(
    "mass-backwards",
    "attention_mass",
    "You measure the weight from the targets to the sources. "
    "Rows belong to the tokens that look, columns to those looked at.",
    lambda weights, sources, targets: attention_mass(weights.T, sources, targets),
    lambda weights, sources, targets: attention_mass(weights, targets, sources),
)
mistake(
    "mass-pairs-positions",
    "attention_mass",
    "The two lists are paired off, first with first and second with second, as by zip, a diagonal or an index of two "
    "lists. The sum has to take every source with every target.",
    lambda weights, sources, targets: weights[sources, targets].sum() / len(sources),
    lambda weights, sources, targets: weights[sources, targets].sum(),
    lambda weights, sources, targets: weights[sources, targets].mean(),
    lambda w, s, t: sum(paired(w, s, t)) / len(s),
    lambda w, s, t: sum(paired(w, s, t)),
    lambda w, s, t: np.mean(paired(w, s, t)),
)
mistake(
    "mass-summed-over-sources",
    "attention_mass",
    "You add the sources' rows up, so the mass can pass 1. The exercise asks for their average.",
    lambda weights, sources, targets: attention_mass(weights, sources, targets) * len(sources),
)
mistake(
    "mass-averaged-over-targets",
    "attention_mass",
    "You average over the targets. Weight on any target counts in full, so within a row they add up.",
    lambda weights, sources, targets: attention_mass(weights, sources, targets) / len(targets),
    lambda weights, sources, targets: attention_mass(weights, sources, targets) * len(sources) / len(targets),
)
mistake(
    "mass-first-only",
    "attention_mass",
    "Only the first source or the first target counts. Both lists can hold several positions. A loop that ends after "
    "one pass does that, and so does an index on the wrong axis.",
    lambda weights, sources, targets: attention_mass(weights, sources[:1], targets),
    lambda weights, sources, targets: attention_mass(weights, sources, targets[:1]),
    lambda weights, sources, targets: attention_mass(weights, sources[:1], targets[:1]),
    lambda w, s, t: row_sums(w, s, t)[0] / len(s),
    lambda w, s, t: w[s[0], t].mean(),
)
mistake(
    "mass-takes-a-range",
    "attention_mass",
    "A list of positions is read as a range, from its first to its last. They need not be neighbours, or in order.",
    *(lambda w, s, t, end=end: w[s][:, t[0] : t[-1] + end].sum(axis=1).mean() for end in (0, 1)),
    *(lambda w, s, t, end=end: w[s[0] : s[-1] + end, t[0] : t[-1] + end].sum() / len(s) for end in (0, 1)),
    lambda w, s, t: w[s, min(t) : max(t) + 1].sum() / len(s),
    lambda w, s, t: w[min(s) : max(s) + 1, t].sum() / len(s),
    lambda w, s, t: w[min(s) : max(s) + 1, min(t) : max(t) + 1].sum() / len(s),
)
mistake(
    "mass-per-source",
    "attention_mass",
    "You return one mass for each source. The result is a single number, their average.",
    row_sums,
)
mistake(
    "mass-last-only",
    "attention_mass",
    "Only the last source or the last target counts. If you use a loop, does each pass overwrite what the one before "
    "found?",
    lambda w, s, t: row_sums(w, s, t)[-1],
    lambda w, s, t: row_sums(w, s, t)[-1] / len(s),
    lambda w, s, t: attention_mass(w, s, t[-1:]),
    lambda w, s, t: w[s[-1], t[-1]],
)
mistake(
    "mass-wrong-divisor",
    "attention_mass",
    "You add up the right weights, but divide by the wrong number. "
    "The mass is an average over the sources, however many there are and whatever the size of the map.",
    *(lambda w, s, t, axis=axis: row_sums(w, s, t).sum() / w.shape[axis] for axis in (0, 1)),
    lambda w, s, t: row_sums(w, s, t).sum() / w.size,
    lambda w, s, t: row_sums(w, s, t).sum() / 2,
    lambda w, s, t: row_sums(w, s, t).sum() / w[:, t].sum(),
)
mistake(
    "mass-uses-counters",
    "attention_mass",
    "You read the first rows or columns of the map, whichever positions the lists hold. "
    "A loop's counter is a place in a list, and the token's position is what the list holds there.",
    lambda w, s, t: w[: len(s), : len(t)].sum() / len(s),
    lambda w, s, t: w[: len(s), t].sum() / len(s),
    lambda w, s, t: w[s, : len(t)].sum() / len(s),
)
mistake(
    "mass-counted-from-one",
    "attention_mass",
    "You read the row and the column just before each position. The positions are counted from 0 already.",
    lambda w, s, t: attention_mass(np.roll(w, 1, axis=(0, 1)), s, t),
)
mistake(
    "mass-counts-winners",
    "attention_mass",
    "Only the largest weight of each row counts. The mass takes every weight on a target, large or small.",
    lambda w, s, t: np.isin(w[s].argmax(axis=1), t).mean(),
    lambda w, s, t: attention_mass(w * (w == w.max(axis=1, keepdims=True)), s, t),
)
mistake(
    "mass-averaged-as-it-goes",
    "attention_mass",
    "The average is taken afresh at each source, so the early sources count for less than the late ones. "
    "Collect all the sums first.",
    lambda w, s, t: reduce(lambda mass, row: (mass + row) / 2, row_sums(w, s, t)),
    lambda w, s, t: reduce(lambda mass, row: (mass + row) / 2, row_sums(w, s, t), 0),
)
mistake(
    "mass-per-target",
    "attention_mass",
    "You return one number for each target. "
    "Within a row the targets' weights add up, and the result is a single number.",
    lambda w, s, t: w[np.ix_(s, t)].mean(axis=0),
    lambda w, s, t: w[np.ix_(s, t)].sum(axis=0),
)
mistake(
    "mass-multiplies",
    "attention_mass",
    "A row's weights on the targets are multiplied together. They are shares of one row, so they add up.",
    lambda w, s, t: w[np.ix_(s, t)].prod(axis=1).mean(),
)
mistake(
    "mass-rows-or-columns",
    "attention_mass",
    "You count every weight in a source's row or in a target's column. "
    "Only those that are in both belong to the relation.",
    lambda w, s, t: (w[s].sum() + w[:, t].sum()) / len(s) - attention_mass(w, s, t),
)
mistake(
    "mass-of-two-sources",
    "attention_mass",
    "Only two sources count, as in the example. The list can hold any number of them.",
    lambda w, s, t: attention_mass(w, [s[0], s[-1]], t),
    lambda w, s, t: attention_mass(w, s[:2], t),
)
