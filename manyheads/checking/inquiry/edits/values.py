"""Small changes to which values an expression uses."""

import ast
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import combinations, permutations

import numpy as np

from manyheads.checking.inquiry.edits.axes import is_axis
from manyheads.checking.inquiry.edits.spot import Edit, Spot, as_template
from manyheads.checking.inquiry.sites import assigned, literal, stores
from manyheads.checking.practice import without_mistakes


def is_number(value: object) -> bool:
    return isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)


def _is_one_more(spot: Spot) -> bool:
    """The 1 in `i + 1` or `n - 1` is a step to a neighbour, and stands for no size or variable."""
    parent = spot.site.parent
    last = isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Sub) and parent.right is spot.node
    return last and literal(spot.node) == 1


def unpacking(spot: Spot) -> Iterator[Edit]:
    """Several results, taken as one or in the wrong order."""
    value, parent = spot.value, spot.site.parent
    if not (isinstance(spot.node, ast.Call | ast.Attribute) and isinstance(value, tuple) and 1 < len(value) < 6):
        return
    places = range(len(value))
    if isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Tuple | ast.List):
        last = range(-len(value), 0)  # counted from the end, since a shape may have more axes in other cases
        orders = [[{a: b, b: a}.get(i, i) for i in last] for a, b in combinations(last, 2)]
        right = [at for at, holds in _holds_its_size(spot).items() if holds]
        for order in orders + [[*last[turn:], *last[:turn]] for turn in (1, -1)]:
            if any(order[at] != at for at in right):
                continue
            yield Edit("unpacked-in-wrong-order", f"(lambda r: [*r[:{last[0]}], *(r[i] for i in {order})])({{it}})")
    elif isinstance(parent, ast.Subscript):
        yield from (Edit("wrong-result-taken", f"[{{it}}[{i}]] * {len(value)}") for i in places if spot.site.called)
    elif spot.site.called and not isinstance(parent, ast.Starred):
        yield from (Edit("results-not-unpacked", f"{{it}}[{i}]", str(len(value))) for i in places)


def _holds_its_size(spot: Spot) -> dict[int, bool]:
    """For each name of the lessons' that a shape is unpacked into, by its place from the end."""
    names = targets(spot) if _is_shape(spot) else []
    meant = {-i: spot.setting.sizes.get(getattr(name, "id", "")) for i, name in enumerate(reversed(names), 1)}
    return {at: size == spot.value[at] for at, size in meant.items() if size is not None and -at <= len(spot.value)}


def targets(spot: Spot) -> list[ast.expr]:
    """The names that the value is unpacked into."""
    return getattr(getattr(spot.site.parent, "targets", [None])[0], "elts", [])


def _is_shape(spot: Spot) -> bool:
    return getattr(spot.node, "attr", "") == "shape"


def name_fit(codes: Iterable[str], names: Iterable[str]) -> float:
    """How much each piece of the learner's code looks like the lessons' name for what belongs in its place."""
    return sum(
        max((SequenceMatcher(None, word, name).ratio() for word in re.findall(r"\w+", code.lower())), default=0)
        for code, name in zip(codes, names, strict=False)
    )


def plain_unpacking(spot: Spot) -> Iterator[Edit]:
    """Values may be unpacked rightly and then misused, so the unpacking is not blamed first if its names fit."""
    names = [getattr(name, "id", "") for name in targets(spot)]
    if names and spot.site.called in spot.setting.steps:
        due = without_mistakes(spot.site.called).returns
        fits = [name_fit(order, due) for order in permutations(names)]
        fit = fits[0] > max(fits[1:], default=0)
    else:
        fit = _is_shape(spot) and all(_holds_its_size(spot).values())
    return iter(()) if fit else unpacking(spot)


