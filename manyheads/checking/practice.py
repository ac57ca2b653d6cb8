"""The practice cases of each exercise, as `manyheads build` recorded them."""

import json
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from manyheads.checking import plain

PRACTICE = Path(__file__).resolve().parents[1] / "practice"


@dataclass(frozen=True, eq=False)
class Case:
    group: str
    args: tuple[Any, ...]
    expected: tuple[np.ndarray, ...] | None  # None: the function must raise ValueError

    @property
    def size(self) -> int:
        return sum(a.size for a in (*self.args, *(self.expected or ())) if isinstance(a, np.ndarray))


@dataclass(frozen=True)
class KnownMistake:
    id: str
    message: str
    traces: list[Any]  # one per case: see `compare.trace`
    breaks_down: list[int] = field(default_factory=list)  # the cases in which it gives NaN or infinity


class Stage(NamedTuple):
    """A value that the reference computes on the way to its results."""

    description: str
    value: np.ndarray


@dataclass(frozen=True, eq=False)
class Practice:
    """`takes` and `returns` name the axes of each argument and result, as in `{"x": "... n d_model"}`."""

    name: str
    takes: dict[str, str]
    returns: dict[str, str]
    groups: dict[str, float]
    cases: list[Case]
    mistakes: list[KnownMistake]
    steps: dict[str, dict[str, str]] = field(default_factory=dict)  # earlier exercises that it runs, and their `takes`
    recorded_stages: dict[int, list[Any]] = field(default_factory=dict)  # for a few cases, still encoded

    def stages(self, case: Case) -> list[Stage]:
        return [Stage(*plain.decode(row)) for row in self.recorded_stages.get(self.cases.index(case), [])]


@cache
def lesson_of() -> dict[str, str]:
    """Each exercise's name, with the name of its lesson."""
    return {path.stem: path.parent.name for path in sorted(PRACTICE.glob("*/*.json"))}


def from_record(name: str, record: dict[str, Any]) -> Practice:
    cases = [
        Case(group, tuple(plain.decode(args)), None if expected is None else tuple(plain.decode(expected)))
        for group, args, expected in record["cases"]
    ]
    mistakes = [KnownMistake(*row) for row in record["mistakes"]]
    steps, stages = record.get("steps", {}), dict(record.get("stages", []))
    return Practice(name, record["takes"], record["returns"], record["groups"], cases, mistakes, steps, stages)


def _text(name: str) -> str:
    return (PRACTICE / lesson_of()[name] / f"{name}.json").read_text(encoding="utf-8")


@cache
def load(name: str) -> Practice:
    return from_record(name, json.loads(_text(name)))


@cache
def without_mistakes(name: str) -> Practice:
    """Quicker to load: the mistakes come last, and are most of the file."""
    return from_record(name, json.loads(_text(name).partition(',\n"mistakes":')[0] + ',"mistakes":[]}'))
