"""Small changes that add to an expression what it may lack."""

import ast
from collections.abc import Iterator

import numpy as np

from manyheads.checking.inquiry.edits.axes import step_calls
from manyheads.checking.inquiry.edits.spot import Edit, Spot
from manyheads.checking.inquiry.edits.values import is_number


def missing_index(spot: Spot) -> Iterator[Edit]:
    if spot.is_array and isinstance(spot.node, ast.Name):
        yield from (Edit("missing-index", f"{{it}}[{name}]", name) for name in spot.site.source.counters)


def missing_rearrangement(spot: Spot) -> Iterator[Edit]:
    """Where a step raised, a forgotten split or join is likely, and takes few tries."""
    if spot.is_array and spot.setting.watch.outcome.kind == "raised" and isinstance(spot.site.parent, ast.BinOp):
        yield from step_calls(spot, "{it}", arrays=False)


def missing_step(spot: Spot) -> Iterator[Edit]:
    if spot.is_array and spot.value.dtype == bool:
        yield Edit("true-and-false-swapped", "~{it}")
        for name in spot.setting.sizes if spot.setting.watch.outcome.kind == "raised" else ():
            yield Edit("too-short", f"_np_.repeat({{it}}, _size_[{name!r}])", name)
    elif spot.is_array and spot.value.dtype.kind == "f":
        yield from step_calls(spot, "{it}")
    elif isinstance(spot.value, bool) and isinstance(spot.node, ast.Constant):
        yield Edit("true-and-false-swapped", str(not spot.value))


def missing_conversion(spot: Spot) -> Iterator[Edit]:
    """Of what is returned. The results show this fault, and mending it lets a second one be proved."""
    if isinstance(spot.site.statement, ast.Return) and spot.is_whole:
        if isinstance(spot.value, list):
            yield Edit("conversion", "_np_.array({it})")
        elif (
            spot.is_array
            and spot.value.dtype != bool
            and np.isin(spot.value, (0, 1)).all()
            and all(due.dtype == bool for due in spot.setting.case.expected or ())
        ):
            yield Edit("conversion", "{it}.astype(bool)")


def missing_reshape(spot: Spot) -> Iterator[Edit]:
    """Of a result that was worked out with its leading axes merged."""
    for i, due in enumerate(spot.setting.case.expected or ()):
        returned = isinstance(spot.site.statement, ast.Return) and spot.is_array and spot.is_whole
        if returned and spot.value.size == due.size and spot.value.ndim < due.ndim:
            yield Edit("axes-still-merged", f"_np_.reshape({{it}}, _due_[{i}].shape)")


def missing_layer(spot: Spot) -> Iterator[Edit]:
    """One that a module makes in `__init__`."""
    layers = getattr(spot.setting.watch.scopes[spot.site].get("self"), "_modules", ())
    for name in layers if spot.is_array and spot.is_whole else ():
        if name not in spot.site.source.read:
            yield Edit("missing-layer", f"self.{name}({{it}})", f"self.{name}")


def missing_function(spot: Spot) -> Iterator[Edit]:
    if spot.is_array or (is_number(spot.value) and not spot.is_constant):
        yield Edit("wrong-sign", "-{it}")
        functions = ("sqrt", "exp", "log", "square") if np.asarray(spot.value).dtype.kind == "f" else ("sqrt", "abs")
        yield from (Edit("missing-step", f"_np_.{f}({{it}})", f) for f in functions)


def missing_factor(spot: Spot) -> Iterator[Edit]:
    """`other` is what the value has to be multiplied or divided by."""
    if not ((spot.is_whole and spot.is_array) or (is_number(spot.value) and not spot.is_constant)):
        return
    if spot.site.outer and spot.site.outer.called == "exp":
        yield Edit("missing-factor", "{it} * 1j", "1j")
    sizes = {name: f"_size_[{name!r}]" for name in spot.setting.sizes} | {"2": "2"}
    for name, size in sizes.items():
        shown = name if name.isalnum() or name.isidentifier() else f"({name})"
        yield Edit("missing-factor", f"{{it}} * {size}", f"* {shown}")
        if spot.is_array or spot.value > spot.setting.sizes.get(name, 1):
            yield Edit("missing-factor", f"{{it}} {'/' if spot.is_array else '//'} {size}", f"/ {shown}")
        if spot.is_array and name != "2":
            yield from (Edit("missing-factor", f"{{it}} {s} {size} ** 0.5", f"{s} sqrt({name})") for s in "/*")


def missing_term(spot: Spot) -> Iterator[Edit]:
    """Another of the function's values, or an entry of a dict, left out of a sum or a product."""
    if not (spot.is_array or (spot.is_whole and is_number(spot.value) and not spot.is_constant)):
        return
    if any(isinstance(site.node, ast.Compare) for site in spot.site.around()):
        return  # Whatever is added there, only a True or a False comes of it.
    scope = spot.setting.watch.scopes[spot.site]
    terms = {name: value for name, value in scope.items() if name.isidentifier() and name != spot.site.code}
    for name, value in scope.items():
        if isinstance(value, dict):
            terms |= {f"{name}[{key!r}]": item for key, item in value.items() if "{" not in repr(key)}
    for name, term in terms.items():
        if isinstance(term, np.ndarray) and spot.is_array:
            if term.shape == spot.value.shape[-term.ndim :] or term.ndim == spot.value.ndim:
                for symbol in "+-*/":  # What has to be taken out may have been put in by mistake.
                    kind = "off-by-a-value" if symbol in "-/" and name in spot.site.source.read else "missing-term"
                    yield Edit(kind, f"{{it}} {symbol} {name}", name)
            if term.ndim > 1:
                for right in (name, f"_np_.swapaxes({name}, -1, -2)"):
                    yield Edit("missing-term", f"{{it}} @ {right}", name)
                    yield Edit("missing-term", f"{right} @ {{it}}", name)
        elif is_number(term) and is_number(spot.value):
            yield from (Edit("missing-term", f"{{it}} {symbol} {name}", name) for symbol in "+*")


def forgotten_term(spot: Spot) -> Iterator[Edit]:
    """A value that is computed or given and never used is the likeliest to be missing, and a count from a sum."""
    if not (spot.is_array or isinstance(getattr(spot.node, "op", None), ast.Add)):
        return iter(())
    return (
        edit for edit in missing_term(spot) if edit.other.isidentifier() and edit.other not in spot.site.source.read
    )


def missing_argument(spot: Spot) -> Iterator[Edit]:
    takes = spot.setting.steps.get(spot.site.called, {})
    for name in list(takes)[len(spot.inputs) :]:
        if name in spot.setting.watch.scopes[spot.site]:
            yield Edit("missing-term", spot.call(add=name), name)


def missing_copy(spot: Spot) -> Iterator[Edit]:
    if spot.is_array and spot.setting.watch.outcome.modified and isinstance(spot.site.parent, ast.Assign | ast.Tuple):
        yield Edit("view-not-copy", "_np_.copy({it})")
    if spot.is_array and spot.is_whole and spot.site.outer and spot.site.outer.called == "append":
        yield Edit("one-array-reused", "_np_.copy({it})")
