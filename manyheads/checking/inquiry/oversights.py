"""Faults that can be read off the code and one run, where no small change mends them."""

import ast
from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from manyheads.checking.axes import axis_names
from manyheads.checking.compare import TOLERANCE
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits.spot import operands
from manyheads.checking.inquiry.origins import lines_of, origin
from manyheads.checking.inquiry.program import Program
from manyheads.checking.inquiry.repairs.report import surroundings
from manyheads.checking.inquiry.sites import Site, assigned, literal, stores
from manyheads.checking.trials import Clue, Trials


def idle_transpose(bench: Bench) -> Iterator[Clue]:
    """PyTorch's `k.transpose(-2, -1)` runs on a NumPy matrix, and leaves it as it is."""
    for site, value in bench.watch.values.items():
        on_a_matrix = site.called == "transpose" and site.is_method and np.ndim(value) == 2
        if on_a_matrix and [literal(node) for node in operands(site)[1:]] in ([-2, -1], [0, 1]):
            yield Clue("idle-transpose", bench.case, [site.line], site.code)


def faults(bench: Bench) -> Iterator[Clue]:
    """Lines that are wrong whatever else is."""
    for look in (
        _refuses,
        lambda bench: in_the_text(bench.watch.scopes, bench.case),
        _left_over,
        overwritten,
        _only_the_last_pass,
        _kept,
        *(_cut_off, _rounded) * all(due.dtype.kind == "f" for due in bench.probe.case.expected or ()),
        _zero_times_infinity,
        _spent,
        _forgotten,
    ):
        yield from look(bench)


def signs(bench: Bench) -> Iterator[Clue]:
    """What follows from a fault, and does not show its line."""
    for look in (_unused, _miscounted, _given_the_wrong_rank):
        yield from look(bench)


def _refuses(bench: Bench) -> Iterator[Clue]:
    """The probe is input that the exercise allows."""
    for site, value in bench.watch.events[-1:]:
        if site.raises and bench.watch.outcome.kind == "raised":
            step = origin(len(bench.watch.events) - 1, site, bench.progress, bench.sizes_of(bench.probe.case))
            yield Clue("check-misjudges", bench.case, lines_of(step), site.code, other=str(value))


def lets_through(program: Program, trials: Trials) -> Iterator[Clue]:
    """What is wrong with the one check of an answer that only fails to refuse."""
    case = trials.failed[0].case
    values, at = program.watch(case.args).values, trials.practice.cases.index(case)
    for site, value in values.items():
        if isinstance(value, Exception) and isinstance(site.parent, ast.Expr):
            yield Clue("error-not-raised", at, [site.line])
    checks = [(site, value) for site, value in values.items() if site.raises]
    for site, value in checks if len(checks) == 1 and not checks[0][1] else ():
        yield Clue("check-misjudges", at, [site.line], site.code, other=str(value))


def in_the_text(sites: Iterable[Site], case: int) -> Iterator[Clue]:
    for site in sites:
        if isinstance(site.parent, ast.Return):
            loops = [node for node in ast.walk(site.source.tree) if isinstance(node, ast.For)]
            if any(site.statement in loop.body for loop in loops):
                yield Clue("returns-inside-loop", case, [site.line])
        if isinstance(getattr(site.node, "op", None), ast.BitXor) and literal(operands(site)[1]) in (2, 3, 4, 5, 0.5):
            yield Clue("xor-as-power", case, [site.line], site.code)


def _left_over(bench: Bench) -> Iterator[Clue]:
    """A variable that is set only in one loop, and read in a later one."""
    source = bench.program.sources[0]
    loops = [set(ast.walk(loop)) for loop in source.tree.body if isinstance(loop, ast.For)]
    for earlier, later in combinations(loops, 2):
        for site in bench.watch.values:
            if site.node in later and (set_at := stores(source, site.code)) and earlier >= set(set_at):
                yield Clue("left-over-from-a-loop", bench.case, [site.line], site.code, surroundings(site))


