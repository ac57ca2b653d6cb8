"""A site together with what is known about it, and the pieces from which a change to it is written."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from manyheads.checking.inquiry.program import Watch
from manyheads.checking.inquiry.sites import Site, assigned
from manyheads.checking.practice import Case


class Edit(NamedTuple):
    """`template` is the new code. In it `{it}` is the old code, and `{0}`, `{1}`... are its operands.

    A template can therefore be applied to every site of the same form, as a copied line needs.
    """

    kind: str  # a key of `rules.words.KINDS`, if there are words for it
    template: str
    other: str = ""  # what the message says is needed, or is too much


@dataclass(frozen=True)
class Setting:
    """What is known about the failing case."""

    case: Case  # A template reads its expected results from `_due_`.
    watch: Watch
    sizes: dict[str, int]  # by the lessons' letters. A template reads them from `_size_`.
    steps: dict[str, dict[str, str]]  # earlier exercises that the reference runs, with what each takes
    right_ranks: set[int]  # the numbers of batch axes with which every case passes


@dataclass
class Spot:
    site: Site
    setting: Setting

    @property
    def node(self) -> ast.expr:
        return self.site.node

    @cached_property
    def value(self) -> Any:
        return self.setting.watch.values.get(self.site)

    @cached_property
    def is_array(self) -> bool:
        """One whose numbers are read. An array that is only measured, or written into, does not count."""
        site = self.site
        written_into = isinstance(getattr(site.parent, "ctx", None), ast.Store)
        return isinstance(self.value, np.ndarray) and not (site.is_measured or site.is_index or written_into)

    @cached_property
    def is_constant(self) -> bool:
        return not any(isinstance(site.node, ast.Name) for site in self.site.within())

    @cached_property
    def is_whole(self) -> bool:
        """Whether it is a whole thing to its reader: what is assigned, returned or given to a function."""
        outer = self.site.outer
        if outer is None or isinstance(outer.node, ast.Tuple | ast.List | ast.ListComp):
            return True
        return bool(outer.called) and not (outer.is_method and outer.inner[0] is self.site)

    @property
    def defines_a_size(self) -> bool:
        """`h = ...` gives h, or a division gives d_head. If that is the wrong size for a step, the step is at fault."""
        for whole in self.site.around():
            value = self.setting.watch.values.get(whole)
            if type(value) is int and (name := assigned(whole)):
                meant = [name, "d_head"] if isinstance(getattr(whole.node, "op", None), ast.FloorDiv) else [name]
                return value in map(self.setting.sizes.get, meant)
        return False

    @cached_property
    def inputs(self) -> list[Any]:
        """The value of each operand."""
        return [
            self.setting.watch.values.get(part) if (part := self.site.part(n)) else None for n in operands(self.site)
        ]

    @cached_property
    def arrays(self) -> dict[str, np.ndarray]:
        """Those that could be used here. One that a finished loop has left over would go round that loop."""
        scope, spent = self.setting.watch.scopes[self.site], self.site.source.left_over(self.node.lineno)
        usable = (name for name in scope if name.isidentifier() and name not in spent)
        return {name: scope[name] for name in usable if isinstance(scope[name], np.ndarray)}

    @property
    def keywords(self) -> list[str]:
        return [keyword.arg or "" for keyword in getattr(self.node, "keywords", [])]

    def call(self, function: str = "", order: list[int] | None = None, without: str = "", add: str = "") -> str:
        """The template of this call, with something about it changed. A method's object is operand 0."""
        count = len(operands(self.site)) - len(self.keywords)
        args = [f"{{{i}}}" for i in (range(count) if order is None else order)]
        args += [f"{name}={{{count + i}}}" for i, name in enumerate(self.keywords) if name != without]
        if not function:
            function = f"{args.pop(0)}.{self.site.called}" if self.site.is_method else "{function}"
        return f"{function}({', '.join(filter(None, [*args, add]))})"


def operands(site: Site) -> list[ast.expr]:
    match site.node:
        case ast.Call(func=function, args=args, keywords=keywords):
            return [*([function.value] if site.is_method else []), *args, *(k.value for k in keywords)]  # type: ignore[attr-defined]
        case ast.BinOp(left=left, right=right) | ast.Compare(left=left, comparators=[right]):
            return [left, right]
        case ast.UnaryOp(operand=part) | ast.Attribute(value=part) | ast.Subscript(value=part):
            return [part]
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            return parts
    return [site.node] if site.is_index else []


def as_template(code: str) -> str:
    return "(" + code.replace("{", "{{").replace("}", "}}") + ")"


def written(site: Site, templates: Mapping[Site, str]) -> str:
    """The site's template, filled in with its own code. Sites inside it that have a template are changed too."""
    source, template = site.source, templates[site]
    inside = [s for s in templates if next((o for o in s.around() if o is not s and o in templates), None) is site]

    def text(node: ast.expr) -> str:
        start, end = source.span(node)
        data = source.data[:end]
        for (first, last), part in sorted(((source.span(s.node), s) for s in inside), key=itemgetter(0), reverse=True):
            if start <= first and last <= end:
                data = data[:first] + f"({written(part, templates)})".encode() + data[last:]
        bare = isinstance(node, ast.Starred | ast.Slice) or (node is site.node and site.is_index)
        return data[start:].decode() if bare else f"({data[start:].decode()})"

    function = source.text(site.node.func) if isinstance(site.node, ast.Call) else ""
    inside_out = _inside_out(site) if "{inside_out}" in template else ""
    code = template.format(*map(text, operands(site)), it=text(site.node), function=function, inside_out=inside_out)
    return f"_index_[{code}]" if site.is_index else code


def _inside_out(site: Site) -> str:
    """The site's operation and that of its first operand, done in the other order."""
    source = site.source

    def around(outer: Site, code: str) -> str:
        (start, end), (first, last) = source.span(outer.node), source.span(outer.inner[0].node)
        return f"{source.data[start:first].decode()}({code}){source.data[last:end].decode()}"

    if not (site.inner and (first := site.inner[0]).inner):
        return source.text(site.node)
    return around(first, around(site, source.text(first.inner[0].node)))


@lru_cache(maxsize=1024)
def form(site: Site) -> tuple[Any, ...]:
    """Equal for sites to which the same template applies."""
    node, parts = site.node, operands(site)
    if not parts or site.is_index:
        return (site.is_index, site.code if not isinstance(node, ast.Tuple) else tuple(map(type, parts)))
    keywords = tuple(keyword.arg for keyword in getattr(node, "keywords", []))
    operator = getattr(node, "op", None) or getattr(node, "ops", [None])[0]
    return (type(node), type(operator), site.called or getattr(node, "attr", ""), site.is_method, len(parts), keywords)


@lru_cache(maxsize=1024)
def role(site: Site) -> tuple[Any, ...]:
    """Equal for sites that stand at the same place in expressions of the same form."""
    return (form(site.outer), site.outer.inner.index(site)) if site.outer else (type(site.statement), None)