def other_size(spot: Spot) -> Iterator[Edit]:
    value, node = spot.value, spot.node
    if spot.site not in spot.setting.watch.values and isinstance(node, ast.BinOp) and ".shape[" in spot.site.code:
        yield from (Edit("counts-fixed-axes", f"_size_[{name!r}]", name) for name in spot.setting.sizes)
    under_a_root = spot.site.outer is not None and spot.site.outer.called == "sqrt" and np.ndim(value) > 0
    if not (isinstance(value, int | np.integer) or under_a_root) or isinstance(value, bool) or is_axis(spot):
        return
    if (spot.site.is_index and literal(node) is not None) or isinstance(spot.site.statement, ast.If | ast.While):
        return
    if _is_one_more(spot):
        return
    seen = {int(v) for site, v in spot.setting.watch.events if site is spot.site and isinstance(v, int | np.integer)}
    if len(seen) > 1:
        return  # It counts the passes of a loop, or is a position.
    outer = spot.site.outer
    bounds_a_loop = outer is not None and outer.called == "range" and outer.inner[:2][-1] is spot.site
    for name, size in spot.setting.sizes.items():
        if literal(node) is None and bounds_a_loop and size > value:
            yield Edit("stops-too-soon", f"_size_[{name!r}]", name)  # A loop may look further than it has to.
        elif under_a_root or size != value:
            yield Edit("wrong-size" if literal(node) is None else "size-written-out", f"_size_[{name!r}]", name)


def starts_at_one(spot: Spot) -> Iterator[Edit]:
    """A loop or a running total."""
    first = spot.site.outer is not None and spot.site.outer.called == "range" and spot.site.outer.inner[0] is spot.site
    if literal(spot.node) == 1 and (first or assigned(spot.site)):
        yield Edit("wrong-constant", "0")


def other_number(spot: Spot) -> Iterator[Edit]:
    if (
        not is_number(spot.value)
        or is_axis(spot)
        or getattr(getattr(spot.site.parent, "value", 0), "attr", "") == "shape"
    ):
        return
    if spot.is_constant:
        starts = type(spot.value) is int and assigned(spot.site)  # A count that starts at a half hides a lost factor.
        numbers = (0, 1, -1) if starts else (0, 1, 2, 3, -1, 0.5, -0.5)
        # A larger number that has a name was chosen on purpose, and to make it 0 switches a step off.
        yield from (
            Edit("wrong-constant", str(n)) for n in numbers if n != spot.value and not (starts and spot.value > 4)
        )
        yield Edit("wrong-sign", "-{it}")
        if spot.site.outer and spot.site.outer.called in ("where", "full", "full_like", "masked_fill"):
            yield Edit("wrong-constant", "-_np_.inf")
    elif isinstance(spot.value, int | np.integer):
        yield from (Edit("off-by-one", f"{{it}} {sign} 1") for sign in "+-")
    a_position = any(site.is_index for site in spot.site.around())  # There `i + 1` may stand for `i + half`.
    if (spot.is_constant and (a_position or not _is_one_more(spot))) or isinstance(spot.node, ast.Name):
        scope = spot.setting.watch.scopes[spot.site]
        names = [name for name, value in scope.items() if is_number(value) and name.isidentifier()]
        # not a total that is still 0
        names = [
            name
            for name in names
            if scope[name] or name in spot.site.source.counters or not stores(spot.site.source, name)
        ]
        names += spot.arrays if spot.is_constant and not isinstance(spot.site.parent, ast.Compare) else ()
        yield from (Edit("wrong-value-used", name, name) for name in names)


