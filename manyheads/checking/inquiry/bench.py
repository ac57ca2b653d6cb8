"""Run a changed copy of an answer on the practice cases, within a budget."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from manyheads.adapters import needs
from manyheads.checking.axes import arguments, batch_shape, sizes
from manyheads.checking.compare import FAILED, Trace, passes, same, same_traces, trace, unpacked, well_formed
from manyheads.checking.inquiry.program import MAX_STEPS, SLOW, Program, Watch
from manyheads.checking.inquiry.progress import Progress
from manyheads.checking.outcome import Outcome
from manyheads.checking.practice import Case, KnownMistake, Practice
from manyheads.checking.trials import Trial, Trials

CORE = ("softmax", "attention", "split_heads", "per_head_attention", "concat_heads", "multi_head_attention")
RATIOS = (("h // g", "h", "g"), ("d_head", "d_model", "num_heads"))


def budget_for(practice: Practice) -> int:
    """Work is counted, not timed, so that an answer gets the same message on every computer.

    A unit is under a microsecond. A core exercise spends what loading and judging its cases leave of 50 ms.
    """
    if practice.name in CORE:
        return max(7_500, 23_000 - 3 * len(practice.cases) * len(practice.mistakes))
    if needs(practice.name):
        return 80_000 if practice.name[0].isupper() else 400_000  # A module's run takes ten times its count.
    return 1_200_000


@dataclass
class Bench:
    program: Program
    trials: Trials
    budget: int
    sizes: dict[Case, dict[str, int]] = field(default_factory=dict)

    @property
    def practice(self) -> Practice:
        return self.trials.practice

    @cached_property
    def probe(self) -> Trial:
        """The failed trial on which each change is tried first: the clearest whose stages are recorded."""
        failed = [trial for trial in self.trials.failed if trial.case.expected is not None]
        return min(failed, key=lambda t: self.practice.cases.index(t.case) not in self.practice.recorded_stages)

    @cached_property
    def case(self) -> int:
        return self.practice.cases.index(self.probe.case)

    @cached_property
    def cases(self) -> list[Case]:
        """Each once, and first those that a change is likeliest to get wrong."""
        return list(dict.fromkeys(trial.case for trial in (self.probe, *self.trials.failed, *self.trials.all)))

    @cached_property
    def right_already(self) -> set[int]:
        return right_results(*self.probe)

    @cached_property
    def watch(self) -> Watch:
        self._enter(self.probe.case)
        return self.program.watch(self.probe.case.args)

    @cached_property
    def progress(self) -> Progress:
        return Progress(self.watch, self.practice.stages(self.probe.case), self.probe.case.args)

    def watch_with(self, texts: Mapping[int, str], case: Case, scopes: bool = False) -> Watch:
        self._enter(case)
        watch = self.program.watch(case.args, texts, scopes)
        self.charge(6 if scopes else 3)
        return watch

    def progress_with(self, texts: Mapping[int, str], case: Case) -> Progress:
        return Progress(self.watch_with(texts, case), self.practice.stages(case), case.args)

    @contextmanager
    def share(self, part: float) -> Iterator[None]:
        """Inside, only this part of what is left can be spent."""
        kept = int(self.budget * (1 - part))
        self.budget -= kept
        yield
        self.budget = max(self.budget, 0) + kept

    @property
    def is_catalogued(self) -> bool:
        """Whether one mistake gives the same values in every case. An error says too little for that."""
        traces = self.trials.traces
        alike = {mistake.id for mistake in self.practice.mistakes if all(map(same_traces, mistake.traces, traces))}
        return self.probe.outcome.kind == "values" and len(alike) == 1

    @cached_property
    def _by_trace(self) -> dict[tuple[float | None, ...], list[KnownMistake]]:
        """NaN and infinity look the same whatever made them, and the answer's own trace is no news."""
        found = defaultdict(list)
        for mistake in self.practice.mistakes:
            if mistake.traces[self.case] != FAILED and self.case not in mistake.breaks_down:
                found[_rounded(mistake.traces[self.case])].append(mistake)
        found.pop(_rounded(trace(*self.probe)), None)
        return dict(found)

    def mistakes_like(self, outcome: Outcome) -> list[KnownMistake]:
        """The catalogued mistakes that give these values on the probe."""
        return self._by_trace.get(_rounded(trace(self.probe.case, outcome)), [])

    def sizes_of(self, case: Case) -> dict[str, int]:
        """The whole-number arguments, and the length of each axis, by name."""
        if case not in self.sizes:
            known = {name: value for name, value in arguments(self.practice, case).items() if type(value) is int}
            known |= sizes(self.practice, case)
            known |= {name: known[a] // known[b] for name, a, b in RATIOS if name not in known and {a, b} <= {*known}}
            self.sizes[case] = known or {f"{next(iter(self.practice.takes))}.size": np.size(case.args[0])}
        return self.sizes[case]

    def right_ranks(self) -> set[int]:
        """The numbers of batch axes with which every case passes."""
        ranks = {trial: len(batch_shape(self.practice, trial.case)) for trial in self.trials.all}
        return set(ranks.values()) - {ranks[trial] for trial in self.trials.failed}

    def _enter(self, case: Case) -> None:
        self.program.namespace.update(_size_=self.sizes_of(case), _due_=case.expected)

    def run(self, case: Case, texts: Mapping[int, str], function: object = None) -> Outcome:
        known = case is self.probe.case and self.watch.outcome.kind != "raised"  # how many steps it takes
        steps = min(1000 + 20 * len(self.watch.events), MAX_STEPS) if known else MAX_STEPS
        self._enter(case)
        outcome = unpacked(case, self.program.run(case.args, texts, steps, function))
        self.charge()
        return outcome

    def charge(self, times: int = 1) -> None:
        """For the last run."""
        self.budget -= times * (80 + len(self.program.seen) + 20 * len(self.practice.steps))
        self.budget -= int(SLOW * 1e6) * self.program.timed_out


def _rounded(fingerprints: Trace) -> tuple[float | None, ...]:
    return tuple(f and round(f, 4) for f in fingerprints) if isinstance(fingerprints, list) else ()


def right_results(case: Case, outcome: Outcome) -> set[int]:
    """The places of the results that are right."""
    if case.expected is None or not well_formed(case, outcome):
        return {0} if passes(case, outcome) else set()
    return {i for i, pair in enumerate(zip(case.expected, outcome.values, strict=True)) if same(*pair)}
