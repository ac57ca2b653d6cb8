"""Read a function's source, and number its expressions. Each one is a site, which can be watched or replaced."""

import ast
import linecache
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from types import CodeType

# Parts of the syntax that have no value of their own, or whose place in the text cannot be relied on.
NO_VALUE = (ast.Starred, ast.Slice, ast.GeneratorExp, ast.Lambda, ast.NamedExpr)
NOT_ENTERED = (ast.JoinedStr, ast.Raise, ast.Assert, ast.arguments, ast.pattern, ast.Yield, ast.Await)


class Source:
    """One `def`. Raises SyntaxError if the code's lines cannot be found."""

    def __init__(self, code: CodeType) -> None:
        self.data = _text_of(code)
        self.starts = [0, 0, *accumulate(map(len, self.data.splitlines(keepends=True)))]
        found = [node for top in ast.parse(self.data).body for node in (top.body if isinstance(top, ast.If) else [top])]
        if not (found and isinstance(found[0], ast.FunctionDef) and found[0].name == code.co_name):
            raise SyntaxError(f"The source of {code.co_name} is not where it was.")
        self.tree = found[0]

    @cached_property
    def read(self) -> set[str]:
        """The names and attributes whose values are used. To append to a list is not to use it."""
        nodes = list(ast.walk(self.tree))
        filled = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "append"}
        used = [node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Load) and node not in filled]
        return {getattr(node, "id", None) or getattr(node, "attr", "") for node in used}

    @cached_property
    def counters(self) -> list[str]:
        """The variables of its loops."""
        loops = [node for node in ast.walk(self.tree) if isinstance(node, ast.For | ast.comprehension)]
        return list(dict.fromkeys(loop.target.id for loop in loops if isinstance(loop.target, ast.Name)))

    @cached_property
    def _loops_own(self) -> list[tuple[int, set[str]]]:
        """The last line of each loop, with the variables that only it sets."""
        stored = [n for n in ast.walk(self.tree) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        loops = [(loop, set(ast.walk(loop))) for loop in ast.walk(self.tree) if isinstance(loop, ast.For)]
        others = {parameter.arg for parameter in self.tree.args.args}
        return [
            (loop.end_lineno or 0, {n.id for n in stored} - others - {n.id for n in stored if n not in inside})
            for loop, inside in loops
        ]

    def left_over(self, line: int) -> set[str]:
        """The variables that only a loop above this line sets."""
        return {name for end, names in self._loops_own if end < line for name in names}

    def edited(self, texts: Mapping[ast.expr, str]) -> ast.FunctionDef:
        """A new tree, with other code for some expressions. That of one inside another is part of the outer one's."""
        data, limit = self.data, len(self.data)
        for node in sorted(texts, key=lambda node: (-self.span(node)[1], self.span(node)[0])):
            start, end = self.span(node)
            if end <= limit:
                data, limit = data[:start] + f"({texts[node]})".encode() + data[end:], start
        return next(node for node in ast.walk(ast.parse(data)) if isinstance(node, ast.FunctionDef))

    def span(self, node: ast.expr | ast.stmt) -> tuple[int, int]:
        end = self.starts[node.end_lineno or node.lineno] + (node.end_col_offset or 0)
        return self.starts[node.lineno] + node.col_offset, end

    def text(self, node: ast.expr | ast.stmt) -> str:
        return self.data[slice(*self.span(node))].decode()

    def shown(self, node: ast.expr | ast.stmt) -> str:
        """On one line. Of a loop or an `if`, only the heading."""
        text = self.text(node)
        if isinstance(node, ast.stmt) and hasattr(node, "body"):
            return text.splitlines()[0]
        return ast.unparse(node) if "\n" in text else text


def _text_of(code: CodeType) -> bytes:
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 :]
    end = max((last or 0 for _first, last, *_columns in code.co_positions()), default=0) - code.co_firstlineno + 1
    indent = _indent(lines[0]) if lines else 0
    while end < len(lines) and (_indent(lines[end]) > indent or lines[end].strip()[:1] in "#)]}"):
        end += 1
    return ("if 1:\n" * bool(indent) + "".join(lines[:end])).encode()


