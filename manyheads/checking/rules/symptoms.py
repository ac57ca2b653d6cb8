"""What can be proved about attention weights from their values alone, when no catalogued mistake fits."""

from collections.abc import Iterator

import numpy as np

from manyheads.checking.axes import mask_of
from manyheads.checking.compare import same
from manyheads.checking.trials import Finding, Trial, Trials
from manyheads.checking.wording import sentences
from manyheads.language import _


def _wrong_weights(trials: Trials) -> Iterator[tuple[Trial, np.ndarray, np.ndarray]]:
    for trial, name, expected, actual in trials.differences:
        if name == "weights" and expected.shape == actual.shape and np.isfinite(actual).all():
            yield trial, expected, actual.astype(float)


def _all_ones(sums: np.ndarray) -> bool:
    return bool(np.abs(sums - 1).max(initial=0) < 1e-5)


def wrong_scale(trials: Trials) -> Finding | None:
    """Multiplying the scores by c multiplies each row's log weights by c, up to a shift."""
    factors = []
    for trial, expected, actual in _wrong_weights(trials):
        if expected.min() < 1e-9 or expected.size - expected[..., 0].size < 3:
            continue  # saturated, masked, or too few numbers to tell
        if actual.min() < 0 or not _all_ones(actual.sum(axis=-1)):
            return None
        if actual.min() < 1e-300:
            continue
        right, yours = (np.log(w) - np.log(w).mean(axis=-1, keepdims=True) for w in (expected, actual))
        factor = (right * yours).sum() / (right * right).sum()
        if factor < 1e-6 or not np.allclose(yours, factor * right, rtol=1e-5, atol=1e-5):
            return None
        factors.append((trial, factor))
    if len(factors) < 2:
        return None
    message = _("The scores have the wrong scale. What do you divide them by?")
    detail = _("In this case they enter the softmax {factor:.4g} times as large as they should.")
    return Finding("wrong-scale", message, factors[0][0], (detail.format(factor=factors[0][1]),))


def mask_leaks(trials: Trials) -> Finding | None:
    if any(mask_of(trials.practice, trial.case) is None for trial, *_both in _wrong_weights(trials)):
        return None
    for trial, _expected, actual in _wrong_weights(trials):
        leak = np.where(np.asarray(mask_of(trials.practice, trial.case)), 0, np.abs(actual)).max()
        if leak > 1e-6:
            message = _(
                "A key that the mask blocks still gets weight. It must get 0, "
                "for every shape of mask and however high or low the scores are."
            )
            return Finding("mask-leaks", message, trial, (_("Here one gets {leak:.3g}.").format(leak=leak),))
    return None


def sums_along_wrong_axis(trials: Trials) -> Finding | None:
    wrong = [(trial, actual) for trial, _expected, actual in _wrong_weights(trials)]
    uneven = [trial for trial, actual in wrong if not _all_ones(actual.sum(axis=-1))]
    for axis in (-2, -3, 0, 1):
        if len(uneven) > 1 and all(-a.ndim <= axis < a.ndim and _all_ones(a.sum(axis)) for _trial, a in wrong):
            message = _("The weights sum to 1 along the wrong axis. It is each row, along the last axis, that has to.")
            detail = _("Yours do along axis {axis}.").format(axis=axis)
            return Finding("sums-along-wrong-axis", message, uneven[0], (detail,))
    return None


def rows_do_not_sum_to_one(trials: Trials) -> Finding | None:
    for trial, expected, actual in () if "dropout" in trials.practice.takes else _wrong_weights(trials):
        sums = np.ravel(actual.sum(axis=-1))
        worst = sums[np.abs(sums - 1).argmax()]
        if abs(worst - 1) > 1e-6:
            message = _(
                "Along the last axis the weights must sum to 1, and they do not. "
                "Is each row filled in, by a softmax over all of it, and left alone after that?"
            )
            detail = _("One of your rows sums to {total:.7g}.").format(total=worst)
            if not expected.all() and sums.max() < 1 + 1e-6 and same(expected, actual / actual.sum(-1, keepdims=True)):
                late = _("Divided by its sum, each row is right. That is what comes of masking after the softmax.")
                detail = sentences(detail, late)
            return Finding("rows-do-not-sum-to-one", message, trial, (detail,))
    return None
