"""A function's outcomes, lined up with the practice cases, and the forms in which a cause is found in them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from manyheads.checking.axes import degenerate
from manyheads.checking.compare import Trace, passes, right_result, same, trace, unpacked, well_formed
from manyheads.checking.outcome import MAX_TEXT, Outcome, attempt, quietly
from manyheads.checking.practice import Case, Practice, without_mistakes

Ask = Callable[[], Any]  # gives what `inquiry.investigate` does, for the function that is being judged
MAX_LINES = 5  # of the learner's, that a clue quotes


class Trial(NamedTuple):
    case: Case
    outcome: Outcome


class Finding(NamedTuple):
    """What to tell the learner. With no `mistake`, the message gives facts and names no cause."""

    mistake: str | None
    message: str  # the same for everyone with this `mistake`
    shown_by: Trial | None = None
    details: tuple[str, ...] = ()  # what is particular to this answer


class Clue(NamedTuple):
    """Where an answer goes wrong, as `inquiry` found it. It is plain data, because it may come from another process."""

    kind: str  # a key of `rules.words.KINDS`, whose sentence says what the other fields mean
    case: int  # the practice case that shows it
    lines: Sequence[str]
    code: str = ""
    within: str = ""
    other: str = ""
    facts: Sequence[str] = ()
    complete: bool | None = None  # whether mending it was seen to mend everything. None: that was not tried.
    also: Sequence[str] = ()  # the other expressions that need the same change
    source: str = ""  # if `code` is a variable, the line that gives it its value
    rival: "Clue | None" = None  # another change that does as well

    @property
    def may_make_up(self) -> bool:
        return may_make_up(self.kind, self.other)

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"rival": self.rival and self.rival.to_json()}

    @classmethod
    def from_json(cls, data: Any) -> "Clue | None":
        """A student's code could have written the data, so every field is forced into its type."""
        try:
            fields: dict[str, Any] = {k: _text(data[k]) for k in ("kind", "code", "within", "other", "source")}
            fields |= {key: [_text(item) for item in data[key][:MAX_LINES]] for key in ("lines", "facts", "also")}
            complete = None if data["complete"] is None else bool(data["complete"])
            rival = cls.from_json({**data["rival"], "rival": None}) if data["rival"] else None
            return cls(case=int(data["case"]), complete=complete, rival=rival, **fields)
        except (KeyError, TypeError, ValueError, OverflowError):
            return None


def may_make_up(kind: str, other: str) -> bool:
    """Whether a change is a factor, a term or a function that could be put in only to undo a slip elsewhere."""
    undoes = kind == "missing-step" and other in ("sqrt", "exp", "log", "square")
    return undoes or kind in ("missing-factor", "missing-term", "off-by-a-value")


def _text(value: Any) -> str:
    return " ".join(str(value)[:MAX_TEXT].encode(errors="replace").decode().splitlines())


@dataclass
class Trials:
    practice: Practice
    outcomes: list[Outcome]
    ask: Ask | None = None
    brief: bool = False  # whether a mistake that the catalogue names may go without a search

    @cached_property
    def clue(self) -> Clue | None:
        return Clue.from_json(self.ask()) if self.ask else None

    @cached_property
    def all(self) -> list[Trial]:
        return [Trial(c, unpacked(c, o)) for c, o in zip(self.practice.cases, self.outcomes, strict=True)]

    @cached_property
    def traces(self) -> list[Trace]:
        return [trace(*trial) for trial in self.all]

    @cached_property
    def failed(self) -> list[Trial]:
        """The easiest to learn from comes first."""
        failed = [trial for trial in self.all if not passes(*trial)]
        return sorted(failed, key=lambda trial: clarity(self.practice, trial.case))

    @cached_property
    def wrong(self) -> list[Trial]:
        """The failed trials that should have given values, and gave other values or none."""
        return [trial for trial in self.failed if trial.case.expected is not None and not right_result(*trial)]

    @cached_property
    def differences(self) -> list[tuple[Trial, str, np.ndarray, np.ndarray]]:
        """Each result that is wrong, with its trial."""
        return [(trial, *result) for trial in self.wrong for result in self.results(trial) if not same(*result[1:])]

    def results(self, trial: Trial) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """The name, the expected value and the actual value of each result."""
        if well_formed(*trial):
            yield from zip(self.practice.returns, trial.case.expected or (), trial.outcome.values, strict=True)


def clarity(practice: Practice, case: Case) -> tuple[bool, bool, int]:
    """Small cases first, but not those with an axis of length 1. One that must raise has nothing to draw."""
    return case.expected is None, degenerate(practice, case), case.size


def is_right(name: str, function: Any) -> bool:
    """Whether it passes the practice cases. No time goes on finding out why not."""
    with quietly():
        return all(passes(case, attempt(function, case.args)) for case in without_mistakes(name).cases)
