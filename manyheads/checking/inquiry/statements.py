"""Slips in a whole statement, such as on which side of a loop it stands. Each guess is compiled and run."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import permutations

from manyheads.checking.compare import passes
from manyheads.checking.inquiry.bench import Bench
from manyheads.checking.inquiry.edits.change import Change
from manyheads.checking.trials import Clue

Block = list[ast.stmt]
Guess = tuple[str, ast.stmt, list[tuple[Block, Block]]]  # the kind, the statement, and each block with its new content


def misplaced_statement(bench: Bench) -> Clue | None:
    source = bench.program.sources[0]
    kind, statement = next(_mending(bench, source.tree), ("", None))
    return Clue(kind, bench.case, [source.shown(statement)], complete=True) if statement else None


def is_all_that_is_left(bench: Bench, change: Change) -> bool:
    """Whether, with the change made, one misplaced statement explains the rest."""
    source = bench.program.sources[0]
    texts = {site.node: change.texts[site.number] for site in change.templates if site.source is source}
    return len(texts) == len(change.templates) and any(_mending(bench, source.edited(texts)))


def _mending(bench: Bench, tree: ast.FunctionDef) -> Iterator[tuple[str, ast.stmt]]:
    guesses = [*_misnamed(tree, bench.program.sources[0].read), *_early_exits(tree), *_guesses(tree.body)]
    for kind, statement, changes in sorted(guesses, key=_adds_a_line):
        if bench.budget <= 0:
            return
        with _changed(changes):
            function = bench.program.rewritten(tree)
        if all(passes(case, bench.run(case, {}, function)) for case in bench.cases):
            yield kind, statement
        bench.charge(3)


def _adds_a_line(guess: Guess) -> bool:
    return guess[0] == "record-not-kept"


def _guesses(block: Block) -> Iterator[Guess]:
    for at, statement in enumerate(block):
        before, after = block[:at], block[at + 1 :]
        writes = isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Subscript)
        if writes or (isinstance(statement, ast.Expr) and "fill" in ast.unparse(statement)):
            yield "needless-write", statement, [(block, [*before, ast.copy_location(ast.Pass(), statement), *after])]
        if isinstance(statement, ast.Assign) and {type(statement.targets[0]), type(statement.value)} == {ast.Name}:
            turned = ast.parse(f"{ast.unparse(statement.value)} = {ast.unparse(statement.targets[0])}").body
            yield "assignment-reversed", statement, [(block, [*before, *turned, *after])]
        if isinstance(statement, ast.If):
            yield from _under_a_condition(statement)
            yield from _other_keyword(before, statement, after, block)
        if isinstance(statement, ast.For):
            yield from _starts(before, statement, after, block)
        if isinstance(statement, ast.For | ast.If):
            yield from _indentations(block, at)
        if isinstance(statement, ast.For):
            yield from _between_passes(before, statement, after, block)
        if isinstance(statement, ast.For | ast.If):
            yield from _guesses(statement.body)


def _misnamed(tree: ast.FunctionDef, read: set[str]) -> Iterator[Guess]:
    """Under a condition, a name that nothing reads is set in place of one that was set before."""
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    for block in (node.body for node in ast.walk(tree) if isinstance(node, ast.If)):
        for line in (line for line in block if isinstance(line, ast.Assign)):
            unread = isinstance(target := line.targets[0], ast.Name) and target.id not in read
            for name in dict.fromkeys(name.id for name in names if unread and name.lineno < line.lineno):
                new = ast.parse(f"{name} = {ast.unparse(line.value)}").body[0]
                yield "assigned-to-wrong-name", line, [(block, [new if old is line else old for old in block])]


def _under_a_condition(choice: ast.If) -> Iterator[Guess]:
    """A record that is beaten and not replaced."""
    body, sides = choice.body, [getattr(choice.test, "left", None), *getattr(choice.test, "comparators", ())]
    for record, value in permutations(sides, 2) if len(sides) == 2 else ():
        if isinstance(record, ast.Name) and value and not any(_sets(line, record.id) for line in body):
            yield "record-not-kept", choice, [(body, body + ast.parse(f"{record.id} = {ast.unparse(value)}").body)]


def _other_keyword(before: Block, choice: ast.If, after: Block, block: Block) -> Iterator[Guess]:
    """An `if` where `while` belongs, or a second one where `elif` does."""
    if choice.orelse:
        return
    if _stored(choice.body) & {getattr(node, "id", "") for node in ast.walk(choice.test)}:
        loop = ast.copy_location(ast.While(choice.test, choice.body, []), choice)
        yield "if-for-while", choice, [(block, [*before, loop, *after])]
    if after and isinstance(after[0], ast.If) and after[0].orelse:
        yield "if-for-elif", after[0], [(choice.orelse, after[:1]), (block, [*before, choice, *after[1:]])]


def _early_exits(tree: ast.FunctionDef) -> Iterator[Guess]:
    """The return may be the function's only one."""
    for choice in (node for node in ast.walk(tree) if isinstance(node, ast.If) and len(node.body) > 1):
        if isinstance(last := choice.body[-1], ast.Return | ast.Break):
            ending = tree.body + [last] * isinstance(last, ast.Return)
            kind = "under-a-condition" if choice is tree.body[-1] else "returns-too-soon"
            yield kind, last, [(choice.body, choice.body[:-1]), (tree.body, ending)]


