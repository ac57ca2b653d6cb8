"""Small changes to how an expression treats axes."""

import ast
import builtins
import re
from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np

from manyheads.checking.axes import PAIRS
from manyheads.checking.inquiry.edits.spot import Edit, Spot, as_template, operands
from manyheads.checking.inquiry.sites import Site, literal

REDUCTIONS = ("sum", "mean", "max", "min", "amax", "amin", "argmax", "argmin", "var", "std", "norm", "any", "all")
ALONG_AN_AXIS = (
    "concatenate",
    "stack",
    "repeat",
    "append",
    "split",
    "chunk",
    "array_split",
    "cumsum",
    "flip",
    "roll",
    "take",
    "squeeze",
    "cat",
    "softmax",
    "unsqueeze",
    "reduce",
)
MOVES = ("swapaxes", "transpose", "moveaxis")
RESHAPES = ("reshape", "ravel", "flatten")
AXES = (-1, -2, -3, 0, 1, 2, -4)


def _axis_place(site: Site) -> int | None:
    """Which operand of a call is its axis. Python's own `max`, `min` and `sum` have none."""
    bare = isinstance(getattr(site.node, "func", None), ast.Name)
    if site.called not in (*REDUCTIONS, *ALONG_AN_AXIS, "expand_dims") or (bare and hasattr(builtins, site.called)):
        return None
    return (
        2
        if site.called in ("repeat", "append", "split", "array_split", "chunk", "roll", "take", "norm", "reduce")
        else 1
    )


def is_axis(spot: Spot) -> bool:
    outer, parent = spot.site.outer, spot.site.parent
    if isinstance(parent, ast.keyword):
        return parent.arg in ("axis", "dim")
    if outer is None or not isinstance(literal(spot.node), int) or not isinstance(parent, ast.Call):
        return False
    return outer.called in MOVES or operands(outer).index(spot.node) == _axis_place(outer)


def other_axis(spot: Spot) -> Iterator[Edit]:
    from_front = bool(spot.setting.right_ranks) and type(spot.value) is int and spot.value >= 0
    if is_axis(spot):
        outer = spot.site.outer  # An axis that is exchanged with itself takes the step out.
        taken = [literal(node) for node in operands(outer)] if outer and outer.called in MOVES else [spot.value]
        for axis in AXES:
            if axis not in taken:
                yield Edit("axis-counted-from-front" if from_front and axis < 0 else "wrong-axis", str(axis))
    elif from_front and spot.site.is_index and getattr(spot.site.parent.value, "attr", "") == "shape":  # type: ignore[attr-defined]
        yield from (Edit("axis-counted-from-front", str(axis)) for axis in (-1, -2, -3))


def reduction_options(spot: Spot) -> Iterator[Edit]:
    name, place = spot.site.called, _axis_place(spot.site)
    if place is None:
        return
    count = len(spot.inputs) - len(spot.keywords)
    has_axis = "axis" in spot.keywords or count > place
    if "keepdims" in spot.keywords:
        yield Edit("extra-step", spot.call(without="keepdims"), "keepdims")
    elif name in REDUCTIONS and has_axis:
        yield Edit("axis-dropped", spot.call(add="keepdims=True"))
    if not has_axis and not (name in REDUCTIONS and getattr(spot.inputs[0], "ndim", 0) == 1):
        options = ("", ", keepdims=True") if name in REDUCTIONS and "keepdims" not in spot.keywords else ("",)
        yield from (Edit("axis-not-given", spot.call(add=f"axis={a}{more}")) for more in options for a in AXES[:5])
    elif (
        has_axis and name in REDUCTIONS and {*spot.keywords} <= {"axis", "keepdims"}
    ):  # These would drop another, such as ddof.
        yield Edit("wrong-axis", f"_np_.{name}({{0}})")
        yield Edit("batch-axes-left", f"_np_.{name}({{0}}, axis=tuple(range(_np_.ndim({{0}}) - 2)))")
        for axis in AXES[:3]:
            yield Edit("wrong-axis", f"_np_.{name}({{0}}, axis={axis}, keepdims=True)")


