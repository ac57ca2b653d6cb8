"""Evidence that a change mends one mistake, where the answer has another and so still fails."""

import ast
import math
from typing import NamedTuple

import numpy as np

from manyheads.checking.axes import degenerate
from manyheads.checking.compare import passes, same, same_traces, trace, well_formed
from manyheads.checking.inquiry.bench import Bench, right_results
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.values import is_number
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.outcome import Outcome
from manyheads.checking.practice import Case, KnownMistake
from manyheads.checking.trials import may_make_up

# These can give a value that the reference has too, without mending anything.
LUCKY = ("missing-axis", "extra-axis", "axes-in-wrong-order", "unpacked-in-wrong-order", "wrong-sign")
# With one head or one token, these can be right by arithmetic alone.
ARITHMETIC = (
    *("wrong-size", "stops-too-soon", "size-written-out", "wrong-constant"),
    *("off-by-one", "slice-end", "wrong-operation"),
    *("needless-condition", "needless-branch", "needless-slice"),
)
OTHER_NUMBER = ("wrong-size", "size-written-out", "wrong-value-used")
CASES_COMPARED = 6


class Lead(NamedTuple):
    """What a change gains on the probe."""

    change: Change
    passes: bool
    results: set[int]  # those that are right now
    stages: set[int]  # the reference's, that are reached now
    remaining: list[KnownMistake]  # those whose wrong values it gives now
    shapes: bool  # whether the results have the right shapes now, and had not
    further: bool  # whether the run gets past the original's error
    values: tuple[np.ndarray, ...]  # the results, if they have the right shapes

    @property
    def promise(self) -> tuple[float, ...]:
        """Of two that are equal, the one that was tried first is the likelier."""
        evidence = (len(self.results), len(self.stages), self.shapes, bool(self.remaining))
        return (1,) if self.passes else (0, *evidence, not self.change.adds)


def lead(bench: Bench, change: Change, outcome: Outcome) -> Lead | None:
    """From the run that was just made. None if it loses something, or gives nothing to go on."""
    case, old = bench.probe
    right = right_results(case, outcome) if outcome.kind == "values" else set()
    was_in_shape, in_shape = _in_shape(case, old), _in_shape(case, outcome)
    if not right >= bench.right_already or (was_in_shape and outcome.kind == "values" and not in_shape):
        return None
    if outcome.modified and not old.modified:
        return None
    modest = change.is_modest  # Any other change reaches a stage or a known mistake too easily.
    found = Lead(
        change,
        len(right) == len(bench.practice.returns) and not outcome.modified,
        right - bench.right_already if well_formed(case, old) else set(),
        bench.progress.newly_among(bench.program.seen) if modest or change.renames else set(),
        bench.mistakes_like(outcome) if modest and outcome.kind == "values" else [],
        in_shape and not was_in_shape,
        old.kind == "raised" and _got_further(bench, change),
        outcome.values if in_shape else (),
    )
    return found if any(found[1:]) else None


def _got_further(bench: Bench, change: Change) -> bool:
    """The values inside a changed site are not counted in a run."""
    unseen = sum(part in bench.watch.values for site in change.templates for part in site.within())
    return len(bench.program.seen) + unseen - len(change.texts) > len(bench.watch.events)


def likeness(bench: Bench, lead: Lead) -> float:
    """Of its results to the right ones. A change that leaves them as they were comes last."""
    case, old = bench.probe
    if lead.values and len(old.values) == len(lead.values) and all(map(same, old.values, lead.values)):
        return -1
    return sum(map(_likeness, case.expected or (), lead.values))


def _likeness(due: np.ndarray, value: np.ndarray) -> float:
    """High for right entries, for the right numbers in other places, and for a multiple of them."""
    if due.dtype.kind != "f" or due.size < 2:
        return float(np.mean(due == value))
    a, b = due.ravel(), value.ravel().astype(float)
    cosines = [abs(x @ y) / math.sqrt((x @ x) * (y @ y) + 1e-30) for x, y in ((a, b), (np.sort(a), np.sort(b)))]
    return round(float(np.nan_to_num(0.8 * cosines[0] + 0.2 * (cosines[1] > 1 - 1e-9))), 6)


def goes_round(bench: Bench, change: Change, *others: Change) -> bool:
    """Whether a change only switches a step off, so that its words would be untrue.

    Another value might do as well, a loop may be left empty, and a term may cancel a value. The learner's own check
    may never raise again, which goes unseen where NumPy raises the same error.
    """
    case, site, whole = bench.probe.case, change.spot.site, sum(others, change)
    if change.adds or (change.edit.kind in OTHER_NUMBER and is_number(change.spot.value)):
        for parts in dict.fromkeys([*((part,) for part in change.templates), tuple(change.templates)]):
            for instead in ["2 * _np_.flip(%s) + 1"] + ["0 * (%s)"] * (not change.adds):
                rival = Change(change.edit, change.spot, {part: instead % change.templates[part] for part in parts})
                if _gives_the_same(bench, whole, whole + rival):
                    return True
    before, after = bench.watch.values, bench.watch_with(whole.texts, case).values
    emptied = any(isinstance(value, range) and value and not after.get(at, value) for at, value in before.items())
    levelled = change.adds and any(_is_level(after.get(at)) and not _is_level(before.get(at)) for at in site.around())
    unmoved = change.edit.kind == "reshape-moves-nothing" and _in_the_same_order(
        before.get(site), bench.watch_with(change.texts, case).values.get(site)
    )
    return emptied or levelled or unmoved or _silences_a_check(bench, whole)


