"""Rules that report a clue, alone or beside a cause that the results show."""

from collections.abc import Callable

from manyheads.adapters import needs
from manyheads.checking.axes import degenerate
from manyheads.checking.compare import well_formed
from manyheads.checking.inquiry.traps import TRAPS
from manyheads.checking.rules.general import only_the_shape, returns_an_argument
from manyheads.checking.rules.known import NOT_ALL, known_mistake
from manyheads.checking.rules.words import KINDS, RELATIONS
from manyheads.checking.trials import Clue, Finding, Trials
from manyheads.checking.wording import listed, sentences
from manyheads.language import N_, _

BY_RESULTS = N_("That is judged from your results alone. Your code may reach them by another slip than this one.")
EITHER = N_("Two changes do equally well, and only you can tell which is your slip.")
# Results cannot show these: the learner meant the right thing, and wrote it so that Python does another.
SPELLING = (
    *("wrong-brackets", "wrong-operation", "holds-integers", "wrong-subscripts", "xor-as-power"),
    *("overwrites-sum", "value-forgotten", "axis-not-given", "set-drops-repeats"),
)


def pytorch_transpose(trials: Trials) -> Finding | None:
    """It runs without an error on square inputs, where it looks like a transpose that was never written."""
    raised = any(trial.outcome.kind == "raised" for trial in trials.wrong)
    return located(trials) if raised and trials.clue and trials.clue.kind == "idle-transpose" else None


def through_a_view(trials: Trials) -> Finding | None:
    modified = any(trial.outcome.modified for trial in trials.failed)
    return mended(trials) if modified and trials.clue and trials.clue.kind == "view-not-copy" else None


def tuple_passed_on(trials: Trials) -> Finding | None:
    nested = any(trial.outcome.label == "tuple" for trial in trials.wrong)
    return located(trials) if nested and trials.clue and trials.clue.kind == "results-not-unpacked" else None


def catalogued(trials: Trials) -> Finding | None:
    """An error, the right numbers in another shape, or no change at all says less than usual, and so does PyTorch,
    whose mistakes the catalogue can only imitate. There the search's own words are added.
    """
    unchanged = returns_an_argument(trials)
    if not (finding := known_mistake(trials) or unchanged):
        return None
    raised = any(trial.outcome.kind == "raised" for trial in trials.wrong)
    vague = bool(unchanged or raised or needs(trials.practice.name) or only_the_shape(trials))
    if (joined := _with_place(finding, trials, vague)) is finding:
        return finding._replace(details=(*finding.details, _(BY_RESULTS)))
    if finding.shown_by and degenerate(trials.practice, finding.shown_by.case) and raised:
        return located(trials)  # The catalogue's only evidence is a case in which nearly everything looks alike.
    return joined


def placed(rule: Callable[[Trials], Finding | None], vague: bool = False) -> Callable[[Trials], Finding | None]:
    return lambda trials: (finding := rule(trials)) and _with_place(finding, trials, vague)


def _with_place(finding: Finding, trials: Trials, vague: bool = False) -> Finding:
    """The results show the cause, and the search adds what they cannot show. No line is quoted without its reason."""
    clue = trials.clue if vague or not trials.brief else None
    if not (clue and _is_the_same_cause(clue) and (place := located(trials))):
        return finding
    # An oversight, or a misplaced statement, is added in any case.
    is_a_repair = clue.complete and KINDS[clue.kind].particulars
    if is_a_repair and not (
        vague or (clue.kind in SPELLING and (clue.rival or clue).lines == clue.lines and not _flips_a_sign(clue))
    ):
        return finding  # The same numbers can often be mended on a right line too, and a sign nearly anywhere.
    shown_by = place.shown_by if vague and (clue.facts or not finding.shown_by) else finding.shown_by
    return finding._replace(details=(*finding.details, place.message, *place.details), shown_by=shown_by)


def _flips_a_sign(clue: Clue) -> bool:
    return clue.other in ("+", "-") and {"+": "-", "-": "+"}[clue.other] in clue.code