def other_order(spot: Spot) -> Iterator[Edit]:
    """A transpose that moves the wrong axes."""
    reverses = getattr(spot.node, "attr", "") == "T" or (spot.site.called == "transpose" and len(spot.inputs) == 1)
    if not (reverses or spot.site.called in MOVES) or not isinstance(spot.inputs[0], np.ndarray):
        return
    ndim = spot.inputs[0].ndim
    if spot.site.called == "swapaxes":
        yield Edit("wrong-operation", spot.call("_np_.moveaxis"), "moveaxis")
    numbers = [n for site in spot.site.inner[1:] for part in site.within() if (n := literal(part.node)) is not None]
    from_front = bool(spot.setting.right_ranks) and any(number >= 0 for number in numbers)
    kind = "axis-counted-from-front" if from_front else "wrong-axes-exchanged"
    for a, b in PAIRS:
        yield Edit("transpose-reverses-all" if reverses and ndim > 2 else kind, f"_np_.swapaxes({{0}}, {a}, {b})")
    if not reverses:
        yield from (Edit(kind, f"_np_.moveaxis({{0}}, {a}, {b})") for a, b in ((-1, -3), (-3, -1), (0, -3), (0, -2)))
        if ndim == 4:
            yield from (Edit(kind, f"_np_.transpose({{0}}, {order})") for order in permutations(range(4)))


def reshape_moves_nothing(spot: Spot) -> Iterator[Edit]:
    """A reshape that stands for an exchange of axes, or that needs one before or after it."""
    if spot.site.called not in RESHAPES or not spot.inputs:
        return
    kind = "written-for-one-item" if 0 in spot.setting.right_ranks else "reshape-moves-nothing"
    rest = ", ".join(f"{{{i}}}" for i in range(1, len(spot.inputs)))
    if 0 in spot.setting.right_ranks and isinstance(spot.site.parent, ast.Return):
        yield Edit(kind, "_np_.reshape({0}, _due_[0].shape)")
    yield Edit("new-axis-misplaced" if rest else "axis-dropped", "_np_.expand_dims({0}, -1)")
    for step in step_calls(spot, "{0}", arrays=False):
        yield Edit(kind, step.template, step.other)
    moved = kind == "reshape-moves-nothing" and getattr(spot.site.outer, "called", "") in (*MOVES, "permute")
    for a, b in PAIRS:
        yield Edit(kind, f"_np_.swapaxes({{0}}, {a}, {b})")
        yield Edit(kind, f"_np_.swapaxes({{0}}, {a}, {b}).{spot.site.called}({rest})")
        recut = f"_np_.swapaxes(_np_.reshape({{0}}, _np_.swapaxes({{it}}, {a}, {b}).shape), {a}, {b})"
        yield Edit("sizes-in-wrong-order" if moved else kind, recut)


def borrowed_length(spot: Spot) -> Iterator[Edit]:
    """A length in a new shape that suits one array and is used for another."""
    outer = spot.site.outer
    in_shape = outer and (isinstance(outer.node, ast.Tuple) or outer.called in ("reshape", "view"))
    if in_shape and type(spot.value) is int and not spot.is_constant and spot.setting.watch.outcome.kind == "raised":
        yield Edit("length-does-not-fit", "-1")


def step_calls(spot: Spot, subject: str, arrays: bool = True) -> Iterator[Edit]:
    """`subject`, passed through each earlier exercise of one or two parameters."""
    for step, takes in spot.setting.steps.items():
        patterns = [pattern for name, pattern in takes.items() if name != "mask"]
        if len(patterns) == 1:
            yield Edit("missing-step", f"_step_[{step!r}]({subject})", step)
        elif len(patterns) == 2 and (arrays or not patterns[1]):
            others = spot.arrays if patterns[1] else [f"_size_[{name!r}]" for name in spot.setting.sizes]
            yield from (Edit("missing-step", f"_step_[{step!r}]({subject}, {other})", step) for other in others)


