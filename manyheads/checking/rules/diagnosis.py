"""Choose what to say about a failed answer: the most specific thing that is known to be true."""

from collections.abc import Callable, Iterable

import numpy as np

from manyheads.checking.compare import differs, same, same_numbers, well_formed
from manyheads.checking.rules import errors, general, located, narrow, resemblance, symptoms
from manyheads.checking.rules.known import known_in_part
from manyheads.checking.trials import Finding, Trials
from manyheads.checking.wording import sentences
from manyheads.language import _

CAUSES = (
    errors.advice,
    located.through_a_view,
    general.only_modifies,
    errors.pytorch_spelling,
    located.pytorch_transpose,
    located.catalogued,
    located.placed(general.only_fails_to_refuse),
    errors.wrong_signature,
    errors.mask_as_condition,
    located.placed(errors.telling_error),
    errors.mask_as_index,
    located.tuple_passed_on,
    located.too_many_results,
    located.placed(general.wrong_kind_of_result),
    located.placed(general.wrong_order, vague=True),
    general.not_one_verdict,
    resemblance.loses_digits,
    errors.incomplete_transpose,
    located.placed(errors.refuses_valid_input, vague=True),
    located.mended,
    known_in_part,
    general.misplaced_result,
)
# These say what is wrong with the results, where the place in the code could not be found.
SYMPTOMS = (
    general.modifies,
    symptoms.wrong_scale,
    resemblance.wrong_factor,
    resemblance.partly_filled,
    narrow.too_narrow,
    narrow.only_some_masks,
    errors.wrong_number_unpacked,
    errors.product_of_unlike_axes,
    errors.impossible_reshape,
    general.only_the_shape,
    resemblance.transposed,
    resemblance.pooled,
    general.wrong_shape,
    general.not_boolean,
    resemblance.rearranged,
    resemblance.rearranged_before_w_o,
    symptoms.sums_along_wrong_axis,
    symptoms.mask_leaks,
    symptoms.rows_do_not_sum_to_one,
    general.not_finite,
    narrow.only_without_mask,
    narrow.only_ordinary_numbers,
    errors.misfit,
    errors.raises,
)


def diagnose(trials: Trials) -> Finding:
    with np.errstate(all="ignore"):
        finding = _first(CAUSES, trials) or _place_and_symptom(trials)
    shown_by = finding.shown_by or (trials.wrong or trials.failed)[0]
    return finding._replace(shown_by=shown_by, details=(*finding.details, *errors.remarks(shown_by.outcome)))


def _first(rules: Iterable[Callable[[Trials], Finding | None]], trials: Trials) -> Finding | None:
    return next(filter(None, (rule(trials) for rule in rules)), None)


def _place_and_symptom(trials: Trials) -> Finding:
    """The first wrong step says where, and a symptom says how."""
    place = located.located(trials)
    if place and place.mistake != "first-wrong-step":
        return place
    symptom = _symptom(trials)
    if not place:
        return located.with_shapes(symptom, trials)
    another_fault = symptom.shown_by not in (None, place.shown_by) or not (trials.clue and trials.clue.complete)
    if another_fault or symptom.mistake in (None, "raises-error", "wrong-shape"):
        return place
    return place._replace(details=(*place.details, sentences(symptom.message, *symptom.details)))


def _symptom(trials: Trials) -> Finding:
    finding, misfit = _first(SYMPTOMS, trials) or _facts(trials), errors.misfit(trials)
    if misfit and misfit.mistake != finding.mistake and finding.shown_by in (None, misfit.shown_by):
        return finding._replace(shown_by=misfit.shown_by, details=(*finding.details, misfit.message))
    return finding


def _facts(trials: Trials) -> Finding:
    facts = []
    complete = all(well_formed(*trial) for trial in trials.wrong)
    for name in trials.practice.returns:
        if complete and all(other != name for _trial, other, *_values in trials.differences):
            facts.append(_("The result {name} is right in every case.").format(name=name))
    if narrow.right_with_one_head(trials):
        facts.append(_("It is right with one head, and wrong with several."))
    for name, expected, actual in trials.results(trials.wrong[0]):
        if not same(expected, actual):
            at = tuple(int(i) for i in np.argwhere(np.atleast_1d(differs(expected, actual)))[0])[: expected.ndim]
            message = _("{place} should be {expected:.7g}, and yours is {actual:.7g}.")
            place = f"{name}{list(at)}" if at else name
            # Adding 0 turns -0.0 into 0.0.
            facts.append(message.format(place=place, expected=expected[at].item() + 0, actual=actual[at].item() + 0))
            if same_numbers(expected, actual):
                facts.append(_("All the right numbers are there, in other places."))
            break
    message = _("This is not a mistake that the checker can name, so here is what it saw.")
    return Finding(None, message, trials.wrong[0], (sentences(*facts),) if facts else ())
