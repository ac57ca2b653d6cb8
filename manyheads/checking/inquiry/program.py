"""A copy of a function, and of the helpers that it calls, in which every site can be watched or replaced."""

import ast
import gc
import sys
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from manyheads.checking.inquiry.sites import Site, Source, number_sites, with_hooks
from manyheads.checking.outcome import MAX_NUMBERS, Outcome, attempt

MAX_SITES = 600
MAX_STEPS = 20_000  # values computed in one run. A change can make a loop endless.
MAX_IN_ALL = 5_000_000  # numbers in them. It can also make an array double on every pass.
SLOW = 0.25  # seconds. A run takes a thousandth of that. An earlier exercise's work on a growing array is not counted.


class Endless(BaseException):
    """Not an Exception, so that the answer's own `except` is unlikely to swallow it."""


@dataclass
class Watch:
    """What one run computed."""

    outcome: Outcome = Outcome("nothing")
    events: list[tuple[Site, Any]] = field(default_factory=list)  # each value, in the order in which it was ready
    scopes: dict[Site, dict[str, Any]] = field(default_factory=dict)  # the variables when a site was first reached
    values: dict[Site, Any] = field(default_factory=dict)  # a site's first value. One that raised has none.


class Program:
    """Of a class, `forward` is copied. Raises SyntaxError if the source cannot be had.

    Functions named in `closed` are called as they are. `adapt` makes the copy a function on NumPy cases.
    """

    def __init__(self, answer: Any, closed: Collection[str], adapt: Callable[[Any], Any] = lambda copy: copy) -> None:
        function = getattr(answer, "forward", answer)
        self.namespace = function.__globals__ | {"_index_": np.s_, "_np_": np, "_instead_": self._instead}
        self.sites: list[Site] = []
        self.sources: list[Source] = []
        self.seen: list[Any] = []  # each value of the last run
        self.timed_out = False  # whether the last run was stopped for being slow
        self._numbers = 0  # in those values
        self._steps = MAX_STEPS  # that it may take
        self._deadlines = 0.0, 0.0  # on the clock, and in the processor's time
        self._originals, self.closed = function.__globals__, closed
        self._copies: dict[FunctionType, FunctionType] = {}
        self._texts: Mapping[int, str] = {}
        self.function = self._copy(function)
        self._answer, self._adapt = answer, adapt
        self._runnable = self._on_cases(self.function)
        self._tops = {copy.__code__ for copy in self._copies.values()}

    def _on_cases(self, function: FunctionType) -> Any:
        answer = self._answer
        return self._adapt(
            type(answer.__name__, (answer,), {"forward": function}) if isinstance(answer, type) else function
        )

    def _copy(self, function: FunctionType) -> FunctionType:
        source = Source(function.__code__)
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            self.namespace[name] = cell.cell_contents
        names = sorted({node.id for node in ast.walk(source.tree) if isinstance(node, ast.Name)})
        outside = [name for name in names if name not in function.__code__.co_varnames + function.__code__.co_cellvars]
        modules = {name for name in outside if isinstance(self.namespace.get(name), ModuleType)}
        sites = number_sites(source, modules, len(self.sites))
        if len(self.sites) + len(sites) > MAX_SITES:
            raise SyntaxError("too long")
        code = _code_of(source.tree.name, with_hooks(source, sites))
        copy = self._copies[function] = FunctionType(code, self.namespace, None, function.__defaults__)
        copy.__kwdefaults__ = function.__kwdefaults__
        self.sites += sites
        self.sources.append(source)
        for name in outside:
            helper = self.namespace.get(name)
            if isinstance(helper, FunctionType) and helper.__globals__ is self._originals and name not in self.closed:
                with suppress(SyntaxError):
                    self.namespace[name] = self._copies.get(helper) or self._copy(helper)
        return copy

    def run(
        self, args: tuple[Any, ...], texts: Mapping[int, str], steps: int = MAX_STEPS, function: Any = None
    ) -> Outcome:
        """With the code of some sites, by number, replaced."""
        self._texts = texts
        return self._run(args, texts, self._count, function, steps)

    def rewritten(self, tree: ast.FunctionDef) -> Any:
        """The function with other statements, for `run`. It has no sites, so its passes are counted."""
        module = ast.parse(ast.unparse(tree))
        for loop in [node for node in ast.walk(module) if isinstance(node, ast.For | ast.While)]:
            loop.body[:0] = ast.parse("_see_(-1, None)").body
        function = FunctionType(_code_of(tree.name, module), self.namespace, None, self.function.__defaults__)
        return self._on_cases(function)

    def swapped(self, args: tuple[Any, ...], at: int, value: np.ndarray) -> Outcome:
        """With the value of one event replaced, by its place in `Watch.events`."""

        def see(number: int, own: Any) -> Any:
            return self._count(number, _like(own, value.copy()) if len(self.seen) == at else own)

        return self._run(args, (), see)

    def watch(self, args: tuple[Any, ...], texts: Mapping[int, str] | None = None, scopes: bool = True) -> Watch:
        watch, program, self._texts = Watch(), self, texts or {}

        class Reached:
            def __contains__(self, number: int) -> bool:
                if scopes and program.sites[number] not in watch.scopes:
                    scope = program._scope(sys._getframe(1))
                    watch.scopes[program.sites[number]] = {name: as_array(value) for name, value in scope.items()}
                return number in program._texts

        def see(number: int, value: Any) -> Any:
            kept = as_array(value)
            if type(kept) is list or (isinstance(kept, np.ndarray) and kept.size <= MAX_NUMBERS):
                kept = kept.copy()
            watch.events.append((self.sites[number], kept))
            watch.values.setdefault(self.sites[number], kept)
            return self._count(number, value)

        watch.outcome = self._run(args, Reached(), see)
        return watch

    def _run(
        self,
        args: tuple[Any, ...],
        changed: object,
        see: Callable[[int, Any], Any],
        function: Any = None,
        steps: int = MAX_STEPS,
    ) -> Outcome:
        self.seen, self._numbers, self._steps, self.timed_out = [], 0, steps, False
        self.namespace.update(_changed_=changed, _see_=see)
        self._deadlines = time.perf_counter() + SLOW, time.process_time() + SLOW
        collecting = gc.isenabled()
        gc.disable()  # With PyTorch imported, one pass of the collector can outlast `SLOW`.
        try:
            return attempt(function or self._runnable, args)
        finally:
            if collecting:
                gc.enable()

    def _count(self, number: int, value: Any) -> Any:
        self.seen.append(value)
        self._numbers += value.size if type(value) is np.ndarray else len(value) if type(value) is list else 0
        # The clock is quicker to read, but runs on while a busy computer does other work.
        self.timed_out = time.perf_counter() > self._deadlines[0] and time.process_time() > self._deadlines[1]
        if self.timed_out or len(self.seen) > self._steps or self._numbers > MAX_IN_ALL:
            raise Endless
        return value

    def _instead(self, number: int) -> Any:
        scope = self._scope(sys._getframe(1))
        value = eval(_compiled(self._texts[number]), self.namespace | scope)
        return _like(next(filter(_is_tensor, scope.values()), None), value) if "torch" in sys.modules else value

    def _scope(self, frame: FrameType | None) -> dict[str, Any]:
        """The variables of a frame, and of the functions that it is written in."""
        scope: dict[str, Any] = {}
        while frame:
            if frame.f_globals is self.namespace:
                scope = {**frame.f_locals, **scope}
            frame = None if frame.f_code in self._tops else frame.f_back
        return scope


def _code_of(name: str, module: bytes | ast.Module) -> CodeType:
    """Of the function that the module defines."""
    return next(c for c in compile(module, "<copy>", "exec").co_consts if isinstance(c, CodeType) and c.co_name == name)


def _is_tensor(value: Any) -> bool:
    return hasattr(type(value), "detach")


def as_array(value: Any) -> Any:
    """A tensor is looked at as an array, so that the same changes apply to PyTorch."""
    return value.detach().numpy() if _is_tensor(value) else value


def _like(other: Any, value: Any) -> Any:
    """An array that goes back among tensors becomes one."""
    return sys.modules["torch"].tensor(value.copy()) if _is_tensor(other) and isinstance(value, np.ndarray) else value


@lru_cache(maxsize=256)
def _compiled(text: str) -> CodeType:
    return compile(f"({text})", "<change>", "eval")
