"""induction_scores: how much a head looks at what followed the same token before."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from manyheads.language import N_


def induction_scores(weights: Array, ids: Array) -> Array:
    """weights (..., n, n), ids (n,) -> (...)"""
    copies = np.tril(ids[:, None] == ids, -1)  # [i, j]: token j is an earlier copy of token i
    on_targets = (weights * induction_targets(copies)).sum(axis=-1)
    return mean_over_repeats(on_targets, copies)


def induction_targets(copies: Array) -> Array:
    return copies @ np.eye(len(copies), k=1)  # each column moves one to the right


def mean_over_repeats(masses: Array, copies: Array) -> Array:
    of_repeats = masses[..., [row.any() for row in copies]]
    return of_repeats.mean(axis=-1)


exercise = Exercise(
    induction_scores,
    takes={"weights": "... n n", "ids": "n"},
    returns={"scores": "..."},
    stages={
        "on_targets": N_("each token's total weight on its targets, which is 0 unless it is a repeat"),
        "of_repeats": N_("each repeat's total weight on its targets"),
        "scores": N_("each head's average, over the repeats, of the total weight that a repeat gives to its targets"),
    },
)


def case(draw: Draw, front: tuple[int, ...], pattern: str) -> tuple[Array, Array]:
    """Causal maps for a text in which equal letters of `pattern` are equal tokens."""
    tokens = draw.positions(5, 50)
    weights = np.tril(draw.weights(*front, len(pattern), len(pattern)))
    ids = np.array([tokens["ABCDE".index(letter)] for letter in pattern])
    return (weights / weights.sum(axis=-1, keepdims=True)).round(6), ids


@exercise.group("a sequence, then its repeat", points=2)
def repeated(draw: Draw) -> Cases:
    yield from (case(draw, *sizes) for sizes in [((2,), "ABAB"), ((3,), "ABCABC"), ((2, 3), "ABCABC")])


@exercise.group("repeats anywhere")
def anywhere(draw: Draw) -> Cases:
    for front, pattern in [((2,), "ABCA"), ((2,), "ABACAB"), ((2, 2), "CABDDA"), ((1,), "ABAAEBA")]:
        yield case(draw, front, pattern)


def shifted(*steps: int) -> list[Function]:
    """The targets lie this far after the earlier copies."""
    return [lambda copies, step=step: np.roll(copies, step, axis=-1) for step in steps]


def only(choose: Function) -> Function:
    """One earlier copy counts: `choose` marks it, given the running count of copies along each row."""
    return lambda right, copies: right(copies & choose(copies.cumsum(axis=-1)))


def by_halves(weights: Array, ids: Array) -> Array:
    rows = np.arange(len(ids) // 2, len(ids))
    return weights[..., rows, rows - len(ids) // 2 + 1].mean(axis=-1)


def with_targets(*rules: Function) -> list[Function]:
    """Each rule is given the earlier copies and the right targets, and marks the keys that are read."""
    return [lambda right, copies, f=f: f(copies, right(copies) > 0) * copies.any(axis=-1, keepdims=True) for f in rules]


def over_repeats(*summaries: Function) -> list[Function]:
    """Each summary is given the repeats' weights, which lie along the last axis."""
    return [lambda masses, copies, f=f: f(masses[..., copies.any(axis=-1)]) for f in summaries]


def by_ids(marked: Function) -> Function:
    """`marked` is given the ids and the right targets, and marks the keys that are read."""

    def wrong(weights: Array, ids: Array) -> Array:
        copies = np.tril(ids[:, None] == ids, -1)
        read = marked(ids, induction_targets(copies)) * copies.any(axis=-1, keepdims=True)
        return mean_over_repeats((weights * read).sum(axis=-1), copies)

    return wrong


def from_the_first(targets: Array) -> Array:
    return targets.cumsum(axis=-1) > 0


def repeats_told_by(test: Function) -> Function:
    """`test` says from the earlier copies which tokens count as repeats."""
    return lambda masses, copies: masses[..., test(copies)].mean(axis=-1)


