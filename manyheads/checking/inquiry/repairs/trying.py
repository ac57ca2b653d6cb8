"""What the search for one change and the search for two have in common."""

from collections.abc import Iterator

from manyheads.checking.compare import passes
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.edits.order import Family, changes
from manyheads.checking.inquiry.edits.spot import Setting
from manyheads.checking.inquiry.origins import origin
from manyheads.checking.inquiry.progress import Progress
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.practice import Case

NEAR = 4  # Of a long chain of lines that leads to the fault, so many at its end are searched first.


def candidates(
    bench: Bench, case: Case, progress: Progress, step: list[Site], families: tuple[Family, ...]
) -> Iterator[Change]:
    steps = {name: bench.practice.steps[name] for name in bench.program.namespace["_step_"]}
    setting = Setting(case, progress.watch, bench.sizes_of(case), steps, bench.right_ranks())
    for sites in _suspects(bench.program.sites, progress, step, setting.sizes):
        yield from changes(sites, setting, families)


def _suspects(sites: list[Site], progress: Progress, step: list[Site], sizes: dict[str, int]) -> list[list[Site]]:
    """The first wrong step or the line that raised, then the sites not known to be right, then all of them."""
    watch, cleared = progress.watch, progress.cleared()
    if not step and (unfinished := [site for site in watch.scopes if site not in watch.values]):
        step = origin(len(watch.events) - 1, unfinished[0], progress, sizes)
    lines = {site.statement for site in step}
    # Sizes are worked out on lines of their own, and are cheap to try.
    lines |= {s.statement for s, v in watch.values.items() if not s.outer and isinstance(v, int | float | range)}
    unpacked = {site for site, value in watch.values.items() if not site.outer and isinstance(value, tuple)}
    doubtful = [site for site in sites if site not in cleared]
    likely = [site for site in doubtful if site.statement in lines or site in unpacked] if step else []
    last = {site.statement for site in step[-NEAR:]}
    near = [site for site in likely if site.statement in last] if len(step) > 2 * NEAR else []
    return [group for group in (near, likely, doubtful, sites) if group]


def untried(bench: Bench, todo: Iterator[Change], urgent: list[Change]) -> Iterator[Change]:
    """Each change once, while the budget lasts. What is put in `urgent` meanwhile goes first."""
    tried: set[frozenset[tuple[Site, str]]] = set()
    while bench.budget > 0 and (change := urgent.pop() if urgent else next(todo, None)):
        bench.budget -= 10
        if (key := frozenset(change.templates.items())) not in tried:
            tried.add(key)
            yield change


def failing(bench: Bench, change: Change) -> Case | None:
    """A case that the changed answer gets wrong."""
    return next((case for case in bench.cases if not passes(case, bench.run(case, change.texts))), None)


def fewest(bench: Bench, change: Change, *others: Change) -> Change:
    """The change without the sites at which it is not needed."""
    for site in list(change.templates) if change.edit.template else ():
        fewer = change.without(site) if len(change.templates) > 1 else None
        change = fewer if fewer and not failing(bench, sum(others, fewer)) else change
    return change