@dataclass(eq=False)
class Site:
    number: int
    node: ast.expr
    parent: ast.AST
    statement: ast.stmt
    source: Source
    outer: "Site | None"
    inner: list["Site"] = field(default_factory=list)

    @property
    def is_index(self) -> bool:
        """Whether it is all that stands between a pair of square brackets."""
        return isinstance(self.parent, ast.Subscript) and self.parent.slice is self.node

    @property
    def is_measured(self) -> bool:
        """Whether only its size is asked for."""
        asker = getattr(self.parent, "attr", "") or (self.outer and self.outer.called)
        return asker in ("shape", "ndim", "size", "len")

    @property
    def is_condition(self) -> bool:
        tests = [getattr(self.parent, "test", None), *getattr(self.parent, "ifs", ())]
        return (self.node in tests and not isinstance(self.parent, ast.While)) or isinstance(self.parent, ast.BoolOp)

    @property
    def is_bracketed(self) -> bool:
        """Whether it stands in brackets beside an operator."""
        if not isinstance(self.parent, ast.BinOp):
            return False
        (start, end), (first, last) = self.source.span(self.node), self.source.span(self.parent)
        return start > first if self.parent.left is self.node else end < last

    @property
    def is_open(self) -> bool:
        """Whether it is an operation within a run of operators, with no brackets of its own."""
        return isinstance(self.node, ast.BinOp) and isinstance(self.parent, ast.BinOp) and not self.is_bracketed

    @property
    def is_in_a_lambda(self) -> bool:
        """Or in an inner `def`. What it is given comes from a line that is not known."""
        inner = (node for node in ast.walk(self.source.tree) if isinstance(node, ast.Lambda | ast.FunctionDef))
        return any(function is not self.source.tree and self.node in ast.walk(function) for function in inner)

    @property
    def raises(self) -> bool:
        """Whether it is the condition of an `if` that raises."""
        return isinstance(self.parent, ast.If) and isinstance(self.parent.body[0], ast.Raise)

    @cached_property
    def code(self) -> str:
        return self.source.shown(self.node)

    @cached_property
    def line(self) -> str:
        return self.source.shown(self.statement)

    @cached_property
    def called(self) -> str:
        """`sum`, for both `np.sum(x)` and `x.sum()`."""
        function = self.node.func if isinstance(self.node, ast.Call) else None
        return getattr(function, "attr", None) or getattr(function, "id", "")

    @cached_property
    def is_method(self) -> bool:
        return isinstance(self.node, ast.Call) and self.part(getattr(self.node.func, "value", None)) is not None

    @property
    def outermost(self) -> "Site":
        return self.outer.outermost if self.outer else self

    def part(self, node: ast.AST | None) -> "Site | None":
        return next((site for site in self.inner if site.node is node), None)

    def around(self) -> Iterator["Site"]:
        """Itself, and every site that it is inside."""
        yield self
        yield from self.outer.around() if self.outer else ()

    def within(self) -> Iterator["Site"]:
        """Itself, and every site inside it."""
        yield self
        for site in self.inner:
            yield from site.within()


def number_sites(source: Source, modules: set[str], first: int) -> list[Site]:
    """Outer expressions come before inner ones. `modules` are names such as `np`, which stand for no value."""
    sites: list[Site] = []

    def visit(node: ast.AST, parent: ast.AST, statement: ast.stmt, outer: Site | None) -> None:
        if isinstance(node, NOT_ENTERED) or (isinstance(node, ast.Name) and node.id in modules):
            return
        statement = node if isinstance(node, ast.stmt) else statement
        if isinstance(node, ast.expr) and _has_value(node, parent):
            sites.append(Site(first + len(sites), node, parent, statement, source, outer))
            if outer:
                outer.inner.append(sites[-1])
            outer = sites[-1]
        if literal(node) is None:
            for child in ast.iter_child_nodes(node):
                visit(child, node, statement, outer)

    for statement in source.tree.body[ast.get_docstring(source.tree, clean=False) is not None :]:
        visit(statement, source.tree, statement, None)
    return sites


def with_hooks(source: Source, sites: list[Site]) -> bytes:
    """Site 7, `a + b`, becomes `_see_(7, _instead_(7) if 7 in _changed_ else a + b)`."""
    inserts = []
    for site in sites:
        (start, end), n = source.span(site.node), site.number
        opening, closing = ("_index_[", "]") if site.is_index else ("(", ")")
        inserts.append((start, 1, n, f"(_see_({n},_instead_({n})if {n} in _changed_ else {opening}"))
        inserts.append((end, 0, -n, f"{closing}))"))
    pieces, done = [], 0
    for at, *_order, text in sorted(inserts):
        pieces += [source.data[done:at], text.encode()]
        done = at
    return b"".join([*pieces, source.data[done:]])


def assigned(site: Site) -> str:
    """The one variable that is given the site's value, if there is one. `a, b = x, y` gives x to a."""
    statement = site.statement
    if not isinstance(statement, ast.Assign):
        return ""
    target, value = statement.targets[0], statement.value
    pairs = [(target, value), *zip(getattr(target, "elts", ()), getattr(value, "elts", ()), strict=False)]
    return next((getattr(name, "id", "") for name, node in pairs if node is site.node), "")


def stores(source: Source, name: str) -> list[ast.Name]:
    """Where a variable is given a new object. `+=` may change the old one instead."""
    nodes = list(ast.walk(source.tree))
    added_to = [node.target for node in nodes if isinstance(node, ast.AugAssign)]
    names = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    return [node for node in names if isinstance(node.ctx, ast.Store) and node not in added_to]


def literal(node: ast.AST) -> float | None:
    """The number that is written there, with its sign."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
        return None if (number := literal(node.operand)) is None else -number
    return node.value if isinstance(node, ast.Constant) and type(node.value) in (int, float) else None  # type: ignore[return-value]


def _has_value(node: ast.expr, parent: ast.AST) -> bool:
    if isinstance(parent, ast.Subscript) and parent.slice is node:
        return True
    if isinstance(node, NO_VALUE) or (isinstance(parent, ast.Call) and parent.func is node):
        return False
    if isinstance(parent, ast.Attribute) and isinstance(node, ast.Attribute) and node.attr in ("linalg", "random"):
        return False
    return isinstance(getattr(node, "ctx", ast.Load()), ast.Load)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
