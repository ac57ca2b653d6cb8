"""Python's own traps. Each is a mistake wherever it stands, and no change of one expression shows it for what it is."""

import ast
from collections.abc import Iterator

import numpy as np

from manyheads.adapters import needs
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.program import Program
from manyheads.checking.inquiry.sites import Site, stores
from manyheads.checking.trials import Clue


def traps(bench: Bench) -> Iterator[Clue]:
    for site, value in bench.watch.values.items():
        for kind, look in TRAPS.items():
            if look(bench, site, value):
                yield Clue(kind, bench.case, [site.line], site.code)


def _written_into(site: Site) -> dict[str, int]:
    """The names whose objects the function changes in place, each with how many indices deep it goes at most."""
    depths: dict[str, int] = {}
    for node in ast.walk(site.source.tree):
        if isinstance(node, ast.AugAssign):
            changed: ast.expr = node.target
        elif (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store)) or (
            isinstance(node, ast.Attribute) and node.attr == "append"
        ):
            changed = node.value
        else:
            continue
        depth = 0
        while isinstance(changed, ast.Subscript):
            changed, depth = changed.value, depth + 1
        if isinstance(changed, ast.Name):
            depths[changed.id] = max(depth, depths.get(changed.id, 0))
    return depths


def _names(site: Site) -> list[str]:
    """Those that are given the site's value."""
    targets = site.parent.targets if isinstance(site.parent, ast.Assign) else []
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _two_names(bench: Bench, site: Site, value: object) -> bool:
    """`a = b = []` or `b = a`, where both are seen to hold something else later, and neither is assigned again"""
    if not isinstance(value, list | np.ndarray):
        return False
    names = _names(site)
    if names and isinstance(site.node, ast.Name) and {*names, site.code} <= _written_into(site).keys():
        names.append(site.code)
    if len(names) < 2:
        return False
    changed = {part.code for part, later in bench.watch.events if part.code in names and repr(later) != repr(value)}
    return changed == set(names) and all(len(stores(site.source, name)) == 1 for name in names)


def _repeated(bench: Bench, site: Site, value: object) -> bool:
    """`rows = [np.zeros(n)] * h`"""
    if not (isinstance(site.node, ast.BinOp) and isinstance(value, list) and len(value) > 1):
        return False
    shared = value[0] is value[1] and isinstance(value[0], list | np.ndarray)
    return shared and any(_written_into(site).get(name, 0) > 0 for name in _names(site))


def _multiplied_tuple(bench: Bench, site: Site, value: object) -> bool:
    """`return h * (a, b)`"""
    returned = isinstance(site.parent, ast.Return) and site.source is bench.program.sources[0]
    return returned and isinstance(value, tuple) and isinstance(getattr(site.node, "op", None), ast.Mult)


def _binds_late(bench: Bench, site: Site, value: object) -> bool:
    """`[lambda x: x @ w for w in matrices]`"""
    if not (isinstance(site.node, ast.ListComp) and isinstance(function := site.node.elt, ast.Lambda)):
        return False
    counters = {n.id for loop in site.node.generators for n in ast.walk(loop.target) if isinstance(n, ast.Name)}
    read = {node.id for node in ast.walk(function.body) if isinstance(node, ast.Name)}
    return bool(counters & read - {parameter.arg for parameter in function.args.args})


def _rebound(bench: Bench, site: Site, value: object) -> bool:
    """`for m in matrices: m = m.T`, with nothing after it that reads `m`"""
    nodes = list(ast.walk(site.source.tree)) if _names(site) else []
    loops = [node for node in nodes if isinstance(node, ast.For) and node.body[-1] is site.parent]
    if not (loops and (name := _names(site)[0]) in [getattr(node, "id", "") for node in ast.walk(loops[0].target)]):
        return False
    end = site.statement.end_lineno or 0
    return not any(isinstance(node, ast.Name) and node.id == name and node.lineno > end for node in nodes)


def _shadows(bench: Bench, site: Site, value: object) -> bool:
    """`for i in range(h)`, where `i` is an argument that is read after the loop"""
    loop, tree = site.parent, site.source.tree
    name = getattr(loop.target, "id", "") if isinstance(loop, ast.For) else ""
    if name not in [parameter.arg for parameter in tree.args.args]:
        return False
    uses = [part.node.lineno for part in bench.watch.values if part.source is site.source and part.code == name]
    return max(uses, default=0) > (site.statement.end_lineno or 0)


