"""A change, as the pieces of the learner's own code that its message quotes."""

import ast
import re
from itertools import takewhile

import numpy as np

from manyheads.checking.compare import same
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.spot import operands
from manyheads.checking.inquiry.edits.values import name_fit
from manyheads.checking.inquiry.origins import writers
from manyheads.checking.inquiry.progress import numeric
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.trials import Clue

# Functions that do to their arguments what an operator does, or only gather them.
PLAIN = (
    *("dot", "matmul", "add", "subtract", "multiply", "divide", "where"),
    *("array", "stack", "concatenate", "range", "slice", "append"),
)
OF_THE_WHOLE = (
    "operands-swapped",
    "wrong-axis",
    "axis-counted-from-front",
    "new-axis-misplaced",
    "index-on-wrong-axis",
)


def clue_from(bench: Bench, change: Change, complete: bool) -> Clue:
    (kind, _template, other), site, case = change.edit, change.spot.site, change.spot.setting.case
    if whole := _made_up_for(bench, change):
        return Clue("wrong-expression", bench.practice.cases.index(case), change.lines, whole.code, complete=complete)
    code, within = site.code, surroundings(site, kind)
    if kind == "operands-swapped":
        code, other = (site.source.shown(operands(site)[int(i)]) for i in other.split())
    if kind == "argument-out-of-place":
        code, within = site.source.shown(operands(site)[int(other)]), site.code
    numbers = []
    if kind in ("wrong-size", "stops-too-soon"):
        value = bench.watch_with({}, case).values.get(site, change.spot.value)  # without any other change
        numbers = [
            f"array{value.shape}" if isinstance(value, np.ndarray) else str(value),
            str(bench.sizes_of(case)[other]),
        ]
    sites = sorted(change.templates, key=lambda site: site.number)
    # A variable that lacks something, holds a size or is done without may as well be put right where it is made.
    uses = {other for other in bench.program.sites if other.source is site.source and other.code == site.code}
    lacks = change.adds and {use for use in uses if not use.is_measured} <= change.templates.keys()
    source = _definition(bench, site) if lacks or numbers or change.orphans_a_variable else ""
    places = dict.fromkeys(
        part.code if part.inner and not part.is_index else surroundings(part, kind)
        for part in sites
        if part is not site
    )
    also = [place for place in places if place not in (code, within)] if kind != "values-exchanged" else []
    at = bench.practice.cases.index(case)
    clue = Clue(kind, at, change.lines, code, within, other, numbers, complete, also, source)
    return _at_the_unpacking(bench, change, clue) if kind in ("operands-swapped", "values-exchanged") else clue


def _made_up_for(bench: Bench, change: Change) -> Site | None:
    """The expression that is at fault, where an addition shows no more than that.

    It may undo a part of that expression, or suit an argument to a library's function that is used wrongly.
    """
    site, case = change.spot.site, change.spot.setting.case
    if not change.adds or len(change.templates) > 1 or change.edit.other in change.spot.setting.watch.scopes[site]:
        return None  # One of the learner's own values is worth naming.
    passed = (
        site.outer
        and not (site.outer.is_method and site.outer.inner[0] is site)
        and change.edit.kind != "missing-factor"
    )
    if passed and site.outer and site.outer.called not in ("", *PLAIN, *bench.program.closed):
        own = any(source.tree.name == site.outer.called for source in bench.program.sources)
        return None if own else site.outer
    new, watch = bench.watch_with(change.texts, case).values.get(site), change.spot.setting.watch
    end = next((at for at, (other, _value) in enumerate(watch.events) if other is site), 0)
    undoes = isinstance(new, np.ndarray) and any(numeric(old) and same(old, new) for _site, old in watch.events[:end])
    return site if undoes and site.inner else None


def _at_the_unpacking(bench: Bench, change: Change, clue: Clue) -> Clue:
    """Two variables that one line unpacks can as well be exchanged there. Their names may tell which line is meant."""
    site = change.spot.site
    words = [set(re.findall(r"\w+", code)) for code in (clue.code, clue.other)]
    exchanged = {part for changed in change.templates for part in changed.within()}
    for unpacking in (node for node in ast.walk(site.source.tree) if isinstance(node, ast.Assign)):
        names = {getattr(name, "id", "") for name in getattr(unpacking.targets[0], "elts", ())}
        first, second = names & words[0] - words[1], names & words[1] - words[0]
        uses = {part for part in bench.program.sites if part.source is site.source and part.code in first | second}
        if len(first) == len(second) == 1 and uses <= exchanged:
            line, fit = site.source.shown(unpacking), _fit_where_used(bench, change)
            value = site.source.shown(unpacking.value)
            unpacked = Clue("unpacked-in-wrong-order", clue.case, [line], value, complete=clue.complete)
            return unpacked if fit > 0 else clue._replace(rival=unpacked) if fit == 0 else clue
    return clue


def _fit_where_used(bench: Bench, change: Change) -> float:
    """How much better two operands suit the names of their places as they stand, than when they are exchanged."""
    site = change.spot.site
    returned = isinstance(site.parent, ast.Return) and isinstance(site.node, ast.Tuple)
    places = list(bench.practice.returns if returned else bench.practice.steps.get(site.called, ()))
    if change.edit.kind != "operands-swapped" or len(places) < len(operands(site)):
        return 0
    texts = [site.source.shown(operand) for operand in operands(site)]
    a, b = map(int, change.edit.other.split())
    return name_fit([texts[a], texts[b]], [places[a], places[b]]) - name_fit(
        [texts[b], texts[a]], [places[a], places[b]]
    )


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
