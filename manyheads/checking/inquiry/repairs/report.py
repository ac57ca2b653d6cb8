"""A change, as the pieces of the learner's own code that its message quotes."""

import ast
from itertools import takewhile

import numpy as np

from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.spot import operands
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.inquiry.stages import writers
from manyheads.checking.trials import Clue

OF_THE_WHOLE = ("operands-swapped", "wrong-axis", "axis-counted-from-front", "new-axis-misplaced")


def clue_from(bench: Bench, change: Change, complete: bool) -> Clue:
    (kind, _template, other), site, case = change.edit, change.spot.site, change.spot.setting.case
    code, within = site.code, surroundings(site, kind)
    if kind == "operands-swapped":
        code, other = (site.source.shown(operands(site)[int(i)]) for i in other.split())
    if kind == "argument-out-of-place":
        code, within = site.source.shown(operands(site)[int(other)]), site.code
    numbers = []
    if kind in ("wrong-size", "size-written-out"):
        value = bench.watch_with({}, case).values.get(site, change.spot.value)  # without any other change
        numbers = [
            f"array{value.shape}" if isinstance(value, np.ndarray) else str(value),
            str(bench.sizes_of(case)[other]),
        ]
    sites = sorted(change.templates, key=lambda site: site.number)
    lines = list(dict.fromkeys(part.line for part in sites))
    # What a variable lacks, or the size that it holds, may as well be put right where it gets its value.
    source = _definition(bench, site) if change.adds or kind == "wrong-size" else ""
    places = dict.fromkeys(
        part.code if part.inner and not part.is_index else surroundings(part, kind)
        for part in sites
        if part is not site
    )
    also = [place for place in places if place not in (code, within)] if kind != "values-exchanged" else []
    return Clue(kind, bench.practice.cases.index(case), lines, code, within, other, numbers, complete, also, source)


def _definition(bench: Bench, site: Site) -> str:
    before = list(takewhile(lambda event: event[0] is not site, bench.watch.events))
    found = writers(site.node.id, before) if isinstance(site.node, ast.Name) else ()
    return next((writer.line for _at, writer in found if writer.source is site.source), "")


def surroundings(site: Site, kind: str = "") -> str:
    """The expression by which a reader finds the site in its line."""
    for index in (site, site.outer):
        if index and index.is_index and isinstance(index.parent, ast.Subscript):
            return site.source.shown(index.parent)
    if site.inner and kind in OF_THE_WHOLE:
        return site.code
    return site.outer.code if site.outer else site.line
