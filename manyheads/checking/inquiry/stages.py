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
from manyheads.checking.inquiry.edits.axes import REDUCTIONS
from manyheads.checking.inquiry.origins import lines_of, origin
from manyheads.checking.inquiry.progress import Progress, find, numeric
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
        if right >= bench.right_already and (later or mends) and not _any_value_would_do(bench, at, stage, right):
            step = origin(at, site, progress, bench.sizes_of(probe.case))
            lines = lines_of(step)
            # Nothing is learnt from "the only step is the wrong one".
            first = not progress.reached & {*progress.matches[:at]}
            useless = (
                len(lines) > MAX_LINES or site.is_in_a_lambda or (first and site.statement is events[-1][0].statement)
            )
            if (
                useless
                or not _is_meant_as(site, value, stage.value, mends)
                or not (later or _mends_again(bench, site, i))
            ):
                return None, step
            facts = next(_relations(value, stage.value), [])
            last, holds = _last_right(at, step, progress)
            clue = Clue("first-wrong-step", bench.case, lines, site.code, last, stage.description, facts, complete)
            return clue._replace(also=[holds]), step
    return None, []


def _suspects(bench: Bench) -> Iterator[tuple[int, int]]:
    """Each event that may be wrong, with each stage that it may be meant as."""
    progress, events = bench.progress, bench.watch.events
    # A result may be reached, and spoilt afterwards.
    due = [value for i, value in enumerate(bench.probe.case.expected or ()) if i not in bench.right_already]
    wrong = {find(value, progress.stages) for value in due}
    missing = [(i, stage) for i, stage in enumerate(progress.stages) if i not in progress.reached - wrong]
    # Where several passes of a loop give values that are no stage, there is no telling which of them are wrong.
    unknown = Counter(site for (site, _value), match in zip(events, progress.matches, strict=True) if match is None)
    for at, (site, value) in enumerate(events):
        if numeric(value) and progress.matches[at] is None and unknown[site] == 1 and value.any():
            named = isinstance(site.node, ast.Name)
            yield from ((at, i) for i, stage in missing if stage.value.size == value.size or not named)


def _is_meant_as(site: Site, value: np.ndarray, due: np.ndarray, mends: bool) -> bool:
    """A value of another shape may be right as it is: as a piece of it, or before a reshape or a sum.

    That a later stage comes right is too little evidence for such a value, or for a variable on another route.
    """
    if not mends or value.shape == due.shape:
        return mends or (value.shape == due.shape and not isinstance(site.node, ast.Name))
    piece = bool(np.isin(value.round(9), due.round(9)).all())
    summed = [value.sum(axis, keepdims=kept).shape for axis in range(value.ndim) for kept in (False, True)]
    gathered = due.shape in summed and site.called not in REDUCTIONS
    regrouped = value.size == due.size and value.ndim != due.ndim
    return not (isinstance(site.node, ast.Name) or piece or gathered or regrouped)


def _mends_again(bench: Bench, site: Site, i: int) -> bool:
    """In one small case, the rest of a function can pass a stage on unchanged by luck."""
    for case, old in bench.trials.wrong:
        stages = bench.practice.stages(case)
        if case is not bench.probe.case and len(stages) == len(bench.progress.stages):
            sites = [other for other, _value in bench.watch_with({}, case).events]
            if sites.count(site) == 1:
                new = bench.program.swapped(case.args, sites.index(site), stages[i].value)
                return right_results(case, new) > right_results(case, old)
    return True


def _any_value_would_do(bench: Bench, at: int, stage: Stage, right: set[int]) -> bool:
    """A value can put results right by switching a wrong step off, without being what the stage is."""
    case, other = bench.probe.case, stage.value * np.linspace(0.5, 0.9, stage.value.size).reshape(stage.value.shape)
    return right > bench.right_already and right_results(case, bench.program.swapped(case.args, at, other)) >= right


def _last_right(at: int, step: list[Site], progress: Progress) -> tuple[str, str]:
    """The code and the description of the last stage that goes into the step, from code that is never wrong."""
    parts = {part for site in step for part in site.within()}
    seen = [
        (site.code, match)
        for (site, _value), match in zip(progress.watch.events[: at + 1], progress.matches, strict=False)
        if site in parts
    ]
    wrong = {code for code, match in seen if match is None}
    match, code = max(
        ((match or 0, code) for code, match in seen if match in progress.reached and code not in wrong), default=(0, "")
    )
    return code, progress.stages[match].description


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