def other_index(spot: Spot) -> Iterator[Edit]:
    """The same positions, applied to other axes."""
    if not spot.site.is_index:
        return
    indexed = spot.site.outer.inner[0] if spot.site.outer else None
    if (
        indexed
        and indexed is not spot.site
        and not isinstance(spot.setting.watch.values.get(indexed), np.ndarray | np.generic)
    ):
        if getattr(indexed.node, "attr", "") == "shape" and literal(spot.node) is not None:
            yield Edit("index-for-slice", ":{it}")
        return
    nodes = (
        {f"{{{i}}}": n for i, n in enumerate(spot.node.elts)}
        if isinstance(spot.node, ast.Tuple)
        else {"{it}": spot.node}
    )
    parts = [(part, spot.site.source.text(node)) for part, node in nodes.items()]
    if any(text in ("None", "np.newaxis") for _part, text in parts) and all(
        text in ("None", "np.newaxis", ":", "...") for _part, text in parts
    ):
        for index in ("..., None", "..., None, :", "..., None, :, :", ":, None", "None", ":, None, None, None"):
            yield Edit("new-axis-misplaced", index)
        yield from (Edit("new-axis-misplaced", index) for index in (":, None, None", ":, None, None, :"))
        return
    chosen = [part for part, text in parts if text not in (":", "...")]
    if not chosen:
        yield from (Edit("wrong-value-used", name, name) for name in spot.site.source.counters)
    for order in permutations(chosen) if 0 < len(chosen) < 3 else ():
        for pattern in ("..., %s", "..., %s, :", "%s", ":, %s", "..., %s, :, :"):
            yield Edit("index-on-wrong-axis", pattern % ", ".join(order))
    if len(chosen) == 2:
        yield from (Edit("index-on-wrong-axis", f"{chosen[0]}, ..., {chosen[1]}{end}") for end in ("", ", :"))
        for start in ("", "..., "):
            yield Edit("index-pairs-lists", f"{start}*_np_.ix_({chosen[0]}, {chosen[1]}),")
    if len(chosen) == 1:
        yield Edit("index-on-wrong-axis", f"..., *{chosen[0]},")
    if chosen and not isinstance(nodes[chosen[-1]], ast.Slice):
        yield Edit("index-not-paired", f"_np_.arange(len({chosen[-1]})), {chosen[-1]}")
    if len(chosen) == 2 and not any(isinstance(nodes[part], ast.Slice) for part in chosen):
        yield Edit("comma-for-colon", ", ".join(nodes).replace(", ".join(chosen), ":".join(chosen)))
    for single in (part for part in chosen if not isinstance(nodes[part], ast.Slice)):
        yield Edit("index-for-slice", ", ".join(f":{part}" if part == single else part for part in nodes))


def other_extent(spot: Spot) -> Iterator[Edit]:
    """Too much or too little is taken out of an array."""
    node = spot.node
    if spot.site.is_index:
        parts = node.elts if isinstance(node, ast.Tuple) else [node]
        cut = [part for part in parts if isinstance(part, ast.Slice) and (part.lower or part.upper)]
        for step in (ast.Add(), ast.Sub()) if any(part.upper for part in cut) else ():
            ends = {p: ast.Slice(p.lower, p.upper and ast.BinOp(p.upper, step, ast.Constant(1)), p.step) for p in cut}
            yield Edit("slice-end", _index([ends.get(part, part) for part in parts]))  # type: ignore[call-overload]
        for whole in cut:
            if whole.lower and literal(whole.upper or whole) == -1:
                yield Edit("slice-end", _index([ast.Slice(whole.lower) if part is whole else part for part in parts]))
            bound = getattr(whole.lower or whole.upper, "operand", whole.lower or whole.upper)
            for mirror in (
                (ast.Slice(None, bound), ast.Slice(bound), ast.Slice(whole.upper, whole.lower))
                if not (whole.lower and whole.upper)
                else ()
            ):
                yield Edit("slice-at-wrong-end", _index([mirror if part is whole else part for part in parts]))
            yield Edit("needless-slice", _index([ast.Slice() if part is whole else part for part in parts]))
    elif isinstance(node, ast.Subscript) and literal(node.slice) == 0 and isinstance(spot.inputs[0], np.ndarray):
        wholes = ("{0}[..., None]", "{0}[..., None, None]", "{0}.mean(0)", "{0}.sum(0)")
        yield from (Edit("first-entry-only", whole) for whole in wholes)
    elif isinstance(node, ast.Subscript) and isinstance(first := node.value, ast.Subscript):
        both = f"{ast.unparse(first.value)}[..., {ast.unparse(first.slice)}, {ast.unparse(node.slice)}]"
        yield Edit("index-on-wrong-axis", as_template(both))
    elif spot.is_array and spot.value.ndim == 2 and spot.value.dtype == bool and spot.is_whole:
        if isinstance(spot.site.parent, ast.Return):
            return  # A mask that was made too large is at fault where it was made.
        for size in (f"_size_[{name!r}]" for name in spot.setting.sizes if name.startswith("n")):
            yield Edit("not-cut-to-size", f"{{it}}[: {size}, : {size}]")


