"""best_head: the head with the most mass, on average over some sentences."""

from statistics import mode

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from manyheads.language import N_


def best_head(masses: Array) -> tuple[int, int]:
    """(sentences, layers, h) -> layer, head"""
    averages = masses.mean(axis=0)
    return divmod(int(averages.argmax()), masses.shape[2])


exercise = Exercise(
    best_head,
    takes={"masses": "sentences layers h"},
    returns={"layer": "", "head": ""},
    stages={
        "averages": N_("each head's mass, averaged over the sentences"),
        "layer": N_("the layer of the head with the highest average mass"),
        "head": N_("the place, within its layer, of the head with the highest average mass"),
    },
)


def top(grid: Array) -> tuple[int, int]:
    return best_head(grid[None])


def separately(masses: Array) -> tuple[int, int]:
    return masses.mean(axis=(0, 2)).argmax(), masses.mean(axis=(0, 1)).argmax()


def by_vote(masses: Array) -> tuple[int, int]:
    winners = masses.reshape(len(masses), -1).argmax(axis=1)
    return divmod(int(np.bincount(winners).argmax()), masses.shape[2])


def case(draw: Draw, sentences: int, layers: int, h: int, at: tuple[int, int] | None = None) -> tuple[Array]:
    """The result is two small integers, so a wrong rule is often right by luck. Draw until no likely one is."""
    while True:
        masses = draw.rng.random((sentences, layers, h)).round(3)
        if sentences == 4:  # A vote has to be told from listening to the first or the last sentence.
            masses[2] = masses[2].clip(0, 0.9)
            masses[2][top(masses[1])] = 0.95
            if by_vote(masses) in (top(masses[0]), top(masses[-1]), best_head(masses)):
                continue
        layer, head = best = best_head(masses)
        rivals = [separately(masses), (head, layer)]
        if sentences > 1:
            rivals += [top(grid) for grid in (masses[0], masses[-1], masses.max(axis=0))]
        if sentences > 2:
            rivals += [top(np.median(masses, axis=0)), top(masses.min(axis=0))]
        runner_up, winner = np.sort(masses.mean(axis=0), axis=None)[-2:]
        if (best == at if at else layer > 0) and best not in rivals and winner - runner_up > 0.005:
            return (masses,)


def corners(draw: Draw, sentences: int) -> Cases:
    """A search that leaves out the first or the last layer, or head, misses one of these."""
    yield from (case(draw, sentences, 3, 4, at) for at in [(0, 3), (2, 0)])


@exercise.group("one sentence")
def one_sentence(draw: Draw) -> Cases:
    yield from (case(draw, 1, *grid) for grid in [(2, 3), (3, 3), (4, 3), (3, 5), (5, 4), (4, 6)])
    yield from corners(draw, 1)


@exercise.group("several sentences")
def several_sentences(draw: Draw) -> Cases:
    yield from (case(draw, *sizes) for sizes in [(2, 3, 4), (3, 3, 3), (4, 5, 3), (3, 4, 5), (5, 3, 6), (2, 6, 4)])
    yield from corners(draw, 2)


def winners(masses: Array) -> list[tuple[int, int]]:
    return [top(grid) for grid in masses]


def within(masses: Array, layer: int) -> tuple[int, int]:
    return layer, masses[:, layer].mean(axis=0).argmax()


def layer_first(masses: Array) -> tuple[int, int]:
    return within(masses, separately(masses)[0])


def rises(masses: Array, over: Function) -> list[tuple[int, int]]:
    """The heads whose average is above `over(all the averages, in order)`."""
    averages = masses.mean(axis=0).ravel()
    return [divmod(i, masses.shape[2]) for i in np.flatnonzero(averages > over(averages))] or [(0, 0)]


