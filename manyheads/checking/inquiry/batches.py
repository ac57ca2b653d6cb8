"""Where an answer that is right on one item first goes wrong on a batch: it is compared with itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from manyheads.checking.axes import batch_shape, mask_of
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.origins import lines_of, origin
from manyheads.checking.inquiry.progress import numeric
from manyheads.checking.trials import MAX_LINES, Clue


def first_unbatched_step(bench: Bench) -> Iterator[Clue]:
    probe, watch = bench.probe, bench.watch
    practice, batch = bench.practice, batch_shape(bench.practice, probe.case)
    if not batch or 0 not in bench.right_ranks() or mask_of(practice, probe.case) is not None:
        return
    pairs = zip(practice.takes.values(), probe.case.args, strict=False)
    first_item = tuple(arg[(0,) * len(batch)] if axes.startswith("...") else arg for axes, arg in pairs)
    single = bench.program.watch(first_item)
    # A result that is summed over the batch differs from one item's by right, so there only an error is evidence.
    comparable = all(axes.startswith("...") for axes in practice.returns.values())
    differing = [s for s, v in watch.values.items() if comparable and _lacks(v, single.values.get(s), batch)]
    unfinished = [site for site in watch.scopes if site not in watch.values and site.source is bench.program.sources[0]]
    for site in [*differing, *unfinished[::-1]][:1]:
        if site.inner:  # A variable got its value from a step that was not seen, such as one that gives a list.
            # An array that has all its numbers may have had its axes spoilt on an earlier line.
            at = next((i for i, event in enumerate(watch.events) if event[0] is site), len(watch.events) - 1)
            lines = lines_of(origin(at, site, bench.progress, bench.sizes_of(probe.case)))
            yield Clue("written-for-one-item", bench.case, lines[-MAX_LINES:], site.code)


def _lacks(batched: Any, single: Any, batch: tuple[int, ...]) -> bool:
    """Whether numbers that were computed for the first item alone are missing, in whatever layout, or too many."""
    if not (isinstance(batched, np.ndarray | np.floating) and (numeric(single) or isinstance(single, np.floating))):
        return False
    if batched.size not in [single.size * items for items in (1, *batch, np.prod(batch))]:
        return True
    return not np.isclose(np.ravel(single)[:, None], np.ravel(batched), equal_nan=True).any(axis=1).all()
