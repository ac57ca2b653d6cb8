"""Search for two changes that mend everything together."""

import ast
from collections.abc import Iterator
from itertools import product

from manyheads.checking.compare import passes
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits import values
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.order import FAMILIES
from manyheads.checking.inquiry.progress import Progress
from manyheads.checking.inquiry.repairs.leads import goes_round
from manyheads.checking.inquiry.repairs.trying import candidates, failing, fewest, untried
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.practice import Case


def pairs(bench: Bench, firsts: list[Change]) -> Iterator[tuple[Change, Change]]:
    """Corrections are tried before additions. Neither change may throw a whole expression away."""
    firsts = [change for change in firsts if change.edit.kind != "computed-afresh"]
    for place, adds in sorted(product(range(len(firsts)), (False, True)), key=lambda turn: turn[0] + 3 * turn[1]):
        if bench.budget <= 0:
            return
        with bench.share(1 / 3):  # A false lead must not use up what is left.
            second = next(seconds(bench, firsts[place], adds), None)
        if second:
            yield fewest(bench, firsts[place], second), fewest(bench, second, firsts[place])


def reworked(first: Change, second: Change) -> Site | None:
    """The sum, product or einsum that two changes rewrite together, so that neither need make sense by itself."""
    for outer, inner in ((first, second), (second, first)):
        site, part = outer.spot.site, inner.spot.site
        around = set(part.around()) - set(site.around()) - {part} | {site}
        formula = all(_is_arithmetic(other) or other.called == "einsum" for other in around)
        if site in part.around() and formula and (first.adds or second.adds or isinstance(part.node, ast.Constant)):
            return site
    return None


def _is_arithmetic(site: Site) -> bool:
    return isinstance(site.node, ast.BinOp) and not isinstance(site.node.op, ast.MatMult)


def seconds(bench: Bench, first: Change, adds: bool) -> Iterator[Change]:
    """With one change made, the answer is searched again on a case that still fails."""
    case = failing(bench, first)
    if case is None or all(trial.case is not case for trial in bench.trials.wrong):
        return  # It spoils a case that was right, or is a way round that has been turned down.
    families = tuple(family for family in FAMILIES if family is not values.computed_afresh)
    for second in untried(bench, candidates(bench, case, _progress_after(bench, first, case), [], families), []):
        if second.adds != adds or first.templates.keys() & second.templates.keys():
            continue
        if first.adds and second.adds and first.lines == second.lines:
            continue  # Two additions can undo nearly any one slip between them.
        both = first + second
        mends = passes(case, bench.run(case, both.texts)) and not failing(bench, both)
        if mends and not (goes_round(bench, first, second) or goes_round(bench, second, first)):
            yield second


def _progress_after(bench: Bench, change: Change, case: Case) -> Progress:
    """What is inside a changed site is not seen in a run, and keeps the value that it had."""
    watch, before = bench.watch_with(change.texts, case, scopes=True), bench.watch_with({}, case, scopes=True)
    for part in (part for site in change.templates for inner in site.inner for part in inner.within()):
        if part in before.values:
            watch.scopes[part], watch.values[part] = before.scopes[part], before.values[part]
    return Progress(watch, bench.practice.stages(case), case.args)
