"""Trace a value back through the statements that made it."""

import ast
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from manyheads.checking.inquiry.progress import Progress
from manyheads.checking.inquiry.sites import Site


def origin(at: int, site: Site, progress: Progress, sizes: Mapping[str, int]) -> list[Site]:
    """The site, ready at event `at`, and the statements that lead to it from stages, arguments and right sizes."""
    events, right = progress.watch.events, progress.reached - _shared(progress)
    found, todo, last = set(), [(at, site)], site
    while todo:
        end, site = todo.pop()
        found.add(site)
        inside = set(site.within())
        while site is not last and end + 1 < len(events) and _is_in_the_target(events[end + 1][0], site):
            end += 1
            inside.add(events[end][0])
        for i in sorted(_doubtful(end, inside, progress, right)):
            name, value = events[i][0].code, events[i][1]
            if not (type(value) is int and sizes.get(name) == value):
                todo += [(j, s) for j, s in writers(name, events[:i]) if s not in found]
    return sorted(found, key=lambda site: site.number)


def _doubtful(end: int, inside: set[Site], progress: Progress, right: set[int]) -> set[int]:
    """The first and the last event of each variable that holds no stage of its own."""
    events, matches = progress.watch.events, progress.matches
    reads = [i for i in range(end + 1) if events[i][0] in inside and isinstance(events[i][0].node, ast.Name)]
    doubtful = [i for i in reads if matches[i] not in right]
    return {i for order in (doubtful, doubtful[::-1]) for i in {events[i][0]: i for i in order}.values()}


def _shared(progress: Progress) -> set[int | None]:
    """The stages that two variables hold, as when the keys stand in for the values."""
    holders = defaultdict(set)
    for (site, _value), match in zip(progress.watch.events, progress.matches, strict=True):
        if isinstance(site.node, ast.Name):
            holders[match].add(site.code)
    return {match for match, names in holders.items() if len(names) > 1}


def _is_in_the_target(part: Site, value: Site) -> bool:
    """As `start` is in `result[start:] = value`. Python works it out after the value."""
    return part.statement is value.statement and part.outermost is not value.outermost


def lines_of(step: list[Site]) -> list[str]:
    """With the loops and conditions that they stand under, and without one that only takes a shape apart."""
    lines = []
    for site in (site for site in step if getattr(site.node, "attr", "") != "shape"):
        blocks = (node for node in ast.walk(site.source.tree) if isinstance(node, ast.For | ast.While | ast.If))
        lines += [*(site.source.shown(block) for block in blocks if site.statement in ast.walk(block)), site.line]
    return list(dict.fromkeys(lines))


def writers(name: str, events: list[tuple[Site, Any]]) -> Iterator[tuple[int, Site]]:
    """The assignments that made a variable what it is, and the calls that may have changed it, last first."""
    for at in range(len(events) - 1, -1, -1):
        site, statement = events[at][0], events[at][0].statement
        if isinstance(site.parent, ast.Expr) and site.called != "print" and name in [p.code for p in site.inner[:1]]:
            yield at, site
        elif isinstance(statement, ast.Assign | ast.AugAssign) and site.node is _item_of(statement.value):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            names = [n for target in targets for n in ast.walk(target) if isinstance(n, ast.Name) and n.id == name]
            if names:
                yield at, site
                if isinstance(statement, ast.Assign) and isinstance(names[0].ctx, ast.Store):
                    return


def _item_of(value: ast.expr) -> ast.expr:
    """A generator is no site, but what it gives is."""
    return value.elt if isinstance(value, ast.GeneratorExp) else value
