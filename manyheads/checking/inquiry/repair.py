"""Find the small change, or the two, that make an answer's own code right. Running it is the proof."""

from collections.abc import Callable, Iterator
from itertools import product

from manyheads.checking.compare import passes
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits import values
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.order import FAMILIES, Family, changes, one_more_copy
from manyheads.checking.inquiry.edits.spot import Setting
from manyheads.checking.inquiry.leads import (
    Lead,
    goes_round,
    lead,
    leaves_a_known_mistake,
    mends_a_part,
    mends_the_shapes,
    reaches_further,
)
from manyheads.checking.inquiry.progress import Progress
from manyheads.checking.inquiry.report import clue_from
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.inquiry.stages import origin
from manyheads.checking.practice import Case
from manyheads.checking.trials import Clue

CORRECTING = (
    *("extra-step", "wrong-size", "wrong-value-used", "computed-afresh"),
    *("wrong-axis", "operands-swapped", "wrong-constant"),
)
PAIRING = 150_000  # the most that is spent on finding two changes


class Repairs:
    """The search is made once. `step`, the first wrong one, is searched first."""

    def __init__(self, bench: Bench, step: list[Site]) -> None:
        with bench.share(5 / 6):  # The rest is for following leads.
            self._bench, (self._change, leads) = bench, _search(bench, step)
        self._leads = sorted(leads, key=lambda lead: lead.promise, reverse=True)

    def complete(self) -> Clue | None:
        return clue_from(self._bench, self._change, complete=True) if self._change else None

    def one_of_two(self) -> Clue | None:
        """A change that mends everything together with a second one."""
        bench = self._bench
        bench.budget = min(bench.budget, PAIRING)
        pair = next(_pairs(bench, [found.change for found in self._leads]), None)
        if not pair:
            return None
        plainer = min(pair, key=lambda change: (change.edit.kind == "conversion", change.adds, not change.is_modest))
        return clue_from(bench, plainer, complete=False)

    def sure(self) -> Iterator[Clue]:
        """Changes that put a result right."""
        return self._shown_by(mends_a_part)

    def likely(self) -> Iterator[Clue]:
        """Changes that put no result right, and bring the answer closer."""
        return self._shown_by(reaches_further, leaves_a_known_mistake, mends_the_shapes)

    def _shown_by(self, *tests: Callable[[Bench, Lead], bool]) -> Iterator[Clue]:
        for test, found in product(tests, self._leads):
            if self._bench.budget > 0 and test(self._bench, found) and not goes_round(self._bench, found.change):
                yield clue_from(self._bench, found.change, complete=False)


def _search(bench: Bench, step: list[Site]) -> tuple[Change | None, list[Lead]]:
    """The change that mends everything, and those on the way that did some good.

    One that adds to the learner's code is the answer only if none is found that corrects it.
    """
    case, outcome = bench.probe
    families = (values.missing_copy,) * bool(outcome.modified) + FAMILIES * bool(bench.trials.wrong)
    if outcome.label == "tuple":
        families = (values.unpacking,)  # For any other cause, the type of the result is message enough.
    follow_ups: list[Change] = []
    leads: list[Lead] = []
    addition = None
    for change in _untried(bench, _changes(bench, case, bench.progress, step, families), follow_ups):
        if addition and not _could_better(change, addition):
            continue
        found = lead(bench, change, bench.run(case, change.texts))
        if found and (found.results or found.stages or found.further):
            follow_ups += one_more_copy(change, bench.program.sites)
        if found and found.passes and not _failing(bench, change):
            if goes_round(bench, change):
                continue
            if not change.adds:
                return change, leads
            addition = change
        leads += [found] if found else []
    return addition, leads


