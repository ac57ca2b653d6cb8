"""Find the first step whose inputs are right and whose result is not.

A value of the learner's is blamed only if putting the reference's in its place makes a result or a later stage right,
so another route to the answer is no fault.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from manyheads.checking.compare import differs, same, same_numbers, well_formed
from manyheads.checking.inquiry.bench import Bench, right_results
from manyheads.checking.inquiry.progress import Progress, find, numeric
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.practice import Stage
from manyheads.checking.trials import Clue

MAX_LINES = 3


def first_wrong_step(bench: Bench) -> tuple[Clue | None, list[Site]]:
    """The clue, if it says enough, and the expressions whose statements make up the step."""
    probe, progress, events = bench.probe, bench.progress, bench.watch.events
    # A result may be reached, and spoilt afterwards.
    due = [value for i, value in enumerate(probe.case.expected or ()) if i not in bench.right_already]
    wrong = {find(value, progress.stages) for value in due}
    missing = [(i, stage) for i, stage in enumerate(progress.stages) if i not in progress.reached - wrong]
    # Where several passes of a loop give values that are no stage, there is no telling which of them are wrong.
    unknown = Counter(site for (site, _value), match in zip(events, progress.matches, strict=True) if match is None)
    for at, (site, value) in enumerate(events):
        if not numeric(value) or progress.matches[at] is not None or unknown[site] > 1 or not value.any():
            continue
        for i, stage in missing:
            if bench.budget < 0:
                return None, []
            if stage.value.size != value.size and isinstance(site.node, ast.Name):
                continue
            right = right_results(probe.case, bench.program.swapped(probe.case.args, at, stage.value))
            bench.charge()
            complete = len(right) == len(bench.practice.returns)
            later = any(j > i for j in progress.newly_among(bench.program.seen[at + 1 :]))
            # A value that is half right may differ only in entries that a mask will hide.
            later &= value.shape != stage.value.shape or bool(differs(stage.value, value).mean() > 0.5)
            mends = complete or (right > bench.right_already and well_formed(*probe))
            if right >= bench.right_already and (later or mends) and not _any_value_would_do(bench, at, stage, right):
                step = origin(at, site, progress)
                lines = list(dict.fromkeys(part.line for part in step))
                # Nothing is learnt from "the only step is the wrong one".
                first = not progress.reached & {*progress.matches[:at]}
                if len(lines) > MAX_LINES or (first and site.statement is events[-1][0].statement):
                    return None, step
                facts = next(_relations(value, stage.value), [])
                last, holds = _last_right(at, step, progress)
                clue = Clue("first-wrong-step", bench.case, lines, site.code, last, stage.description, facts, complete)
                return clue._replace(also=[holds]), step
    return None, []


def _any_value_would_do(bench: Bench, at: int, stage: Stage, right: set[int]) -> bool:
    """A value can put results right by switching a wrong step off, without being what the stage is."""
    case, other = bench.probe.case, stage.value * np.linspace(0.5, 0.9, stage.value.size).reshape(stage.value.shape)
    return right > bench.right_already and right_results(case, bench.program.swapped(case.args, at, other)) >= right


def origin(at: int, site: Site, progress: Progress) -> list[Site]:
    """The site, ready at event `at`, and the assignments that lead to it from values that are right."""
    events = progress.watch.events
    found, todo = set(), [(at, site)]
    while todo:
        end, site = todo.pop()
        found.add(site)
        inside = set(site.within())
        for i in range(end, -1, -1):
            part, value = events[i]
            if part in inside and isinstance(part.node, ast.Name) and progress.matches[i] is None:
                inside.discard(part)
                if isinstance(value, np.ndarray | list | tuple):
                    todo += [(j, s) for j, s in writers(part.node.id, events[:i]) if s not in found]
    return sorted(found, key=lambda site: site.number)


def writers(name: str, events: list[tuple[Site, Any]]) -> Iterator[tuple[int, Site]]:
    """The assignments and appends that made a variable what it is, last first."""
    for at in range(len(events) - 1, -1, -1):
        site, statement = events[at][0], events[at][0].statement
        if site.called in ("append", "extend", "insert") and site.is_method and site.inner[0].code == name:
            yield at, site
        elif isinstance(statement, ast.Assign | ast.AugAssign) and statement.value is site.node:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = [n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name) and n.id == name]
            if names:
                yield at, site
                if isinstance(statement, ast.Assign) and isinstance(names[0].ctx, ast.Store):
                    return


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
    """A key of `rules.located.RELATIONS`, and what its sentence needs."""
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
