"""Small changes to the order in which an expression's operators apply."""

import ast
from collections.abc import Iterator
from itertools import combinations

from manyheads.checking.inquiry.edits.operations import SYMBOLS
from manyheads.checking.inquiry.edits.spot import Edit, Spot, as_template
from manyheads.checking.inquiry.sites import Site, literal


def other_brackets(spot: Spot) -> Iterator[Edit]:
    """One pair of brackets more or fewer in a run of operators, as in `a / b * c` for `a / (b * c)`."""
    node = spot.node
    if not isinstance(node, ast.BinOp) or spot.site.is_open:
        return
    terms = list(_terms(spot.site))
    texts = [term.source.text(term.node) for term in terms]
    kept = [f"({text})" if term.is_bracketed else text for term, text in zip(terms, texts, strict=True)]
    symbols = ["", *_symbols(spot.site)]
    guesses = [
        [*kept[:at], text, *kept[at + 1 :]] for at, text in enumerate(texts) if isinstance(terms[at].node, ast.BinOp)
    ]
    for a, b in combinations(range(len(terms)), 2):
        guesses.append([*kept[:a], f"({kept[a]}", *kept[a + 1 : b], f"{kept[b]})", *kept[b + 1 :]])
    for guess in guesses if len(terms) < 9 else ():
        tree = ast.parse("(" + " ".join(map(" ".join, zip(symbols, guess, strict=True))) + ")", mode="eval").body
        if ast.dump(tree) != ast.dump(node) and _exponents(tree) <= _exponents(node) and not _cancels(tree):
            yield Edit("wrong-brackets", as_template(ast.unparse(tree)))


def _terms(site: Site) -> Iterator[Site]:
    for part in site.inner:
        yield from _terms(part) if part.is_open else [part]


def _symbols(site: Site) -> list[str]:
    left, right = (_symbols(part) if part.is_open else [] for part in site.inner)
    return [*left, SYMBOLS[type(site.node.op)], *right]  # type: ignore[attr-defined]


def _cancels(tree: ast.expr) -> bool:
    """As `1 // 2` does, which is 0."""
    divisions = [node for node in ast.walk(tree) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.FloorDiv)]
    return any(literal(node.left) is not None and literal(node.right) is not None for node in divisions)


def _exponents(tree: ast.expr) -> set[str]:
    """What could make one large. Nothing can interrupt a huge power of integers, so no change may add to that."""
    powers = [node.right for node in ast.walk(tree) if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow)]
    whole = [power for power in powers if not isinstance(getattr(power, "op", None), ast.Div)]
    parts = [node for power in whole for node in ast.walk(power) if isinstance(node, ast.Name | ast.Constant)]
    return {ast.unparse(part) for part in parts if literal(part) not in (0.5, 1, 2)}