def _thrown_away(bench: Bench, site: Site, value: object) -> bool:
    """`x.swapaxes(0, 1)`, on a line of its own"""
    if not isinstance(site.parent, ast.Expr) or not isinstance(value, np.ndarray) or "out=" in site.code:
        return False
    # A helper of the learner's may work in place, and a method of PyTorch's does if its name ends in _.
    if site.is_method:
        return not site.called.endswith("_")
    return bool(site.inner) and (not site.called or hasattr(np, site.called) or site.called in bench.practice.steps)


def _pythons_bool(bench: Bench, site: Site, value: object) -> bool:
    """`mask.dtype == bool`, which holds for an array and never for a tensor."""
    parts = [part.code.rpartition(".")[2] if part.code.endswith(".dtype") else part.code for part in site.inner]
    return isinstance(site.node, ast.Compare) and set(parts) == {"dtype", "bool"} and bool(needs(bench.practice.name))


def idle_comparisons(program: Program) -> Iterator[Clue]:
    """This trap needs no run."""
    return (Clue("comparison-as-assignment", 0, [site.line]) for site in program.sites if _compares(None, site, None))


def _compares(bench: Bench | None, site: Site, value: object) -> bool:
    """`mask[i, j] == True`, on a line of its own"""
    return isinstance(site.parent, ast.Expr) and isinstance(getattr(site.node, "ops", [None])[0], ast.Eq)


def _asks_for_identity(bench: Bench, site: Site, value: object) -> bool:
    """`mask[i, j] is False`"""
    if not (isinstance(getattr(site.node, "ops", [None])[0], ast.Is | ast.IsNot) and len(site.inner) == 2):
        return False
    left, right = map(bench.watch.values.get, site.inner)
    return isinstance(left, np.bool_ | np.ndarray) and left.dtype == bool and isinstance(right, bool)


def _keeps_none(bench: Bench, site: Site, value: object) -> bool:
    """`rows = rows.append(row)`"""
    return (
        site.called in ("append", "extend") and site.is_method and site.inner[0].code in _names(site) and value is None
    )


def _not_called(bench: Bench, site: Site, value: object) -> bool:
    """`y = x.copy`, where nothing calls `y`, or `if mask.any:`"""
    if not (callable(value) and isinstance(site.node, ast.Attribute) and site.inner):
        return False
    uncalled = set(_names(site)) - {other.called for other in bench.program.sites}
    return isinstance(bench.watch.values.get(site.inner[0]), np.ndarray) and (site.is_condition or bool(uncalled))


def _writes_into_a_copy(bench: Bench, site: Site, value: object) -> bool:
    """`x[[i, j]][:, :d] = y`"""
    written_into = isinstance(getattr(site.parent, "ctx", None), ast.Store) and not site.is_index
    if not (written_into and isinstance(site.node, ast.Subscript)):
        return False
    array, index = bench.watch.values.get(site.inner[0]), bench.watch.values.get(site.inner[-1])
    parts = index if isinstance(index, tuple) else [index]
    return isinstance(array, np.ndarray) and any(isinstance(part, list | np.ndarray) for part in parts)


def _inverts_integers(bench: Bench, site: Site, value: object) -> bool:
    """`~np.triu(np.ones((n, n), int))`"""
    inverts = isinstance(getattr(site.node, "op", None), ast.Invert)
    return (
        inverts and isinstance(value, np.ndarray) and value.dtype.kind == "i" and bool(np.isin(value, (-1, -2)).all())
    )


def _sets_the_mode(bench: Bench, site: Site, value: object) -> bool:
    """`if self.train():`"""
    asked = site.is_condition or isinstance(site.parent, ast.UnaryOp | ast.keyword)
    return site.code in ("self.train()", "self.eval()") and asked


TRAPS = {
    "mode-set-not-read": _sets_the_mode,
    "inverts-integers": _inverts_integers,
    "method-not-called": _not_called,
    "writes-into-a-copy": _writes_into_a_copy,
    "append-returns-nothing": _keeps_none,
    "one-object-two-names": _two_names,
    "one-object-repeated": _repeated,
    "tuple-multiplied": _multiplied_tuple,
    "lambda-binds-late": _binds_late,
    "loop-variable-rebound": _rebound,
    "argument-overwritten": _shadows,
    "dtype-is-not-bool": _pythons_bool,
    "comparison-as-assignment": _compares,
    "identity-as-equality": _asks_for_identity,
    "result-thrown-away": _thrown_away,
}