def _index(parts: list[ast.expr]) -> str:
    return ", ".join(map(ast.unparse, parts)).replace("{", "{{").replace("}", "}}")


def other_subscripts(spot: Spot) -> Iterator[Edit]:
    """An einsum in which one term has two letters exchanged, or one letter wrong."""
    if not (isinstance(spot.value, str) and spot.site.outer and spot.site.outer.called == "einsum"):
        return
    text = spot.value.replace(" ", "")
    if not re.fullmatch(r"[A-Za-z.,>-]+", text):
        return
    terms, letters = list(re.finditer(r"[A-Za-z.]+", text)), sorted(set(filter(str.isalpha, text)))
    for term in [terms[-1], *terms[:-1]]:  # Where a change to the result would do, that is the likelier slip.
        own = [letter for letter in term[0] if letter != "."]
        changed = [term[0].translate({ord(a): b, ord(b): a}) for a, b in combinations(own, 2)]
        changed += [term[0].replace(a, b) for a in own for b in letters if b not in own]
        for new in changed:
            yield Edit("wrong-subscripts", repr(text[: term.start()] + new + text[term.end() :]), term[0])


def other_product(spot: Spot) -> Iterator[Edit]:
    """A product with its sides exchanged, and a transpose missing too."""
    if isinstance(getattr(spot.node, "op", None), ast.MatMult):
        yield Edit("product-reversed", "{1} @ _np_.swapaxes({0}, -1, -2)")
        yield Edit("product-reversed", "_np_.swapaxes({1}, -1, -2) @ {0}")


def missing_move(spot: Spot) -> Iterator[Edit]:
    """A matrix that is transposed there already has a transpose too many, if anything."""
    transposed = "T" in (getattr(node, "attr", "") for node in (spot.node, spot.site.parent))
    if spot.is_array and spot.value.ndim > 1 and not (transposed and spot.value.ndim == 2):
        yield Edit("missing-transpose", "_np_.swapaxes({it}, -1, -2)")
        if spot.value.ndim > 2:
            yield Edit("axes-in-wrong-order", "_np_.swapaxes({it}, -2, -3)")


def other_rank(spot: Spot) -> Iterator[Edit]:
    """An axis too few, or one too many."""
    if not spot.is_array:
        return
    for axis in (-1, -2, -3)[: spot.value.ndim + 1]:
        yield Edit("missing-axis", f"_np_.expand_dims({{it}}, {axis})")
    for axis in (-1, -2, 0)[: spot.value.ndim]:
        if spot.value.shape[axis] == 1 and (spot.is_whole or spot.site.called):
            yield Edit("extra-axis", f"_np_.squeeze({{it}}, {axis})")
        elif spot.is_whole and spot.value.size and (spot.value != spot.value.take([0], axis)).any():
            yield from (Edit("missing-reduction", f"_np_.{f}({{it}}, {axis})", f) for f in ("sum", "mean"))
    if spot.is_whole:
        yield Edit("missing-reduction", "_np_.reshape({it}, (-1, *{it}.shape[-2:])).sum(0)", "sum")