def _is_the_same_cause(clue: Clue) -> bool:
    """Beside a mistake that explains everything, half a repair is a guess, and a factor or term makes up for it."""
    if clue.complete is None:
        return clue.kind not in ("written-for-one-item", "wrong-expression")
    return clue.complete and not clue.may_make_up and clue.kind not in ("first-wrong-step", "wrong-expression")


def too_many_results(trials: Trials) -> Finding | None:
    miscounted = any(trial.outcome.packed and not well_formed(*trial) for trial in trials.wrong)
    return mended(trials) if miscounted and len(trials.practice.returns) > 1 else None


def mended(trials: Trials) -> Finding | None:
    """A trap, or a cause whose mending was seen to put every case right."""
    clue = trials.clue
    certain = clue and (clue.kind in TRAPS or (clue.complete and clue.kind != "first-wrong-step"))
    return located(trials) if certain else None


def located(trials: Trials) -> Finding | None:
    clue = trials.clue
    if not clue or clue.kind not in KINDS or clue.case not in range(len(trials.all)):
        return None
    words, trial = KINDS[clue.kind], trials.all[clue.case]
    if trial not in trials.failed and clue.complete is not None:
        return None
    trial = trial if trial in trials.failed else trials.failed[0]  # What keeps a list between calls passes only once.
    details = [*_places(clue), *([_about_a_step(clue)] if clue.kind == "first-wrong-step" else _about_a_change(clue))]
    return Finding(words.id or clue.kind, _(words.cause), trial, tuple(filter(None, details)))


def _places(clue: Clue) -> list[str]:
    source = clue.source and _("`{code}` comes from: {line}").format(code=clue.code, line=clue.source)
    return [*(_("Your line: {line}").format(line=line) for line in clue.lines), source]


def with_shapes(finding: Finding, trials: Trials) -> Finding:
    """A symptom that is an exception, with the shapes of the arrays that met there."""
    clue = trials.clue
    if not clue or clue.kind != "shapes" or clue.case not in range(len(trials.all)):
        return finding
    trial = trials.all[clue.case]
    if trial.outcome.kind != "raised" or (finding.shown_by or trials.failed[0]) is not trial:
        return finding
    said = _("The shapes that meet in `{code}` are: {shapes}.").format(code=clue.code, shapes=listed(clue.facts))
    return finding._replace(shown_by=trial, details=(*finding.details, said))


def _particulars(clue: Clue) -> str:
    said = _(KINDS[clue.kind].particulars).format(**clue._asdict() | {"facts": [*clue.facts, "", ""]})
    places = listed(f"`{place}`" for place in clue.also)
    return sentences(said, _("The same goes for {places}.").format(places=places) if clue.also else "")


def _about_a_change(clue: Clue) -> list[str]:
    if clue.complete is None:
        proof = ""
    elif clue.complete:
        proof = _("With that put right, and nothing else changed, every case passes.")
    else:
        proof = sentences(_("This cause is likely, and not certain."), _(NOT_ALL))
    if not ((rival := clue.rival) and rival.kind in KINDS):
        return [sentences(_particulars(clue), proof)]
    cause = "" if KINDS[rival.kind].cause == KINDS[clue.kind].cause else _(KINDS[rival.kind].cause)
    where = "" if rival.lines == clue.lines else _("The line is: {line}").format(line="; ".join(rival.lines))
    return [_(EITHER), f"(1) {_particulars(clue)}", f"(2) {sentences(cause, _particulars(rival))}", where, proof]


def _about_a_step(clue: Clue) -> str:
    relation, facts = "".join(clue.facts[:1]), [*clue.facts[1:], "", ""]
    return sentences(
        _(KINDS[clue.kind].particulars).format(code=clue.code, other=_(clue.other)),
        _(RELATIONS.get(relation, "")).format(*facts),
        _("Given the right value there, the rest of your function passes this case.") if clue.complete else _(NOT_ALL),
    )
