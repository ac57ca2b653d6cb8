"""Find the first step whose inputs are right and whose result is not.

A value of the learner's is blamed only if putting the reference's in its place makes a result or a later stage right,
so another route to the answer is no fault.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from manyheads.checking.compare import differs, same, same_numbers, well_formed
from manyheads.checking.inquiry.bench import Bench, right_results
from manyheads.checking.inquiry.origins import lines_of, origin
from manyheads.checking.inquiry.program import as_array
from manyheads.checking.inquiry.progress import find, numeric
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.practice import Stage
from manyheads.checking.trials import MAX_LINES, Clue


def first_wrong_step(bench: Bench) -> tuple[Clue | None, list[Site]]:
    """The clue, if it says enough, and the expressions whose statements make up the step."""
    probe, progress, events = bench.probe, bench.progress, bench.watch.events
    for at, i in _suspects(bench):
        if bench.budget < 0:
            break
        (site, value), stage = events[at], progress.stages[i]
        right = right_results(probe.case, bench.program.swapped(probe.case.args, at, stage.value))
        bench.charge()
        complete = len(right) == len(bench.practice.returns)
        later = any(j > i for j in progress.newly_among(bench.program.seen[at + 1 :]))
        # A value that is half right may differ only in entries that a mask will hide.
        later &= value.shape != stage.value.shape or bool(differs(stage.value, value).mean() > 0.5)
        mends = complete or (right > bench.right_already and well_formed(*probe))
        if mends and _passes_through(bench.program.seen[at:], stage.value):
            continue
        if right >= bench.right_already and (later or mends) and not _any_value_would_do(bench, at, stage, right):
            step = origin(at, site, progress, bench.sizes_of(probe.case))
            lines = lines_of(step)
            lines *= len(lines) <= MAX_LINES  # Some of them would draw the eye from the others.
            # Nothing is learnt from "the only step is the wrong one".
            first, last = not progress.reached & {*progress.matches[:at]}, site.statement is events[-1][0].statement
            useless = (
                site.is_in_a_lambda
                or site.code in site.source.counters
                or (first and last)
                or not (lines or (complete and i < len(progress.stages) - 1))
            )
            # On another route, a value can lead to a later stage without being meant as this one.
            facts = next(_relations(value, stage.value), [])
            on_the_route = (bool(facts) or progress.reached >= set(range(i))) and not isinstance(site.node, ast.Name)
            if useless or not ((mends or on_the_route) and _is_meant_as(bench, at, i, mends)):
                return None, step
            return Clue("first-wrong-step", bench.case, lines, site.code, "", stage.description, facts, complete), step
    return None, []


def _suspects(bench: Bench) -> Iterator[tuple[int, int]]:
    """Each event that may be wrong, with each stage that it may be meant as."""
    progress, events = bench.progress, bench.watch.events
    # A result may be reached, and spoilt afterwards. What comes before it is not at fault for that.
    due = [value for i, value in enumerate(bench.probe.case.expected or ()) if i not in bench.right_already]
    wrong = {find(value, progress.stages) for value in due}
    missing = [(i, stage) for i, stage in enumerate(progress.stages) if i not in progress.reached - wrong]
    # Where several passes of a loop give values that are no stage, there is no telling which of them are wrong.
    unknown = Counter(site for (site, _value), match in zip(events, progress.matches, strict=True) if match is None)
    for at, (site, value) in enumerate(events):
        if numeric(value) and progress.matches[at] is None and unknown[site] == 1 and value.any():
            named = isinstance(site.node, ast.Name)
            yield from (
                (at, i)
                for i, stage in missing
                if (stage.value.size == value.size or not named) and i not in progress.matches[at:]
            )


def _passes_through(values: list[object], due: np.ndarray) -> bool:
    """Whether a later step gives the right value back unchanged. Then it is that step which is meant to make it."""
    made = (as_array(value) for value in values if value is not values[0])
    return any(numeric(value) and same(due, value) for value in made)


def _is_meant_as(bench: Bench, at: int, i: int, mends: bool) -> bool:
    """In one small case, a value can have a stage's shape, or be passed on unchanged, by luck. So two are asked."""
    (site, value), stages = bench.watch.events[at], bench.progress.stages
    returned = isinstance(site.statement, ast.Return) and site.statement.value in (site.node, site.parent)
    any_shape = mends and returned
    if not (any_shape or value.shape == stages[i].value.shape):
        return False
    others = (trial for trial in bench.trials.wrong if trial.case is not bench.probe.case)
    if not (other := next((t for t in others if len(bench.practice.stages(t.case)) == len(stages)), None)):
        return True
    events, due = bench.watch_with({}, other.case).events, bench.practice.stages(other.case)[i].value
    places = [place for place, event in enumerate(events) if event[0] is site]
    if len(places) != 1:
        return True
    if not (any_shape or np.shape(events[places[0]][1]) == due.shape):
        return False
    return not mends or (
        right_results(other.case, bench.program.swapped(other.case.args, places[0], due)) > right_results(*other)
    )


def _any_value_would_do(bench: Bench, at: int, stage: Stage, right: set[int]) -> bool:
    """A value can put results right by switching a wrong step off, without being what the stage is."""
    case, other = bench.probe.case, stage.value * np.linspace(0.5, 0.9, stage.value.size).reshape(stage.value.shape)
    return right > bench.right_already and right_results(case, bench.program.swapped(case.args, at, other)) >= right


def _relations(value: np.ndarray, due: np.ndarray) -> Iterator[list[str]]:
    """A key of `rules.words.RELATIONS`, and what its sentence needs."""
    if value.ndim > 1 and same(due, value.swapaxes(-1, -2)):
        yield ["transposed"]
    if value.ndim < 6 and any(same(due, value.transpose(order)) for order in permutations(range(value.ndim))):
        yield ["permuted"]
    if value.shape != due.shape:
        yield ["shape", str(value.shape), str(due.shape)]
    if same_numbers(due, value):
        yield ["rearranged"]
    factor = (value * due).sum() / (due * due).sum()
    if same(factor * due, value):
        yield ["factor", f"{factor:.4g}"]
    if due.size > 2 * due.shape[-1] and same(due + (value - due).reshape(-1, due.shape[-1])[0], value):
        yield ["offset"]
