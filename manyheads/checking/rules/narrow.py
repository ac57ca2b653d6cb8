"""Notice a function that is right on one kind of input and wrong on the rest.

Many different faults are harmless on one kind of input, so these messages say what was seen, and not why.
"""

from functools import cache
from itertools import combinations

import numpy as np

from manyheads.checking.axes import batch_shape, degenerate, mask_of, sizes
from manyheads.checking.practice import Case, Practice
from manyheads.checking.trials import Finding, Trials
from manyheads.checking.wording import sentences
from manyheads.language import _, current

Traits = dict[Finding, bool]  # what to say -> whether a case has the trait


def too_narrow(trials: Trials) -> Finding | None:
    """The one trait that divides the right cases from the wrong ones."""
    practice, wrong = trials.practice, {trial.case for trial in trials.wrong}
    cases = [case for case in practice.cases if case.expected is not None]
    if all(result.size == 1 and result.dtype.kind == "i" for case in cases for result in case.expected or ()):
        return None  # A small whole number is too often right by luck.
    head_counts = sorted({sizes(practice, case).get("h", 1) for case in cases} - {1})
    traits = {case: _traits(practice, case, head_counts) for case in cases}
    thin = {case for case in cases if degenerate(practice, case)}
    fits = []
    for trait in dict.fromkeys(key for found in traits.values() for key in found):
        inside = {case for case in cases if traits[case].get(trait)}
        lucky = set(cases) - inside - wrong
        if inside - thin and not inside & wrong and lucky <= thin:
            fits.append((len(lucky), trait))
    fits.sort(key=lambda fit: fit[0])
    if not wrong or not fits or (len(fits) > 1 and fits[0][0] == fits[1][0]):
        return None
    return fits[0][1]


def _traits(practice: Practice, case: Case, head_counts: list[int]) -> Traits:
    named = sizes(practice, case)
    traits: Traits = {}
    if any(pattern.startswith("...") for pattern in practice.takes.values()):
        traits |= _batch_traits(len(batch_shape(practice, case)), current())
    message = _("Your function goes wrong only where an axis has length 1, such as one head or one token.")
    traits[Finding("fails-on-length-1", message)] = not degenerate(practice, case)
    for count in head_counts:
        message = _("Your function is right with one number of heads, and wrong with the others.")
        detail = _("It is right with h = {count}.").format(count=count)
        traits[Finding("only-one-head-count", message, None, (detail,))] = named.get("h") == count
    for a, b in combinations(filter(str.isidentifier, named), 2):
        message = _("Your function is right when two sizes happen to be equal, and wrong when they differ.")
        detail = _("They are {a} and {b}.").format(a=a, b=b)
        traits[Finding("only-square", message, None, (detail,))] = named[a] == named[b]
    if "mask" in practice.takes:
        message = _("Your function is right with a mask, but not without. The mask is optional, and None by default.")
        traits[Finding("only-with-mask", message)] = mask_of(practice, case) is not None
    return traits


@cache
def _batch_traits(axes: int, language: str) -> Traits:
    advice = _("There can be any number of them, and the result has to keep each.")
    found = {
        ("only-without-batch", _("Your function works only when there is no batch axis in front.")): axes == 0,
        ("only-one-batch-axis", _("Your function works only with exactly one batch axis in front.")): axes == 1,
        ("at-most-one-batch-axis", _("Your function works with one batch axis or none, but not with more.")): axes < 2,
        ("at-most-two-batch-axes", _("Your function works with up to two batch axes, but not with more.")): axes < 3,
        ("only-with-batch", _("Your function works only when there is a batch axis in front.")): axes > 0,
    }
    return {Finding(name, sentences(message, advice)): value for (name, message), value in found.items()}


def _masks(practice: Practice) -> dict[Case, np.ndarray]:
    return {case: mask for case in practice.cases if (mask := mask_of(practice, case)) is not None}


def only_some_masks(trials: Trials) -> Finding | None:
    """Right without a mask, and right for every mask of one family of shapes."""
    masks, wrong = _masks(trials.practice), {trial.case for trial in trials.wrong}
    if not wrong or not wrong <= masks.keys():
        return None
    weights = {case: case.expected[-1].shape for case in masks if case.expected}
    advice = _("A mask may have any shape that broadcasts to that of the weights.")
    families = {
        (
            "only-2d-mask",
            _("Your function is right with a mask of shape (n_q, n_k), but not with every other shape."),
        ): {case for case, shape in weights.items() if masks[case].shape == shape[-2:]},
        ("only-full-mask", _("Your function is right with a mask of the weights' shape, but not with every other.")): {
            case for case, shape in weights.items() if masks[case].shape == shape
        },
    }
    for (name, message), family in families.items():
        # A single failure, such as the one with extreme scores, may have nothing to do with the mask's shape.
        if len(family) > 1 and len(wrong) > 1 and not family & wrong:
            return Finding(name, sentences(message, advice))
    return None


def only_without_mask(trials: Trials) -> Finding | None:
    masks, wrong = _masks(trials.practice), {trial.case for trial in trials.wrong}
    blocking = {case for case, mask in masks.items() if not mask.all()}
    if not wrong or not blocking <= wrong <= masks.keys():
        return None
    message = _("Your function is right without a mask, and wrong with every mask that blocks a key.")
    return Finding("only-without-mask", message)


def only_ordinary_numbers(trials: Trials) -> Finding | None:
    def extreme(case: Case) -> bool:
        arrays = [arg for arg in case.args if isinstance(arg, np.ndarray) and arg.dtype.kind == "f"]
        return any((np.abs(array) > 300).any() and (array % 1).any() for array in arrays)

    if not trials.wrong or not all(extreme(case) and outcome.kind == "values" for case, outcome in trials.wrong):
        return None
    message = _(
        "Ordinary cases are right, and those with huge inputs are not. An exp overflows or rounds to 0, or a clip "
        "or a small constant that guards against that changes the result. Rearrange the formula so that it needs none."
    )
    return Finding("only-ordinary-numbers", message)


def right_with_one_head(trials: Trials) -> bool:
    """A fact, and no cause: with one head, nearly any way to split and join is right."""
    wrong = {trial.case for trial in trials.wrong}
    counts = {case: sizes(trials.practice, case).get("h") for case in trials.practice.cases if case.expected}
    single = {case for case, h in counts.items() if h == 1}
    rest = [case for case in counts if case not in wrong and not degenerate(trials.practice, case)]
    return bool(single) and not single & wrong and not rest
