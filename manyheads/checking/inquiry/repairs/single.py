"""Search for one change that mends everything."""

from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits import missing, values
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.order import FAMILIES, one_more_copy
from manyheads.checking.inquiry.repairs.leads import Lead, goes_round, lead
from manyheads.checking.inquiry.repairs.trying import candidates, failing, fewest, untried
from manyheads.checking.inquiry.sites import Site

CORRECTING = (
    *("extra-step", "wrong-size", "wrong-value-used", "computed-afresh"),
    *("wrong-axis", "operands-swapped", "wrong-constant", "overwrites-sum", "reshape-moves-nothing"),
    *("sizes-in-wrong-order", "stops-too-soon", "value-forgotten"),
    *("index-on-wrong-axis", "values-exchanged", "wrong-brackets"),
)
RIVALLING = 100_000  # the most that is spent after a correction, on finding another


def search(bench: Bench, step: list[Site]) -> tuple[list[Change], list[Lead]]:
    """The changes that mend everything, and those on the way that did some good.

    A slip can often be made up for elsewhere, so the search goes on for a while, until two corrections are found.
    """
    case, outcome = bench.probe
    families = (missing.missing_copy,) * bool(outcome.modified) + FAMILIES * bool(bench.trials.wrong)
    if outcome.label == "tuple":
        families = (values.unpacking,)  # For any other cause, the type of the result is message enough.
    follow_ups: list[Change] = []
    leads: list[Lead] = []
    whole: list[Change] = []
    for change in untried(bench, candidates(bench, case, bench.progress, step, families), follow_ups):
        if whole and not could_rival(change, whole[-1]):
            continue
        found = lead(bench, change, bench.run(case, change.texts))
        if found and (found.results or found.stages or found.further):
            follow_ups += one_more_copy(change, bench.program.sites)
        if found and found.passes and not failing(bench, change):
            if not goes_round(bench, change := fewest(bench, change)):
                whole.append(change)
                if sum(not one.adds for one in whole) == 2:
                    break
                bench.budget = bench.budget if change.adds else min(bench.budget, RIVALLING)
        elif found:
            leads.append(found)
    return whole, leads


def could_rival(change: Change, found: Change) -> bool:
    """A correction of other words could. Of an addition, so could the same step where the value is first made."""
    if not found.adds:
        compares = change.edit.kind == "wrong-operation" and change.spot.site.is_condition
        likely = change.edit.kind in CORRECTING or compares or change.lines == found.lines
        return likely and not change.adds and change.is_apart_from(found)
    same_step = change.edit.kind == "missing-step" and change.edit == found.edit
    return change.edit.kind in CORRECTING or (same_step and min(change.texts) < min(found.texts))
