"""Faults that any exercise can have, in what it returns, raises or changes."""

from itertools import permutations

import numpy as np

from manyheads.checking.axes import degenerate, named_shape, sizes
from manyheads.checking.compare import same, well_formed
from manyheads.checking.trials import Finding, Trial, Trials
from manyheads.checking.wording import about, sentences
from manyheads.language import N_, _

MODIFIES = N_("Your function changes one of its arguments, so the caller's copy is changed too.")


def only_modifies(trials: Trials) -> Finding | None:
    return None if trials.wrong else modifies(trials)


def modifies(trials: Trials) -> Finding | None:
    for trial in trials.failed:
        if trial.outcome.modified:
            advice = _(
                "Something writes into the argument {name}, or into a view of it: an assignment to a part, or an "
                "operator that works in place, such as -=. A slice, a reshape, a transpose and a second name are all "
                "views. They share its numbers, and .copy() does not."
            )
            name = list(trials.practice.takes)[trial.outcome.modified[0]]
            return Finding("argument-modified", _(MODIFIES), trial, (advice.format(name=name),))
    return None


def returns_an_argument(trials: Trials) -> Finding | None:
    if len(trials.practice.returns) > 1 or len(trials.wrong) < 2 or not all(well_formed(*t) for t in trials.wrong):
        return None
    for i, name in enumerate(trials.practice.takes):
        given = [(case.args[i] if i < len(case.args) else None, outcome.values[0]) for case, outcome in trials.wrong]
        if all(isinstance(argument, np.ndarray) and same(argument, result) for argument, result in given):
            message = _("The result is one of the arguments, unchanged: nothing that the function does reaches it.")
            return Finding("returns-its-input", message, None, (_("It is the same as {name}.").format(name=name),))
    return None


def only_fails_to_refuse(trials: Trials) -> Finding | None:
    if trials.wrong:
        return None
    if trials.failed[0].outcome.kind == "raised":
        message = _("Your function refuses input that it should refuse, but not with the ValueError that is asked for.")
        return Finding("wrong-exception", message)
    return Finding(
        "no-value-error",
        _("This input has no right answer, so your function must raise ValueError. It returned instead."),
    )


def wrong_kind_of_result(trials: Trials) -> Finding | None:
    returned = [trial for trial in trials.wrong if trial.outcome.kind != "raised"]
    if not returned or any(well_formed(*trial) for trial in returned):
        return None
    trial, names = returned[0], list(trials.practice.returns)
    outcome, wanted = trial.outcome, names[0] if len(names) == 1 else f"({', '.join(names)})"
    if outcome.kind == "nothing":
        message = _("Your function returned None where {wanted} should be. Does every path through it end in a return?")
        return Finding("returned-nothing", message.format(wanted=wanted), trial)
    if outcome.kind == "other":
        mistake, message = "wrong-type", _("Your function should return {wanted} as NumPy arrays or numbers.")
        if outcome.label in ("list", "tuple"):
            detail = _("But one of your results is a {type} of pieces. Each result has to be one NumPy array.")
        elif outcome.label in ("builtin_function_or_method", "method", "function"):
            detail = _("One of your results is a function or a method that is never called. It needs its brackets.")
        else:
            detail = _("It returned this type: {type}.")
    elif len(names) == 1:
        mistake, message = "wrong-number-of-results", _("Your function should return one thing, `{wanted}`.")
        detail = sentences(_("It returned a tuple or list of length {count}."), _of_the_items(trial))
    else:
        mistake, message = "wrong-number-of-results", _("Your function should return {expected} things, {wanted}.")
        detail = _("It returned {count}.")
    fields = {"wanted": wanted, "count": len(outcome.values), "expected": len(names), "type": outcome.label}
    return Finding(mistake, message.format(**fields), trial, (detail.format(**fields),))


def _of_the_items(trial: Trial) -> str:
    """What to do with several things that came back in the place of one."""
    due, items = (trial.case.expected or ())[0], trial.outcome.values
    if len(items) > 1 and any(item.shape == due.shape for item in items):
        return _("Return only the one that is asked for.")
    return _("Join the pieces into one array.") if sum(item.size for item in items) == due.size else ""


