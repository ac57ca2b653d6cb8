"""An edit at one or more sites, and how far it departs from what the learner wrote."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manyheads.checking.inquiry.edits.spot import Edit, Spot, operands, written
from manyheads.checking.inquiry.sites import Site, literal

# These keep all of the learner's steps and values, and add none.
REARRANGING = (
    *("wrong-axis", "axis-counted-from-front", "axis-not-given", "axis-dropped", "new-axis-misplaced", "missing-axis"),
    *("transpose-reverses-all", "wrong-axes-exchanged", "missing-transpose", "axes-in-wrong-order", "extra-axis"),
    *("reshape-moves-nothing", "index-on-wrong-axis", "index-pairs-lists"),
    *("operands-swapped", "unpacked-in-wrong-order", "wrong-result-taken", "results-not-unpacked"),
    *("true-and-false-swapped", "overwrites-sum", "holds-integers", "written-for-one-item", "batch-axes-left"),
    "sizes-in-wrong-order",
)
ADDING = ("missing-", "off-by-", "wrong-sign", "axes-still-merged")
OPPOSITES: dict[type, str] = {ast.Add: "-", ast.Sub: "+", ast.Mult: "/", ast.Div: "*", ast.Lt: "<=", ast.LtE: "<"}
OPPOSITES |= {ast.Gt: ">=", ast.GtE: ">"}
# Calls that can be dropped without going round a step: no exercise needs the first, and the second only gather.
NEVER_NEEDED = ("radians", "deg2rad", "degrees", "round", "floor", "sign", "clip", "inv", "pinv")
JOINING = ("sum", "mean", "concatenate")


@dataclass
class Change:
    edit: Edit
    spot: Spot
    templates: dict[Site, str]

    @classmethod
    def at(cls, sites: Iterable[Site], edit: Edit, spot: Spot) -> "Change":
        return cls(edit, spot, dict.fromkeys(sites, edit.template))

    def __add__(self, other: "Change") -> "Change":
        return Change(self.edit, self.spot, self.templates | other.templates)

    def without(self, site: Site) -> "Change":
        rest = [other for other in self.templates if other is not site]
        return Change.at(rest, self.edit, self.spot if self.spot.site in rest else Spot(rest[0], self.spot.setting))

    def is_apart_from(self, other: "Change") -> bool:
        """Whether they change different words of the learner's, and are not two ways to say one thing."""
        if self.templates.keys() & other.templates.keys():
            return {self.edit.kind, other.edit.kind} == {"operands-swapped", "wrong-operation"}
        if {self.edit.kind, other.edit.kind} == {"operands-swapped", "values-exchanged"} and self.lines == other.lines:
            return False
        alike = (self.edit.kind, self.edit.other) == (other.edit.kind, other.edit.other) and self.lines == other.lines
        same_value = self.edit.template == other.edit.template and self.edit.template.startswith("_size_")
        return not (alike or same_value) and self._keeps(other) and other._keeps(self)

    def _keeps(self, other: "Change") -> bool:
        """Whether it leaves the other's sites in the code."""
        for site, template in self.templates.items():
            kept = [node for i, node in enumerate(operands(site)) if f"{{{i}}}" in template or "{it}" in template]
            inside = {part.node for part in other.templates if site in part.around()}
            if not inside <= {node for operand in kept for node in ast.walk(operand)}:
                return False
        return True

    @cached_property
    def texts(self) -> dict[int, str]:
        """The new code of each site, by its number."""
        return {site.number: written(site, self.templates) for site in self.templates}

    @property
    def adds(self) -> bool:
        """Whether it wraps the learner's expression in something, which can make up for a slip without touching it."""
        return "{it}" in self.edit.template and self.edit.kind.startswith(ADDING)

    @property
    def rewrites(self) -> bool:
        """Whether it puts new code around or for an expression, where others correct a word of it."""
        wraps = "{it}" in self.edit.template and not isinstance(self.spot.value, tuple)  # A tuple is only unpacked.
        return wraps or self.edit.kind in ("reshape-moves-nothing", "computed-afresh")

    @property
    def brings_in_a_size(self) -> bool:
        """Whether it replaces an argument that is passed on as it came, by another size."""
        arguments = [parameter.arg for parameter in self.spot.site.source.tree.args.args]
        return self.edit.kind == "wrong-size" and self.spot.site.code in arguments

    @property
    def lines(self) -> list[str]:
        return list(dict.fromkeys(site.line for site in sorted(self.templates, key=lambda site: site.number)))

    @property
    def orphans_a_variable(self) -> bool:
        """Whether the last use of a variable goes."""
        kept = set(re.findall(r"\w+", " ".join(self.texts.values())))
        inside = {part.node for site in self.templates for part in site.within()}
        names = [node for node in ast.walk(self.spot.site.source.tree) if isinstance(node, ast.Name)]
        made = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        read = {name.id for name in names if isinstance(name.ctx, ast.Load) and name not in inside}
        return any(name.id in made - read - kept for name in names if name in inside)

    @property
    def rearranges(self) -> bool:
        match self.edit.kind:
            case "wrong-sign":
                return type(self.spot.value) is not int  # A negative length or position means something else.
            case "axis-not-given":
                return 1 not in getattr(self.spot.inputs[0], "shape", ())  # Along such an axis, the step does nothing.
            case "wrong-brackets":
                return self.spot.is_array
            case "wrong-subscripts":
                return sorted(self.edit.template.strip("'")) == sorted(self.spot.value.replace(" ", ""))
            case "values-exchanged":
                return len(self.texts) == 2
            case "extra-step":
                return self.edit.other in (".T", "transpose", "swapaxes")
        return self.edit.kind in REARRANGING

    @property
    def renames(self) -> bool:
        """Whether it puts one array or key for another of the same kind."""
        if self.edit.kind not in ("wrong-value-used", "value-forgotten") or self.spot.site.inner:
            return False
        other = self.spot.arrays.get(self.edit.other)
        alike = self.spot.is_array and other is not None and other.shape == self.spot.value.shape
        return isinstance(self.spot.value, str) or alike

    @property
    def _indexes_an_array(self) -> bool:
        outer = self.spot.site.outer
        return outer is not None and isinstance(self.spot.setting.watch.values.get(outer.inner[0]), np.ndarray)

    @property
    def drops_a_trifle(self) -> bool:
        """A `+ 1`, a `.T`, or a call that no exercise needs. Any other step may be wrong, and not one too many."""
        node = self.spot.node
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            return literal({"{0}": node.right, "{1}": node.left}.get(self.edit.template, node)) == 1
        return self.edit.other in (".T", *NEVER_NEEDED)

    @property
    def is_modest(self) -> bool:
        """Whether it leaves the learner's way to the answer as it is. Any other change could go round a mistake."""
        (kind, template, other), site = self.edit, self.spot.site
        if any(outer.is_condition for outer in site.around()):
            return False  # Another condition skips whole steps.
        match kind:
            case "extra-step" if not self.rearranges:
                ran = site in self.spot.setting.watch.values
                return ran and (other in JOINING or self.drops_a_trifle)
            case "wrong-size":
                return isinstance(getattr(site.parent, "op", None), ast.Div) and not isinstance(site.node, ast.BinOp)
            case "missing-term" | "off-by-a-value" | "missing-step" if self.spot.is_array or other == "sqrt":
                if kind == "missing-step" and any(f", {name})" in template for name in self.spot.arrays):
                    return False  # An earlier exercise with a second array does the learner's work over again.
                return other.isidentifier() and other not in site.source.read and other not in ("exp", "log", "square")
            case "wrong-operation":
                operator = getattr(site.node, "op", None) or getattr(site.node, "ops", [None])[0]
                opposite = other in (OPPOSITES.get(type(operator)), "/=", "*=") and _kind_of(self.spot.value) != "i"
                return opposite or (other in ("sum", "mean") and site.called in ("sum", "mean", "max"))
            case "wrong-constant":
                counts = site.outer is not None and site.outer.called.endswith("range") and template in ("0", "1")
                return counts or (site.is_index and {site.code, template} == {"0", "-1"} and self._indexes_an_array)
        return self.rearranges or kind in ("slice-end", "missing-layer", "first-entry-only", "not-cut-to-size")


def _kind_of(value: object) -> str:
    """Of an array: "f" for floats, "i" for whole numbers."""
    return value.dtype.kind if isinstance(value, np.ndarray) else ""
