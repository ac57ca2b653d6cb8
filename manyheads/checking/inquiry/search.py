"""The order in which the ways of finding a clue are tried."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import Any

from manyheads import adapters
from manyheads.checking import outcome, practice
from manyheads.checking.compare import trace
from manyheads.checking.inquiry import batches, oversights, stages, statements, traps
from manyheads.checking.inquiry.bench import Bench, budget_for
from manyheads.checking.inquiry.program import Program
from manyheads.checking.inquiry.repairs.choice import Repairs
from manyheads.checking.trials import Clue, Trials, is_right

PLACING = 300_000  # the budget where the catalogue has the cause, and only what no result shows is wanted


def investigate(
    name: str, function: Callable[..., Any], earlier: Mapping[str, Any] | None = None
) -> dict[str, Any] | None:
    """A `Clue` as plain data, or None if nothing is certain. It runs the answer many times, with small changes.

    `earlier` holds earlier exercises by name, where the function's own globals may lack the ones that it forgot.
    """
    try:
        with outcome.quietly():
            clue = _search(name, function, earlier or {})
    except Exception:
        return None  # Any code at all is read and run here. Whatever that trips over must not cost the verdict.
    return clue.to_json() if clue else None


def _search(name: str, function: Any, earlier: Mapping[str, Any]) -> Clue | None:
    recorded, exercises = practice.load(name), practice.lesson_of()
    answer = function.__globals__[name] if adapters.needs(name) else function  # what the adapter was given
    program = Program(answer, exercises, partial(adapters.adapt, name))
    if all(case.expected and case.expected[0].dtype == bool and case.expected[0].ndim == 0 for case in recorded.cases):
        # With one bit for an answer, too many changes pass by luck.
        return next(chain(traps.idle_comparisons(program), oversights.in_the_text(program.sites, 0)), None)
    trials = Trials(recorded, [outcome.attempt(function, case.args) for case in recorded.cases])
    if all(trial.case.expected is None for trial in trials.failed):
        return next(oversights.lets_through(program, trials), None)
    bench = Bench(program, trials, budget_for(recorded))
    if trace(bench.probe.case, bench.watch.outcome) != trace(*bench.probe):
        again = outcome.attempt(function, bench.probe.case.args)
        varies = trace(bench.probe.case, again) != trace(bench.probe.case, trials.outcomes[bench.case])
        return Clue("not-repeatable", bench.case, []) if varies else None  # Or the source is not the function's.
    if not adapters.needs(name) and (clue := next(oversights.idle_transpose(bench), None)):
        return clue
    if clue := next(traps.traps(bench), None):
        return clue
    if bench.is_catalogued:
        bench.budget = min(bench.budget, PLACING)

    known = {**earlier, **function.__globals__}
    program.namespace["_step_"] = {step: known[step] for step in recorded.steps if callable(known.get(step))}
    with bench.share(1 / 4):
        wrong_step, step = stages.first_wrong_step(bench)
    # A total that is overwritten can be made up for by moving another statement.
    moved = None if any(oversights.overwritten(bench)) else statements.misplaced_statement(bench)
    clue = moved or (repairs := Repairs(bench, step)).complete()
    if bench.is_catalogued and (not clue or clue.may_make_up):
        clue = next(chain(oversights.faults(bench), oversights.signs(bench)), None)
    elif trials.wrong and not (clue := clue or next(oversights.faults(bench), None)):
        signs = chain(repairs.sure(), oversights.signs(bench), batches.first_unbatched_step(bench), repairs.likely())
        unproven = next(signs, wrong_step)
        clue = repairs.both_of_two() or unproven or next(oversights.what_met(bench), None)
    # A change here could make up for a fault in an earlier answer, and this code would be blamed for it.
    used = sorted({site.called for site in program.sites} & exercises.keys() - {name})
    return (
        clue
        if clue and all(is_right(other, adapters.adapt(other, program.namespace[other])) for other in used)
        else None
    )