mistake(
    "best-is-flat-index",
    "best_head",
    "You return one number, a position in the flattened grid. Turn it back into a layer and a head.",
    lambda masses: masses.mean(axis=0).argmax(),
)
mistake(
    "best-layer-and-head-apart",
    "best_head",
    "You choose the layer and the head separately, by their totals. Head 2 of one layer has nothing to do with "
    "head 2 of another, so search the whole grid at once.",
    separately,
)
mistake(
    "best-of-any-sentence",
    "best_head",
    "You pick the head with the highest mass on any one sentence, which rewards a fluke. "
    "Average over the sentences first.",
    lambda masses: top(masses.max(axis=0)),
)
mistake(
    "best-of-one-sentence",
    "best_head",
    "Only one of the sentences is used. The head should be the best on average over all of them.",
    lambda masses: top(masses[0]),
    lambda masses: top(masses[-1]),
    lambda masses: top(masses[masses.mean(axis=(1, 2)).argmax()]),
)
mistake(
    "best-by-vote",
    "best_head",
    "You pick the head that wins the most sentences, which ignores by how much it wins. Average the masses first.",
    by_vote,
    lambda masses: mode(winners(masses)),
)
mistake(
    "best-unflattened-by-layers",
    "best_head",
    "The flat position is turned back with the wrong length, which shows only when layers and h differ. "
    "How many entries does one layer's row hold?",
    lambda masses: divmod(int(masses.mean(axis=0).argmax()), masses.shape[1]),
)
mistake(
    "best-is-worst",
    "best_head",
    "You return the head with the least mass. If you sorted, remember that NumPy sorts upwards.",
    lambda masses: best_head(-masses),
)
mistake(
    "best-counted-from-one",
    "best_head",
    "Both numbers are one too high. Layers and heads count from 0.",
    lambda masses: tuple(i + 1 for i in best_head(masses)),
)
mistake(
    "best-is-last",
    "best_head",
    "You return the last layer and the last head, whatever the masses. Is it the masses that you compare, "
    "and do you keep the best so far and return that? If a loop adds them up, does each head's total start from 0?",
    lambda masses: (masses.shape[1] - 1, masses.shape[2] - 1),
)
mistake(
    "best-in-two-rounds",
    "best_head",
    "You choose the best layer by its total and then the best head in it, or the other way round. "
    "The best head may stand among weak ones, so search the whole grid at once.",
    layer_first,
    lambda masses: layer_first(masses.swapaxes(1, 2))[::-1],
    inherited=False,
)
mistake(
    "best-positions-averaged",
    "best_head",
    "You find each sentence's best head, and average their positions. A position is only a name. "
    "It is the masses that are averaged, before the search.",
    *(lambda masses, cut=cut: tuple(cut(np.mean(winners(masses), axis=0)).astype(int)) for cut in (np.floor, np.round)),
    lambda masses: tuple(np.mean(winners(masses), axis=0)),
    lambda masses: divmod(int(np.mean([grid.argmax() for grid in masses])), masses.shape[2]),
    inherited=False,
)
mistake(
    "best-of-one-layer",
    "best_head",
    "You return the best head of the first or the last layer. The best so far has to be kept, and compared, "
    "across all the layers.",
    lambda masses: within(masses, 0),
    lambda masses: within(masses, masses.shape[1] - 1),
    inherited=False,
)
mistake(
    "best-keeps-sentence-axis",
    "best_head",
    "You search single masses, with the sentences still an axis, so the position starts with a sentence's number. "
    "Average over the sentences first.",
    lambda masses: np.unravel_index(masses.argmax(), masses.shape),
    lambda masses: np.unravel_index(masses.argmax(), masses.shape)[:2],
    lambda masses: divmod(int(masses.argmax()), masses.shape[2]),
    inherited=False,
)
mistake(
    "best-for-each-row",
    "best_head",
    "argmax along one axis gives a winner for every row or column, and those positions are not masses to compare. "
    "There is one best head in the whole grid.",
    lambda masses: tuple(masses.mean(axis=0).argmax(axis) for axis in (0, 1)),
    lambda masses: tuple(masses.mean(axis=0).argmax(axis) for axis in (1, 0)),
    lambda masses: tuple(masses.mean(axis=0).argmax(axis).max() for axis in (0, 1)),
    lambda masses: tuple(masses.mean(axis=0).argmax(axis).argmax() for axis in (1, 0)),
    inherited=False,
)
mistake(
    "best-head-counted-across-layers",
    "best_head",
    "The layer is right, but the head is counted through the whole grid. Heads count from 0 again in each layer.",
    lambda masses: (best_head(masses)[0], masses.mean(axis=0).argmax()),
    inherited=False,
)
mistake(
    "best-mass-not-place",
    "best_head",
    "You return the highest mass itself. The exercise asks where it is: a layer and a head.",
    lambda masses: masses.mean(axis=0).max(),
    inherited=False,
)
mistake(
    "best-not-against-best-so-far",
    "best_head",
    "Each head is compared with the one before it or with the first, and not with the best so far. "
    "The record should change only when it is beaten, and the search has to go on to the end.",
    lambda masses: rises(masses, lambda averages: np.r_[0, averages[:-1]])[-1],
    *(lambda masses, i=i: rises(masses, lambda averages: averages[0])[i] for i in (0, -1)),
    inherited=False,
)
mistake(
    "best-rows-compared-as-lists",
    "best_head",
    "The layer is chosen by its head 0 alone. Python's max compares lists by their first entries, "
    "so it does not find the row with the largest number.",
    lambda masses: within(masses, masses[:, :, 0].mean(axis=0).argmax()),
    inherited=False,
)