def _only_the_last_pass(bench: Bench) -> Iterator[Clue]:
    """The one append to a list comes just after a loop, and takes what that loop sets on every pass and never reads."""
    appends = [site for site in bench.watch.values if site.called == "append" and site.is_method]
    for site in appends:
        loop = _statement_before(site)
        if not isinstance(loop, ast.For) or sum(other.inner[0].code == site.inner[0].code for other in appends) > 1:
            continue
        names = [
            n for step in loop.body if isinstance(step, ast.Assign) for n in ast.walk(step) if isinstance(n, ast.Name)
        ]
        read = {n.id for n in ast.walk(loop) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        if {name.id for name in names} - read & {part.code for part in site.within()}:
            yield Clue("outside-its-loop", bench.case, [site.line])


def _statement_before(site: Site) -> ast.stmt | None:
    """Other appends may stand between."""
    blocks = (getattr(node, "body", None) for node in ast.walk(site.source.tree))
    block = next((block for block in blocks if isinstance(block, list) and site.statement in block), [site.statement])
    return next((s for s in reversed(block[: block.index(site.statement)]) if not isinstance(s, ast.Expr)), None)


def _kept(bench: Bench) -> Iterator[Clue]:
    """A list from outside the function, which it adds to and also reads."""
    for site in bench.watch.scopes:
        name = site.inner[0].code if site.called == "append" and site.is_method else ""
        outside = isinstance(bench.program.namespace.get(name), list) and name not in bench.watch.scopes[site]
        if outside and any(s.code == name and getattr(s.outer, "called", "") != "append" for s in bench.program.sites):
            yield Clue("kept-between-calls", bench.case, [site.line], site.code)


def overwritten(bench: Bench) -> Iterator[Clue]:
    """A variable that starts at 0 before a loop, and that each pass sets without having read it."""
    values = bench.watch.values
    for start, site in combinations([site for site in values if assigned(site)], 2):
        name, first = assigned(site), values[start]
        same_variable = name == assigned(start) and start.source is site.source
        is_a_position = site.code in site.source.counters and type(values[site]) is int
        if same_variable and not is_a_position and isinstance(first, int | float | np.ndarray) and not np.any(first):
            loops = [node for node in ast.walk(site.source.tree) if isinstance(node, ast.For)]
            inside = next((set(ast.walk(loop)) for loop in loops if site.statement in loop.body), set())
            if inside and start.node not in inside and not any(s.code == name and s.node in inside for s in values):
                yield Clue("overwrites-sum", bench.case, [site.line], site.code, other=name)


def _cut_off(bench: Bench) -> Iterator[Clue]:
    """Fractions that are written into an array of integers."""
    for site, value in bench.watch.values.items():
        target = site.parent.targets[0] if isinstance(site.parent, ast.Assign) else None
        array = bench.watch.scopes[site].get(getattr(getattr(target, "value", None), "id", ""))
        fractions = isinstance(value, float | np.ndarray) and np.asarray(value).dtype.kind == "f" and np.any(value % 1)
        if target and fractions and isinstance(array, np.ndarray) and array.dtype.kind == "i":
            yield Clue("holds-integers", bench.case, [site.line], site.source.shown(target))


def _rounded(bench: Bench) -> Iterator[Clue]:
    """No exercise rounds, but to make a position."""
    for site, value in bench.watch.values.items():
        if any(outer.is_index or outer.called in ("int", "astype") for outer in site.around()):
            continue
        given = bench.watch.values.get(site.inner[0]) if site.called in ("round", "around") and site.inner else value
        if given is not value and not np.allclose(np.asarray(given), value, rtol=0, atol=TOLERANCE, equal_nan=True):
            yield Clue("extra-step", bench.case, [site.line], site.code, other=site.called)


def _forgotten(bench: Bench) -> Iterator[Clue]:
    """One of the reference's stages, in a variable that nothing reads."""
    for site in bench.watch.values:
        name = assigned(site)
        if name and name not in site.source.read and bench.progress.matches_at(site) & bench.progress.reached:
            yield Clue("value-unused", bench.case, [site.line], name)


def _zero_times_infinity(bench: Bench) -> Iterator[Clue]:
    def has_nan(value: object) -> bool:
        return isinstance(value, np.ndarray) and value.dtype.kind == "f" and bool(np.isnan(value).any())

    spoilt = any(map(has_nan, bench.probe.outcome.values))
    first = next((site for site, value in bench.watch.events if spoilt and has_nan(value)), None)
    if first and isinstance(getattr(first.node, "op", None), ast.Mult):
        yield Clue("zero-times-infinity", bench.case, [first.line], first.code)


def _spent(bench: Bench) -> Iterator[Clue]:
    """A generator, or a zip or a map, that a variable hands out twice."""
    handed_out = set()
    for site, value in bench.watch.events:
        drained = isinstance(site.node, ast.Name) and getattr(site.outer, "called", "") != "next"
        if drained and isinstance(value, Iterator):
            if id(value) in handed_out:
                yield Clue("iterator-spent", bench.case, [site.line], site.code)
            handed_out.add(id(value))


def _unused(bench: Bench) -> Iterator[Clue]:
    """A count beside arrays may be read off their shapes instead, so it is not missed."""
    tree, args = bench.program.sources[0].tree, bench.probe.case.args
    read = bench.program.sources[0].read
    only_counts = all(isinstance(value, int) for value in args)
    for parameter, value in zip(tree.args.posonlyargs + tree.args.args, args, strict=False):
        needed = only_counts or isinstance(value, np.ndarray | list | dict)
        if needed and parameter.arg not in read and "locals" not in read:
            yield Clue("argument-unused", bench.case, [], parameter.arg)
        uses = [site for site in bench.program.sites if site.source.tree is tree and site.code == parameter.arg]
        if isinstance(value, np.ndarray) and uses and all(site.is_measured for site in uses):
            yield Clue("argument-only-measured", bench.case, [], parameter.arg)


def _miscounted(bench: Bench) -> Iterator[Clue]:
    for site, value in bench.watch.events[-1:] if bench.watch.outcome.kind == "raised" else ():
        names = getattr(site.parent.targets[0], "elts", []) if isinstance(site.parent, ast.Assign) else []
        fixed = names and not any(isinstance(name, ast.Starred) for name in names)
        if site.called and isinstance(value, tuple) and fixed and len(names) != len(value):
            facts = [str(len(value)), str(len(names))]
            yield Clue("wrong-number-unpacked", bench.case, [site.line], other=site.called, facts=facts)


def _given_the_wrong_rank(bench: Bench) -> Iterator[Clue]:
    """An earlier exercise that raised, given an array with another number of axes than it takes."""
    for site in bench.watch.scopes:
        takes = bench.practice.steps.get(site.called, {}) if site not in bench.watch.values else {}
        for axes, part in zip(takes.values(), map(site.part, getattr(site.node, "args", [])), strict=False):
            value = bench.watch.values.get(part) if part else None
            if part and isinstance(value, np.ndarray) and axes and not axis_names(axes, value.ndim):
                facts = [f"({', '.join(axes.split())})", str(value.shape)]
                yield Clue("given-wrong-axes", bench.case, [site.line], part.code, other=site.called, facts=facts)


def what_met(bench: Bench) -> Iterator[Clue]:
    """No cause, but what the learner would print first: the shapes that went into the operation that raised."""
    unfinished = [site for site in bench.watch.scopes if site not in bench.watch.values]
    for site in unfinished[-1:]:
        parts = [(part.code, bench.watch.values.get(part)) for part in site.inner]
        if shapes := [f"`{code}` {value.shape}" for code, value in parts if isinstance(value, np.ndarray)]:
            yield Clue("shapes", bench.case, [], site.code, facts=shapes)