def _sets(statement: ast.stmt, name: str) -> bool:
    return name in _stored([statement])


def _stored(block: Block) -> set[str]:
    return {n.id for line in block for n in ast.walk(line) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _starts(before: Block, loop: ast.For, after: Block, block: Block) -> Iterator[Guess]:
    """Emptying what collects the totals can make up for one that is not reset, so inner ones come first."""
    for start in sorted(filter(_starts_afresh, before), key=partial(_depth, loop), reverse=True):
        if _is_used_in(loop, start):
            yield "not-reset-in-loop", start, [(loop.body, [start, *loop.body])]
    for start in filter(_starts_afresh, loop.body[:-1]):
        rest = [other for other in loop.body if other is not start]
        yield "reset-in-loop", start, [(loop.body, rest), (block, [*before, start, loop, *after])]


def _is_used_in(loop: ast.For, start: ast.stmt) -> bool:
    """To reset a total that no pass reads would only throw the earlier passes away."""
    name = ast.unparse(start).split()[0].rstrip(",(")
    others = (line for line in loop.body if not (isinstance(line, ast.Assign | ast.AugAssign) and _sets(line, name)))
    return any(getattr(node, "id", "") == name for line in others for node in ast.walk(line))


def _between_passes(before: Block, loop: ast.For, after: Block, block: Block) -> Iterator[Guess]:
    """What one pass changes, and the next needs as it was."""
    for carried, name in _carried(loop.body):
        keep, restore = ast.parse(f"_first_ = {name}\n{name} = _first_").body
        yield "carried-over", carried, [(loop.body, [restore, *loop.body]), (block, [*before, keep, loop, *after])]
    for line, once, new in _worked_out_once(loop):
        yield "changes-under-its-loop", line, [(loop.body, new), (block, [*before, once, loop, *after])]


def _indentations(block: Block, at: int) -> Iterator[Guess]:
    """Up to three statements, moved across the end of a loop or of an `if`."""
    before, statement, after = block[:at], block[at], block[at + 1 :]
    body, is_loop = getattr(statement, "body", []), isinstance(statement, ast.For)
    branch, first = statement, body
    while not is_loop and (otherwise := getattr(branch, "orelse", [])):  # It is the last branch that ends the `if`.
        branch = otherwise[0] if len(otherwise) == 1 and isinstance(otherwise[0], ast.If) else ast.Pass()
        body = getattr(branch, "body", otherwise)
    if not is_loop and isinstance(body[-1], ast.Raise | ast.Return):
        return
    for count in range(1, min(len(after), 3) + 1):
        moved = [(body, body + after[:count]), (block, [*before, statement, *after[count:]])]
        yield "outside-its-loop" if is_loop else "outside-its-condition", after[0], moved
    for count in range(1, min(len(body), 4)) if not isinstance(body[-1], ast.Return) else ():
        if body is not first and _stored(first) & _stored(body[-count:]):
            return  # It would overwrite what the other branch has made.
        moved = [(body, body[:-count]), (block, [*before, statement, *body[-count:], *after])]
        yield "inside-a-loop" if is_loop else "under-a-condition", body[-count], moved


def _depth(loop: ast.For, start: ast.stmt) -> int:
    """How far in the loop's innermost line stands that gives a new value to the variable of `start`."""
    name = ast.unparse(start).split()[0]
    names = [node for node in ast.walk(loop) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    return max((node.col_offset for node in names if node.id == name), default=0)


def _carried(body: Block) -> Iterator[tuple[ast.stmt, str]]:
    """As in `key = turn(key)`, where the next pass starts from this one's result."""
    for statement in body:
        if isinstance(statement, ast.Assign):
            names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
            yield from ((statement, n.id) for n in names if isinstance(n.ctx, ast.Store) and n.id in read)


def _worked_out_once(loop: ast.For) -> Iterator[tuple[ast.stmt, ast.stmt, Block]]:
    """As in `row[j] = row[j] / sum(row)`. Gives that statement, one that makes the call first, and the new body."""
    for statement in loop.body:
        target = getattr(statement, "target", None) or getattr(statement, "targets", [None])[0]
        filled = ast.unparse(target.value) if isinstance(target, ast.Subscript) else None
        for call in (node for node in ast.walk(statement) if isinstance(node, ast.Call)):
            if filled in {node.id for node in ast.walk(call) if isinstance(node, ast.Name)}:
                code = ast.unparse(call)
                once, new = ast.parse(f"_once_ = {code}\n{ast.unparse(statement).replace(code, '_once_')}").body
                yield statement, once, [new if other is statement else other for other in loop.body]


def _starts_afresh(statement: ast.stmt) -> bool:
    """As in `total = 0`, `pieces = []` or `row = np.zeros(n)`."""
    if not isinstance(statement, ast.Assign):
        return False
    zeros = isinstance(statement.value, ast.Call) and getattr(statement.value.func, "attr", "").startswith("zeros")
    start = statement.value
    if isinstance(start, ast.BinOp) and isinstance(start.left, ast.List):
        start = start.left  # as in [0] * n
    return zeros or not any(isinstance(n, ast.Name) and n.id != "np" for n in ast.walk(start))


@contextmanager
def _changed(changes: list[tuple[Block, Block]]) -> Iterator[None]:
    kept = [(block, block[:]) for block, _new in changes]
    for block, new in changes:
        block[:] = new
    try:
        yield
    finally:
        for block, old in kept:
            block[:] = old