def _in_the_same_order(old: object, new: object) -> bool:
    return isinstance(old, np.ndarray) and isinstance(new, np.ndarray) and same(old.ravel(), new.ravel())


def _gives_the_same(bench: Bench, *changes: Change) -> bool:
    cases = (trial.case for trial in bench.trials.wrong)
    return all(same_traces(*(trace(case, bench.run(case, one.texts)) for one in changes)) for case in cases)


def _silences_a_check(bench: Bench, change: Change) -> bool:
    refused = [case for case in bench.cases if case.expected is None]
    for check in (site for site in bench.watch.values if refused and site.raises):
        if bench.watch.values[check] and not any(bench.watch_with(change.texts, c).values.get(check) for c in refused):
            return True
    return False


def _in_shape(case: Case, outcome: Outcome) -> bool:
    pairs = zip(case.expected or (), outcome.values, strict=False)
    return well_formed(case, outcome) and all(due.shape == value.shape for due, value in pairs)


def mends_a_part(bench: Bench, lead: Lead) -> bool:
    """Nothing right is lost, and one result is now right in every case, or three cases and a whole group pass."""
    change, gained, mended, failing = lead.change, lead.results, [], set()
    if not (gained or lead.passes) or (change.edit.kind == "missing-factor" and change.spot.is_array):
        return False  # A factor can make up for a mistake in one result, and the first wrong step reports it anyway.
    doubtful = change.adds or isinstance(change.spot.node, ast.Subscript)
    doubtful |= change.edit.kind == "extra-step" and type(change.spot.value) is int  # Two counts may be equal there.
    groups_count = change.edit.kind not in ARITHMETIC and (change.is_modest or not doubtful)
    for case, old in bench.trials.all:
        new = bench.run(case, change.texts)
        right = right_results(case, new)
        gained = gained if case.expected is None else gained & right
        if not (right >= right_results(case, old) and (gained or groups_count)):
            return False
        if not passes(case, new):
            failing.add(case.group)
        elif not passes(case, old):
            mended.append(case.group)
    mends = bool(gained) or (len(mended) >= 3 and bool(set(mended) - failing))
    return mends and (not change.adds or _without_loss(bench, change))


def leaves_a_known_mistake(bench: Bench, lead: Lead, step: list[Site]) -> bool:
    """The changed answer gives a catalogued mistake's values, case after case, and that mistake is another one.

    Some change to a wrong step turns it into a catalogued one. So this change has to put a stage right, or come
    after the first wrong step.
    """
    change, cases, remaining, evidence = lead.change, bench.practice.cases, lead.remaining, 0
    if lead.passes and change.is_modest:  # The mistake that is left may not show on the probe.
        remaining = list(bench.practice.mistakes)
    later = bool(step) and min(site.statement.lineno for site in change.templates) > step[-1].statement.lineno
    if not (remaining and (lead.stages or later)) or _is_lucky(change):
        return False
    for trial in bench.trials.wrong:
        at, seen = cases.index(trial.case), trace(trial.case, bench.run(trial.case, change.texts))
        remaining = [mistake for mistake in remaining if same_traces(mistake.traces[at], seen)]
        evidence += isinstance(seen, list)
        if not remaining or evidence == CASES_COMPARED:
            break
    return bool(remaining and evidence > 1 and _without_loss(bench, change))


def _is_lucky(change: Change) -> bool:
    """Without one of its steps, nearly any answer shows an earlier stage, or is the mistake that forgets that step."""
    drops = change.edit.kind == "extra-step" and not change.drops_a_trifle
    return drops or may_make_up(change.edit.kind, change.edit.other) or change.edit.kind in LUCKY


def _without_loss(bench: Bench, change: Change) -> bool:
    """Whether no stage or right case is lost, no array levelled, and no step undone."""
    before, after = bench.progress, bench.progress_with(change.texts, bench.probe.case)
    if not before.reached - before.inside(change.texts) <= after.reached:
        return False
    if any(_is_level(new) and not _is_level(before.watch.values.get(s, new)) for s, new in after.watch.values.items()):
        return False
    if change.adds and after.matches_at(change.spot.site) & set(before.matches):
        return False
    passed = [trial.case for trial in bench.trials.all if trial not in bench.trials.failed]
    right = [case for case in passed if not degenerate(bench.practice, case)]
    return all(passes(case, bench.run(case, change.texts)) for case in right[:CASES_COMPARED])


def _is_level(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.size > 1 and bool((value == value.flat[0]).all())