mistake(
    "induction-looks-at-the-copy",
    "induction_targets",
    "This is the weight on the earlier copy itself. An induction head looks one token further, at what followed it.",
    *shifted(0),
)
mistake(
    "induction-shifted-wrongly",
    "induction_targets",
    "The targets are next to the right ones. A target is the key one place after an earlier copy, in the same row.",
    *shifted(-1, 2),
    lambda copies: np.pad(copies[:, 1:], [(0, 0), (0, 1)]),
    lambda copies: np.roll(copies, 1, axis=0),
)
mistake(
    "induction-one-copy-only",
    "induction_targets",
    "Only one earlier copy of a token counts. If there are several, the token after each of them is a target.",
    only(lambda seen: seen == 1),
    only(lambda seen: seen == seen[:, -1:]),
)
mistake(
    "induction-assumes-two-halves",
    "induction_scores",
    "The text is taken to be one sequence written twice. Find the repeats from the ids, wherever they are.",
    by_halves,
    lambda right, weights, ids: right(weights, ids) * (len(ids) - len(set(ids))) / (len(ids) // 2),
    lambda right, weights, ids: right(weights, ids) * (len(ids) - len(set(ids))) / (len(ids) / 2),
    by_ids(lambda ids, targets: np.roll(np.eye(len(ids)), 1 - len(ids) // 2, axis=-1)),
)
mistake(
    "induction-rows-and-columns-swapped",
    "induction_scores",
    "Rows and columns are swapped. The repeat is the query, so it picks the row, and its targets pick the columns.",
    lambda right, weights, ids: right(weights.swapaxes(-1, -2), ids),
)
mistake(
    "induction-averages-all-tokens",
    "mean_over_repeats",
    "The average is over all the tokens. A token that has not appeared before has no target, and should not count. "
    "Nor is a token an earlier copy of itself.",
    lambda masses, copies: masses.mean(axis=-1),
    lambda masses, copies: masses.sum(axis=-1) / (len(copies) - 1),
)
mistake(
    "induction-averages-targets",
    "mean_over_repeats",
    "The weights are averaged over the targets. Add them up for each repeat, and then average over the repeats.",
    lambda masses, copies: masses.sum(axis=-1) / copies.sum(),
    lambda right, masses, copies: right(masses / np.maximum(copies.sum(axis=-1), 1), copies),
    lambda right, masses, copies: right(masses / len(copies), copies),
    lambda masses, copies: masses.sum(axis=-1) / copies.size,
)
mistake(
    "induction-not-averaged",
    "mean_over_repeats",
    "The repeats' weights are right, but they are not averaged. A head's score should lie between 0 and 1.",
    lambda masses, copies: masses.sum(axis=-1),
    lambda masses, copies: masses[..., copies.any(axis=-1)],
)
mistake(
    "induction-merges-heads",
    "mean_over_repeats",
    "The heads are merged into one number. Only the last two axes should go, which leaves a score for each head.",
    lambda right, *args: right(*args).mean(),
    lambda right, *args: right(*args).sum(),
)
mistake(
    "induction-too-many-targets",
    "induction_targets",
    "More keys are read than the targets. "
    "Each earlier copy gives one target, the token just after it: not the copy too, nor a slice of the row.",
    *with_targets(
        lambda copies, targets: copies | targets,
        lambda copies, targets: copies + 1 * targets,
        lambda copies, targets: from_the_first(targets),
        lambda copies, targets: np.tril(from_the_first(targets), -1),
    ),
    *with_targets(lambda copies, targets: from_the_first(targets[:, ::-1])[:, ::-1]),
    inherited=False,
)
mistake(
    "induction-targets-shared",
    "induction_targets",
    "A repeat's weights are read at other repeats' targets too. Each has its own. "
    "Is the list of targets started afresh for each repeat, or are rows and columns picked in two separate steps?",
    *with_targets(
        lambda copies, targets: targets.any(axis=0),
        lambda copies, targets: targets.sum(axis=0),
        lambda copies, targets: targets.cumsum(axis=0),
        lambda copies, targets: targets.cumsum(axis=0) > 0,
    ),
    inherited=False,
)
mistake(
    "induction-next-to-the-repeat",
    "induction_targets",
    "The weight is read next to the repeat itself. Its targets are next to its earlier copies, wherever those stand.",
    lambda copies: np.eye(len(copies), k=-1),
    inherited=False,
)
mistake(
    "induction-targets-by-id",
    "induction_scores",
    "The targets are found by their ids. A target is a position, one further on than an earlier copy. "
    "Another token with its id is not a target.",
    by_ids(lambda ids, targets: targets @ (ids[:, None] == ids) > 0),
    inherited=False,
)
mistake(
    "induction-later-copies-count",
    "mean_over_repeats",
    "A token counts as a repeat because its id appears anywhere else in the text. "
    "Only an earlier copy makes it one, so the first appearance does not count.",
    repeats_told_by(lambda copies: (copies | copies.T).any(axis=-1)),
    inherited=False,
)
mistake(
    "induction-repeats-missed",
    "mean_over_repeats",
    "Some repeats are left out: those whose only copy stands at position 0, or those with several copies. "
    "Every token with an earlier copy counts. Note that an index of 0 is False in a test.",
    repeats_told_by(lambda copies: copies[:, 1:].any(axis=-1)),
    repeats_told_by(lambda copies: copies.sum(axis=-1) == 1),
    lambda masses, copies: np.mean(list(np.moveaxis(masses, -1, 0)[copies[:, 1:].any(axis=-1)]), axis=0),
    inherited=False,
)
mistake(
    "induction-one-repeat-only",
    "mean_over_repeats",
    "Only one repeat's weight reaches the result. If you use a loop, does it stop at the first, or write each one "
    "over the last?",
    *over_repeats(
        lambda m: m[..., 0], lambda m: m[..., -1], lambda m: m[..., -1] / m.shape[-1], lambda m: m.max(axis=-1)
    ),
    inherited=False,
)
mistake(
    "induction-averages-over-ids",
    "mean_over_repeats",
    "The total is divided by a number of different ids. "
    "It should be the number of repeats, in which an id counts each time that it comes again.",
    lambda masses, copies: masses.sum(axis=-1) / (~copies.any(axis=-1)).sum(),
    lambda masses, copies: masses.sum(axis=-1) / (copies.sum(axis=-1) == 1).sum(),
    inherited=False,
)
mistake(
    "induction-counts-hits",
    "induction_scores",
    "This counts how often a repeat's largest weight is on a target. "
    "The score is made from the weights themselves, large or small.",
    lambda right, weights, ids: right(weights == weights.max(axis=-1, keepdims=True), ids),
    inherited=False,
)
mistake(
    "induction-fixed-entries",
    "induction_scores",
    "The entries that are read are those of the lesson's example. Find the repeats and their targets from the ids.",
    lambda weights, ids: (weights[..., 3, 1] + weights[..., 4, 2]) / 2,
    inherited=False,
)
mistake(
    "induction-whole-columns",
    "induction_scores",
    "A target's weight is added up over every query. Only the repeat's own row counts.",
    lambda right, weights, ids: right(weights.sum(axis=-2, keepdims=True), ids),
    inherited=False,
)
mistake(
    "induction-first-head-only",
    "induction_scores",
    "Only the first entry along the front axis is scored. Keep all the axes in front, so that each head gets a score.",
    lambda right, weights, ids: right(weights[0], ids),
    inherited=False,
)