def other_array(spot: Spot) -> Iterator[Edit]:
    """Another variable, or another key of a dict. Arrays of the same shape are tried first."""
    if isinstance(spot.node, ast.Name) and isinstance(spot.value, np.ndarray):
        names = sorted(spot.arrays, key=lambda name: spot.arrays[name].shape != spot.value.shape)
        if spot.site.outer and spot.site.outer.called == "len":
            names += [name for name, value in spot.setting.watch.scopes[spot.site].items() if isinstance(value, list)]
        yield from (Edit("wrong-value-used", name, name) for name in names if name != spot.node.id)
    elif isinstance(spot.value, str | list | tuple) and isinstance(spot.node, ast.Name | ast.Constant | ast.BinOp):
        scope = spot.setting.watch.scopes[spot.site]
        keys = [key for value in scope.values() if isinstance(value, dict) for key in value if isinstance(key, str)]
        texts = [name for name, value in scope.items() if type(value) is type(spot.value) and name.isidentifier()]
        if isinstance(spot.value, str):
            texts += map(repr, dict.fromkeys([*keys, *(part for key in keys for part in key.split("."))]))
        # Another list comes as a copy. One that came to hold itself would keep NumPy busy for ever.
        copy = "[:]" if isinstance(spot.value, list) else ""
        for text in (text for text in texts if not {"{", "}"} & set(text)):
            yield Edit("one-object-two-names" if text == spot.site.code else "wrong-value-used", text + copy, text)


def forgotten_value(spot: Spot) -> Iterator[Edit]:
    """A variable that is never read is the likeliest to belong in another's place."""
    if not isinstance(spot.node, ast.Name) or spot.site.is_measured:
        return
    source, scope = spot.site.source, spot.setting.watch.scopes[spot.site]
    alike = [name for name, value in scope.items() if is_number(value) and is_number(spot.value)]
    # Arguments and sizes are often left unread, and are tried later, as sizes.
    alike = [name for name in alike if stores(source, name) and name not in spot.setting.sizes]
    if spot.is_array:
        alike = [*spot.arrays, *(name for name, value in scope.items() if isinstance(value, list))]
    names = alike + source.counters * (spot.node.id in source.counters)
    yield from (Edit("value-forgotten", name, name) for name in names if name not in source.read and name != "_")


def other_counter(spot: Spot) -> Iterator[Edit]:
    """`k[i]` for `k[j]`."""
    counters = [name for name in spot.site.source.counters if name in spot.setting.watch.scopes[spot.site]]
    if spot.site.code in counters and type(spot.value) is int:
        yield from (Edit("wrong-value-used", name, name) for name in counters if name not in ("_", spot.site.code))


def other_attribute(spot: Spot) -> Iterator[Edit]:
    """`self.train` for `self.training`, or one layer for another."""
    node = spot.node.func if isinstance(spot.node, ast.Call) else spot.node
    if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
        own = vars(spot.inputs[0])
        for name in [*own.get("_modules", ()), *(name for name in own if not name.startswith("_"))]:
            other = spot.site.code.replace(f"self.{node.attr}", f"self.{name}", 1)
            yield Edit("wrong-value-used", as_template(other), other)
        if len(spot.inputs) == 2:
            yield Edit("extra-step", "{1}", f"self.{node.attr}")


def computed_afresh(spot: Spot) -> Iterator[Edit]:
    """An expression that stands where a value belongs that the function already has."""
    if spot.is_array and spot.is_whole and spot.site.inner:
        yield from (Edit("computed-afresh", name, name) for name in spot.arrays)


def other_start(spot: Spot) -> Iterator[Edit]:
    """An array that is made in order to be filled, or added to."""
    parent, name = spot.site.parent, spot.site.called
    if not (spot.is_array and isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name)):
        return
    adding = rf"^\s+{target.id} *(\+=|= *{target.id} *\+)"
    if spot.value.any() and re.search(adding, spot.site.source.data.decode(), re.MULTILINE):
        yield Edit("sum-starts-wrong", "_np_.zeros_like({it})")
    if name.removesuffix("_like") in ("zeros", "empty", "full", "array"):
        yield Edit("holds-integers", "_np_.asarray({it}, float)")
        yield from (
            Edit("made-with-wrong-shape", f"_np_.zeros(_due_[{i}].shape)")
            for i in range(len(spot.setting.case.expected or ()))
        )
        yield from (Edit("starts-empty", f"{other}.copy()", other) for other in spot.arrays)
