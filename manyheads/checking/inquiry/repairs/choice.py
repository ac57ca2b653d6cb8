"""Choose, among the changes that were found, the one to report."""

from collections.abc import Callable, Iterator
from functools import partial

from manyheads.checking.inquiry import statements
from manyheads.checking.inquiry.bench import CORE, Bench
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.inquiry.repairs.leads import (
    LUCKY,
    Lead,
    goes_round,
    leaves_a_known_mistake,
    likeness,
    mends_a_part,
)
from manyheads.checking.inquiry.repairs.pairs import pairs, reworked, seconds
from manyheads.checking.inquiry.repairs.report import clue_from
from manyheads.checking.inquiry.repairs.single import RIVALLING, could_rival, search
from manyheads.checking.inquiry.repairs.trying import failing, fewest
from manyheads.checking.inquiry.sites import Site
from manyheads.checking.trials import Clue

PAIRING = 500_000  # the most that is spent on finding two changes


class Repairs:
    """The search is made once. `step`, the first wrong one, is searched first."""

    def __init__(self, bench: Bench, step: list[Site]) -> None:
        with bench.share(5 / 6):  # The rest is for following leads.
            self._bench, (self._whole, leads) = bench, search(bench, step)
        self._step = step
        self._leads = sorted(leads, key=lambda lead: lead.promise, reverse=True)

    def complete(self) -> Clue | None:
        """The likeliest change that mends everything, with any that is as likely."""
        if not self._whole:
            return None
        best, *others = sorted(reversed(self._whole) if self._whole[-1].adds else self._whole, key=_doubt)
        rivals = (other for other in others if not other.rewrites and _doubt(other) == _doubt(best))
        return self._clue(best, next(rivals, None), complete=True)

    def _clue(self, change: Change, rival: Change | None, complete: bool) -> Clue:
        clue = clue_from(self._bench, change, complete)
        return clue._replace(rival=clue_from(self._bench, rival, complete)) if rival and not clue.rival else clue

    def both_of_two(self) -> Clue | None:
        """Two changes that mend everything together, the plainer first."""
        bench = self._bench
        bench.budget = min(bench.budget, PAIRING)
        if bench.budget < 7_500:  # as in a core exercise
            return None
        leads = sorted(self._leads, key=lambda lead: (lead.promise, likeness(bench, lead)), reverse=True)
        pair = next(pairs(bench, [found.change for found in leads]), None)
        if pair and not failing(bench, pair[1]):
            return clue_from(bench, pair[1], complete=True)  # The search for one change had not got so far.
        # Where a misplaced statement explains the rest, the other change of the pair only makes up for it.
        bench.budget = bench.budget if bench.practice.name in CORE else RIVALLING
        for change in pair or [found.change for found in leads[:3] if found.change.is_modest]:
            if statements.is_all_that_is_left(bench, change):
                return clue_from(bench, change, complete=False)
        return self._one_of(pair) if pair else None

    def _one_of(self, pair: tuple[Change, Change]) -> Clue | None:
        bench = self._bench
        if site := reworked(*pair):
            return Clue("wrong-expression", bench.case, (pair[0] + pair[1]).lines, site.code)
        change, kept = sorted(pair, key=_obscurity)
        if change.adds:
            return None  # Neither corrects a word of the learner's.
        others = (other for other in seconds(bench, kept, adds=False) if could_rival(other, change))
        rival = next((other for other in others if not other.rewrites and _doubt(other) <= _doubt(change)), None)
        if rival and _doubt(rival := fewest(bench, rival, kept)) < _doubt(change):
            change, rival = rival, None
        return self._clue(change, rival, complete=False)

    def sure(self) -> Iterator[Clue]:
        """Changes that put a result right."""
        return self._shown_by(mends_a_part)

    def likely(self) -> Iterator[Clue]:
        """Changes that put no result right, and leave a catalogued mistake."""
        return self._shown_by(partial(leaves_a_known_mistake, step=self._step))

    def _shown_by(self, test: Callable[[Bench, Lead], bool]) -> Iterator[Clue]:
        for found in sorted(self._leads, key=lambda lead: lead.change.adds):
            if self._bench.budget > 0 and test(self._bench, found) and not goes_round(self._bench, found.change):
                yield clue_from(self._bench, found.change, complete=False)


def _obscurity(change: Change) -> tuple[object, ...]:
    """Of two changes that work together. If they rewrite a right line, it is usually the earlier one that does."""
    return (
        change.edit.kind == "conversion",
        change.adds,
        change.edit.kind in LUCKY,
        _doubt(change),
        -change.spot.site.statement.lineno,
    )


def _doubt(change: Change) -> tuple[bool, ...]:
    """These may only make up for the slip."""
    discards = change.orphans_a_variable or change.edit.kind in ("needless-condition", "needless-branch")
    return (
        change.adds,
        len(change.lines) > 1,
        discards,
        change.brings_in_a_size,
        change.rewrites,
        len(change.templates) > 1,
    )
