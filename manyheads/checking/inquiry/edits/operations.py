"""Small changes to what an expression does with its values."""

import ast
from collections.abc import Iterator
from itertools import combinations, permutations

import numpy as np

from manyheads.checking.inquiry.edits.axes import AXES, step_calls
from manyheads.checking.inquiry.edits.spot import Edit, Spot, as_template, operands
from manyheads.checking.inquiry.edits.values import is_number, targets
from manyheads.checking.inquiry.sites import literal
from manyheads.checking.practice import lesson_of

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**"},
    **{ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"},
    **{ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="},
    **{ast.Is: "is", ast.IsNot: "is not"},
}
# Operators, and then NumPy's functions, that are mistaken for one another.
OPERATORS = "+ - *, * / @, / // *, - /, // %, & |, < <= > >= == !="
FUNCTIONS = (
    "mean sum max, max min, mean median min, argmax argmin max, any all, sin cos, log log2 log10, maximum minimum, "
    "stack concatenate, tril triu, zeros ones, zeros_like ones_like, repeat tile, dot matmul, var std, split hsplit, "
    "vsplit hsplit, hstack vstack, sqrt square, floor ceil, split chunk, mm matmul, "
    "log log1p, exp exp2 expm1, sum prod, dot outer"
)
JOINS = ("array", "stack", "hstack", "vstack", "dstack", "concatenate")


def _rivals(name: str, families: str) -> list[str]:
    groups = [family.split() for family in families.split(",")]
    return list(dict.fromkeys(other for group in groups if name in group for other in group if other != name))


def other_order(spot: Spot) -> Iterator[Edit]:
    node, count = spot.node, len(spot.inputs) - len(spot.keywords)
    if (
        isinstance(node, ast.BinOp)
        and not isinstance(node.op, ast.Add | ast.Mult | ast.Pow)
        and type(node.op) in SYMBOLS
        and not (isinstance(node.op, ast.FloorDiv | ast.Mod) and literal(node.right))
    ):
        yield Edit("operands-swapped", f"{{1}} {SYMBOLS[type(node.op)]} {{0}}", "0 1")
    elif isinstance(node, ast.Call if spot.site.is_index else ast.Call | ast.Tuple | ast.List) and count < 7:
        if targets(spot) and not isinstance(node, ast.Call):
            return  # `a, b = x, y`: a and b are exchanged where they are used, or x and y on this line.
        for a, b in combinations(range(spot.site.is_method, count), 2):
            order = [{a: b, b: a}.get(i, i) for i in range(count)]
            listed = "".join(f"{{{i}}}, " for i in order)
            template = spot.call(order=order) if isinstance(node, ast.Call) else f"({listed})"
            yield Edit("operands-swapped", template, f"{a} {b}")
        if spot.site.called in spot.setting.steps:
            for a, b in permutations(range(count), 2):
                order = [i for i in range(count) if i != a]
                yield Edit("argument-out-of-place", spot.call(order=[*order[:b], a, *order[b:]]), str(a))


def other_operation(spot: Spot) -> Iterator[Edit]:
    node, name = spot.node, spot.site.called
    if isinstance(node, ast.BinOp | ast.Compare) and len(spot.inputs) == 2:
        symbol = SYMBOLS.get(type(node.op if isinstance(node, ast.BinOp) else node.ops[0]), "")
        rivals = _rivals(symbol, OPERATORS) + {"**": ["*"], "is": ["is not", "=="], "is not": ["is", "!="]}.get(
            symbol, []
        )
        # Nothing can interrupt a huge power of integers, so no change may make a large exponent.
        small = literal(operands(spot.site)[1]) in (2, 3, 4) or np.asarray(spot.inputs[1]).dtype.kind == "f"
        if symbol in ("*", "^") and small:  # as it is written, since ** binds more tightly
            left = spot.site.source.text(node.left) if spot.site.inner[0].is_open else ""
            kind = "xor-as-power" if symbol == "^" else "wrong-operation"
            yield Edit(kind, f"{as_template(left)[1:-1] or '{0}'} ** {{1}}", "**")
        yield from (Edit("wrong-operation", f"{{0}} {other} {{1}}", other) for other in rivals)
        if symbol == "+" and isinstance(spot.inputs[0], np.ndarray):
            for axis in AXES[:2]:
                yield Edit("wrong-operation", f"_np_.concatenate([{{0}}, {{1}}], {axis})", "concatenate")
    if isinstance(spot.site.parent, ast.AugAssign) and isinstance(spot.site.parent.op, ast.Mult | ast.Div):
        yield Edit("wrong-operation", "1 / {it}", "/=" if isinstance(spot.site.parent.op, ast.Mult) else "*=")
    if isinstance(spot.site.parent, ast.AugAssign) and isinstance(spot.site.parent.op, ast.Add) and spot.is_array:
        old = as_template(spot.site.source.text(spot.site.parent.target))
        yield Edit("adds-instead-of-replacing", f"{{it}} - {old}", spot.site.source.shown(spot.site.parent.target))
    if not name or not spot.inputs:
        return
    for other in _rivals(name, FUNCTIONS):
        rest = list(range(1, len(spot.inputs) - len(spot.keywords)))
        call = spot.call(f"_np_.{other}") if hasattr(np, other) else spot.call(f"{{0}}.{other}", rest)
        yield Edit("wrong-operation", call, other)
    if name in ("hsplit", "vsplit"):
        yield from (Edit("axis-counted-from-front", spot.call("_np_.split", add=f"axis={a}")) for a in AXES[:3])
    if name in lesson_of():
        yield from (Edit("wrong-operation", e.template, e.other) for e in step_calls(spot, "{0}") if e.other != name)
    if name == "insert" and spot.site.is_method and len(spot.inputs) == 3:
        yield Edit("wrong-operation", "{0}.append({2})", "append")
    if name in ("append", "extend") and spot.site.is_method and len(spot.inputs) == 2:
        other = "append" if name == "extend" else "extend"
        yield Edit("wrong-operation", f"{{0}}.{other}({{1}})", other)
    if name in ("tril", "triu", "tri") and len(spot.inputs) == 1:
        yield from (Edit("wrong-diagonal", spot.call(add=f"k={k}")) for k in (-1, 1))
    if name == "tile" and len(spot.inputs) > 1:
        for axis in AXES[:3]:
            yield Edit("wrong-operation", f"_np_.repeat({{0}}, _np_.max({{1}}), {axis})", "repeat")
    if name in JOINS and (isinstance(spot.inputs[0], list | tuple) or name.endswith("stack")):
        for join in ("concatenate", "stack"):
            kind = "wrong-axis" if join == name else "wrong-join"
            yield from (Edit(kind, f"_np_.{join}({{0}}, {axis})", join) for axis in AXES[:4])


def other_condition(spot: Spot) -> Iterator[Edit]:
    """Tried early, since taking out the step that a wrong condition guards would mend half of the cases."""
    if spot.site.called == "any" and spot.inputs and np.asarray(spot.inputs[0]).dtype.kind == "i":
        yield Edit("zero-counts-as-false", "_np_.size({0}) > 0")
    if spot.site.is_condition:
        # Many a change would pass by making the condition always true or always false, and be reported as the cause.
        guards = isinstance(spot.site.parent, ast.If) and not spot.site.parent.orelse
        yield Edit("needless-condition", "True")
        yield Edit("needless-branch" if guards else "needless-condition", "False")
        yield from other_operation(spot)


def other_pairing(spot: Spot) -> Iterator[Edit]:
    """`for a in x for b in y`, where `for a, b in zip(x, y)` belongs."""
    if isinstance(spot.node, ast.ListComp) and len(loops := spot.node.generators) == 2:
        names, lists = (
            ", ".join(f"({ast.unparse(getattr(one, part))})" for one in loops) for part in ("target", "iter")
        )
        yield Edit("loops-not-paired", as_template(f"[{ast.unparse(spot.node.elt)} for {names} in zip({lists})]"))


def steps_exchanged(spot: Spot) -> Iterator[Edit]:
    """`f(a @ w)` for `f(a) @ w`, and the like."""
    first = spot.site.inner[0] if spot.site.inner and not spot.site.is_index else None
    if first and first.inner and isinstance(spot.setting.watch.values.get(first.inner[0]), np.ndarray):
        yield Edit("steps-in-wrong-order", "{inside_out}", first.code)


def extra_arithmetic(spot: Spot) -> Iterator[Edit]:
    """Among whole numbers it comes after `other_size`, which can say what the number should be."""
    return _extra(spot) if _is_a_count(spot) else iter(())


def _is_a_count(spot: Spot) -> bool:
    """A `- 1` too many is plain enough without the sizes."""
    one_more = isinstance(getattr(spot.node, "op", None), ast.Add | ast.Sub) and literal(operands(spot.site)[-1]) == 1
    return isinstance(spot.value, int | np.integer) and not one_more


def extra_step(spot: Spot) -> Iterator[Edit]:
    return iter(()) if _is_a_count(spot) else _extra(spot)


def _extra(spot: Spot) -> Iterator[Edit]:
    node, source = spot.node, spot.site.source
    if spot.site.is_index and not isinstance(node, ast.BinOp):
        return
    if isinstance(node, ast.BinOp):
        if (
            isinstance(node.op, ast.Sub)
            and literal(node.left) == 1
            and getattr(spot.inputs[1], "dtype", None) == "bool"
        ):
            yield Edit("booleans-become-numbers", "~{1}")
        whole, left, right = (source.shown(part) for part in (node, node.left, node.right))
        yield Edit("extra-step", "{0}", whole.partition(left)[2].lstrip(") "))
        if not isinstance(node.op, ast.Div | ast.FloorDiv | ast.Mod | ast.Pow) or literal(node.left) is not None:
            yield Edit("extra-step", "{1}", whole.rpartition(right)[0].rstrip("( "))
        if isinstance(node.left, ast.BinOp) and whole.startswith(left):
            kept = source.shown(node.left.left)
            yield Edit("extra-step", as_template(kept), whole.partition(kept)[2].lstrip(") "))
    elif isinstance(node, ast.List) and len(node.elts) == 1 and is_number(spot.inputs[0]):
        yield Edit("extra-step", "{0}", "[ ]")
    elif isinstance(node, ast.UnaryOp) and literal(node) is None:
        yield Edit("wrong-sign" if isinstance(node.op, ast.USub) else "true-and-false-swapped", "{0}")
    elif isinstance(node, ast.Call | ast.Attribute | ast.Subscript) and spot.inputs:
        makes_an_array = spot.is_array and not isinstance(spot.inputs[0], np.ndarray)  # as np.ones(n) does
        if isinstance(spot.inputs[0], np.ndarray | int | float) and not makes_an_array:
            index = f"[{spot.site.inner[-1].code}]" if isinstance(node, ast.Subscript) else ""
            name = spot.site.called or index or f".{getattr(node, 'attr', '')}"
            yield Edit("extra-step", "{0}", name)
        if (
            spot.site.called in ("maximum", "minimum", "max", "min")
            and not spot.site.is_method
            and len(spot.inputs) == 2
        ):
            yield Edit("extra-step", "{1}", spot.site.called)
        if (
            spot.site.called in ("range", "arange")
            and len(spot.inputs) == 2
            and literal(operands(spot.site)[0]) is None
        ):
            yield Edit("wrong-start", spot.call(order=[1]))
        if spot.site.called in ("sum", "mean") and isinstance(spot.inputs[0], list) and spot.is_array:
            yield Edit("extra-step", "_np_.array({0})", spot.site.called)
        if "order" in spot.keywords:
            yield Edit("column-major-order", spot.call(without="order"))
        if spot.site.called == "where" and len(spot.inputs) == 3:
            yield from (Edit("extra-step", f"{{{i}}}", "where") for i in (1, 2))
        if spot.site.called in spot.setting.steps and len(spot.inputs) > 1:
            last = len(spot.inputs) - 1
            extra = "=".join([*spot.keywords[-1:], source.shown(operands(spot.site)[-1])])
            without = spot.call(without=spot.keywords[-1]) if spot.keywords else spot.call(order=list(range(last)))
            yield Edit("extra-step", without, extra)
    if isinstance(spot.site.parent, ast.AugAssign) and (symbol := SYMBOLS.get(type(spot.site.parent.op))):
        yield Edit("extra-step", "0" if symbol in "+-" else "1", f"{symbol}= {spot.site.code}")


def overwriting(spot: Spot) -> Iterator[Edit]:
    """`=` where `+=` belongs."""
    if isinstance(spot.site.parent, ast.Assign) and spot.site.parent.value is spot.node and not spot.is_constant:
        target = spot.site.source.text(spot.site.parent.targets[0])
        yield Edit("overwrites-sum", f"{as_template(target)} + {{it}}", target)


def other_packing(spot: Spot) -> Iterator[Edit]:
    """A list where its items belong, or items where a list does: in the results, a zip or a call that raised."""
    if isinstance(spot.node, ast.Tuple) and isinstance(spot.site.parent, ast.Return):
        parts = [f"{{{i}}}" for i in range(len(spot.inputs))]
        for part in parts if len(parts) < len(spot.setting.case.expected or ()) else ():
            yield Edit("results-nested", f"({', '.join('*' * (other == part) + other for other in parts)},)")
    if isinstance(spot.node, ast.Set):
        yield Edit("set-drops-repeats", as_template(ast.unparse(ast.List(spot.node.elts))))
    if not isinstance(spot.node, ast.Call) or (spot.site in spot.setting.watch.values and spot.site.called != "zip"):
        return
    count = len(spot.inputs) - len(spot.keywords)
    for i, value in enumerate(spot.inputs[:count]):
        if isinstance(value, list | tuple | Iterator) or isinstance(operands(spot.site)[i], ast.GeneratorExp):
            yield Edit("list-not-unpacked", spot.call().replace(f"{{{i}}}", f"*{{{i}}}"))
    if count > 1 and not spot.site.is_method:
        yield Edit("arguments-not-packed", spot.call().replace("{0}, {1}", "({0}, {1})"))
        yield Edit("arguments-not-packed", "{function}(({0}, {1}), axis=-1)")
        yield Edit("arguments-not-packed", spot.call().replace("({0}", "(({0}") + ")")