def wrong_order(trials: Trials) -> Finding | None:
    names = list(trials.practice.returns)
    formed = [trial for trial in trials.wrong if well_formed(*trial)]
    if not formed or not 1 < len(names) <= 5:
        return None
    for order in list(permutations(range(len(names))))[1:]:
        pairs = [
            [(case.expected[i], value) for i, value in zip(order, outcome.values, strict=True)]
            for case, outcome in formed
            if case.expected
        ]
        by_value = sum(all(same(*pair) for pair in results) for results in pairs) > len(pairs) / 2
        # With a second mistake the values are wrong in any order, but the shapes still tell.
        by_shape = len(names) == 2 and all(a.shape == b.shape for results in pairs for a, b in results)
        if by_value or (by_shape and sum(a.shape != b.shape for (a, _x), (b, _y) in pairs) > 1):
            message = _("The results come back in the wrong order. It should be ({wanted}).")
            detail = _("By their values, yours are ({yours}).").format(yours=", ".join(names[i] for i in order))
            return Finding("results-in-wrong-order", message.format(wanted=", ".join(names)), formed[0], (detail,))
    return None


def misplaced_result(trials: Trials) -> Finding | None:
    """One of several results stands in another's place, whatever else is wrong."""
    names = list(trials.practice.returns)
    formed = [(case.expected or (), outcome.values) for case, outcome in trials.all if well_formed(case, outcome)]
    for at, other in permutations(range(len(names)), 2) if len(formed) > 3 else ():
        differing = [(due, values) for due, values in formed if not same(due[at], due[other])]
        if len(differing) < 4 or not all(same(due[other], values[at]) for due, values in differing):
            continue
        detail = _("In the place of {name} you return {other}.").format(name=names[at], other=names[other])
        if all(same(due[other], values[other]) for due, values in differing):
            message = _("Two results are the same, and should differ. Look at what each of them is made from.")
            return Finding("result-repeated", message, None, (detail,))
        message = _("One result stands in the place of another. The order should be ({wanted}).")
        return Finding("result-out-of-place", message.format(wanted=", ".join(names)), None, (detail,))
    return None


def only_the_shape(trials: Trials) -> Finding | None:
    results = [(expected, actual) for trial in trials.wrong for _name, expected, actual in trials.results(trial)]
    # With one head or one token, the numbers can be right by chance.
    telling = any(well_formed(*trial) and not degenerate(trials.practice, trial.case) for trial in trials.wrong)
    if telling and all(same(expected.ravel(), actual.ravel()) for expected, actual in results):
        message = _(
            "The numbers are right, and in the right order, but not in the right shape: axes are still to be merged "
            "or parted, or one of length 1 is missing or left over."
        )
        return (finding := wrong_shape(trials)) and finding._replace(mistake="not-reshaped", message=message)
    return None


def not_one_verdict(trials: Trials) -> Finding | None:
    for trial, _name, expected, actual in trials.differences:
        if expected.dtype == actual.dtype == bool and expected.ndim == 0 and actual.size > 1:
            message = _(
                "A comparison gives True or False for each entry, and one verdict for all of them is needed. "
                "Use a function that compares whole arrays."
            )
            return Finding("compares-entry-by-entry", message, trial)
    return None


def wrong_shape(trials: Trials) -> Finding | None:
    for trial in trials.wrong:
        for name, expected, actual in trials.results(trial):
            if expected.shape != actual.shape:
                wanted = named_shape(trials.practice.returns[name], expected.shape)
                yours = _guess_axes(actual.shape, sizes(trials.practice, trial.case))
                detail = _("{name} should be {wanted}, and yours is {yours}.").format(
                    name=name, wanted=wanted, yours=yours
                )
                return Finding("wrong-shape", _("A result has the wrong shape."), trial, (detail,))
    return None


def _guess_axes(shape: tuple[int, ...], known: dict[str, int]) -> str:
    """Name an axis only if just one of the case's axes has its length."""
    owners = [[name for name, size in known.items() if size == length and name.isidentifier()] for length in shape]
    if not any(len(names) == 1 for names in owners):
        return str(shape)
    parts = [f"{names[0]}={n}" if len(names) == 1 else str(n) for names, n in zip(owners, shape, strict=True)]
    return f"({', '.join(parts)})"


def not_boolean(trials: Trials) -> Finding | None:
    for trial in trials.wrong:
        for name, expected, actual in trials.results(trial):
            if expected.dtype == bool and actual.dtype != bool:
                message = _("{name} must hold True and False (dtype bool), and yours holds numbers.")
                return Finding("not-boolean", message.format(name=name), trial)
    return None


def not_finite(trials: Trials) -> Finding | None:
    for trial, name, expected, actual in trials.differences:
        if not np.isfinite(actual).all() and np.isfinite(expected).all():
            message = _(
                "A result holds NaN or infinity. These usually come from an exp that overflows, "
                "or from 0/0, 0 * inf, inf - inf or the root of a negative number. "
                "Print each step on this case to find the first."
            )
            return Finding("not-finite", message, trial, (about(name),))
    return None