def _pairs(bench: Bench, firsts: list[Change]) -> Iterator[tuple[Change, Change]]:
    """With each first change made, the answer is searched again on a case that still fails.

    Corrections are tried before additions. Neither change may throw a whole expression away.
    """
    firsts = [change for change in firsts if change.edit.kind != "computed-afresh"]
    families = tuple(family for family in FAMILIES if family is not values.computed_afresh)
    for place, adds in sorted(product(range(len(firsts)), (False, True)), key=lambda turn: turn[0] + 3 * turn[1]):
        if bench.budget <= 0:
            return
        first = firsts[place]
        case = _failing(bench, first)
        if case is None or all(trial.case is not case for trial in bench.trials.wrong):
            continue  # It spoils a case that was right, or is a way round that has been turned down.
        for second in _untried(bench, _changes(bench, case, _progress_after(bench, first, case), [], families), []):
            if second.adds != adds or first.templates.keys() & second.templates.keys():
                continue
            both = first + second
            mends = passes(case, bench.run(case, both.texts)) and not _failing(bench, both)
            if mends and not (goes_round(bench, first, second) or goes_round(bench, second, first)):
                yield first, second


def _progress_after(bench: Bench, change: Change, case: Case) -> Progress:
    """What is inside a changed site is not seen in a run, and keeps the value that it had."""
    watch, before = bench.watch_with(change.texts, case, scopes=True), bench.watch_with({}, case, scopes=True)
    for part in (part for site in change.templates for inner in site.inner for part in inner.within()):
        if part in before.values:
            watch.scopes[part], watch.values[part] = before.scopes[part], before.values[part]
    return Progress(watch, bench.practice.stages(case), case.args)


def _changes(
    bench: Bench, case: Case, progress: Progress, step: list[Site], families: tuple[Family, ...]
) -> Iterator[Change]:
    steps = {name: bench.practice.steps[name] for name in bench.program.namespace["_step_"]}
    setting = Setting(case, progress.watch, bench.sizes_of(case), steps, bench.right_ranks())
    for sites in _suspects(bench.program.sites, progress, step):
        yield from changes(sites, setting, families)


def _untried(bench: Bench, todo: Iterator[Change], urgent: list[Change]) -> Iterator[Change]:
    """Each change once, while the budget lasts. What is put in `urgent` meanwhile goes first."""
    tried: set[frozenset[tuple[Site, str]]] = set()
    while bench.budget > 0 and (change := urgent.pop() if urgent else next(todo, None)):
        bench.budget -= 10
        if (key := frozenset(change.templates.items())) not in tried:
            tried.add(key)
            yield change


def _could_better(change: Change, addition: Change) -> bool:
    """A correction could, and so could the same step where the value is first worked out."""
    same_step = change.edit.kind == "missing-step" and change.edit == addition.edit
    return change.edit.kind in CORRECTING or (same_step and min(change.texts) < min(addition.texts))


def _suspects(sites: list[Site], progress: Progress, step: list[Site]) -> list[list[Site]]:
    """The first wrong step or the line that raised, then the sites not known to be right, then all of them."""
    watch, cleared = progress.watch, progress.cleared()
    if not step and (unfinished := [site for site in watch.scopes if site not in watch.values]):
        step = origin(len(watch.events) - 1, unfinished[0], progress)
    lines = {site.statement for site in step}
    # Sizes are worked out on lines of their own, and are cheap to try.
    lines |= {s.statement for s, v in watch.values.items() if not s.outer and isinstance(v, int | float | range)}
    unpacked = {site for site, value in watch.values.items() if not site.outer and isinstance(value, tuple)}
    doubtful = [site for site in sites if site not in cleared]
    likely = [site for site in doubtful if site.statement in lines or site in unpacked] if step else []
    return [group for group in (likely, doubtful, sites) if group]


def _failing(bench: Bench, change: Change) -> Case | None:
    """A case that the changed answer gets wrong."""
    cases = dict.fromkeys(trial.case for trial in (bench.probe, *bench.trials.failed, *bench.trials.all))
    return next((case for case in cases if not passes(case, bench.run(case, change.texts))), None)
