"""The verdict on one exercise, and its wording."""

from dataclasses import dataclass, replace

from manyheads.checking.axes import describe
from manyheads.checking.outcome import Outcome
from manyheads.checking.practice import Practice, lesson_of
from manyheads.checking.rules.diagnosis import diagnose
from manyheads.checking.trials import Ask, Finding, Trials
from manyheads.checking.wording import listed
from manyheads.language import _


@dataclass(frozen=True)
class Verdict:
    """True if the function passes. `status` is "pass", "fail" or "unanswered"."""

    practice: Practice
    status: str
    passed: tuple[str, ...] = ()  # the groups in which every case is right
    finding: Finding | None = None

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        return self.headline

    def _ipython_display_(self) -> None:
        """`check` has shown the verdict already."""

    @property
    def mistake(self) -> str | None:
        return self.finding.mistake if self.finding else None

    @property
    def headline(self) -> str:
        name, total = self.practice.name, len(self.practice.groups)
        if self.status == "unanswered":
            return self.finding.message if self.finding else not_answered(name)
        if total == 1:
            return (_("{name}: correct") if self else _("{name}: not yet")).format(name=name)
        if self.status == "pass":
            return _("{name}: correct ({total} of {total} groups pass)").format(name=name, total=total)
        return _("{name}: not yet ({passed} of {total} groups pass)").format(
            name=name, passed=len(self.passed), total=total
        )

    @property
    def explanation(self) -> list[str]:
        """The lines under the headline."""
        if self.status != "fail" or self.finding is None:
            return []
        lines = [self.finding.message, *self.finding.details]
        if self.passed:
            failing = listed(_(group) for group in self.practice.groups if group not in self.passed)
            lines.append(_("Groups that fail: {groups}.").format(groups=failing))
        if self.finding.shown_by:
            case, outcome = self.finding.shown_by
            lines.append(_("Smallest failing case: {case}.").format(case=describe(self.practice, case)))
            if outcome.kind == "raised":
                lines += error_lines(outcome, self.finding.details)
            if outcome.printed:
                lines.append(_("It printed: {text}").format(text=outcome.printed))
        return lines


def error_lines(outcome: Outcome, said: tuple[str, ...] = ()) -> list[str]:
    """Where a cause has been shown on another line, this one may be right."""
    yours, line = _("Your line: {line}"), []
    if outcome.line and yours.format(line=outcome.line) not in said:
        elsewhere = any(detail.startswith(yours.format(line="")) for detail in said)
        line = [(_("The error is raised at: {line}") if elsewhere else yours).format(line=outcome.line)]
    return [*line, f"{outcome.label}: {outcome.text}".removesuffix(": ")] if outcome.label else line


def not_answered(name: str) -> str:
    return _("{name}: not answered yet. Put your code in place of its raise line, and run that cell.").format(name=name)


def judge(practice: Practice, outcomes: list[Outcome], ask: Ask | None = None, *, brief: bool = False) -> Verdict:
    """`ask` is called at most once. With `brief`, only if the results alone do not show the cause."""
    trials = Trials(practice, outcomes)
    failing = {trial.case.group for trial in trials.failed}
    passed = tuple(group for group in practice.groups if group not in failing)
    if not failing:
        return Verdict(practice, "pass", passed)
    if all(trial.outcome.kind == "unanswered" for trial in trials.all if trial.case.expected is not None):
        first = next(outcome for outcome in outcomes if outcome.kind == "unanswered")
        waiting_for = first.label if first.label in lesson_of() else practice.name
        return Verdict(practice, "unanswered", finding=Finding(None, first.text or not_answered(waiting_for)))
    if any(outcome.kind == "unanswered" for outcome in outcomes):
        trials = Trials(
            practice,
            [
                replace(outcome, kind="raised", label="NotImplementedError")
                if outcome.kind == "unanswered"
                else outcome
                for outcome in outcomes
            ],
        )
    trials.ask, trials.brief = ask, brief
    return Verdict(practice, "fail", passed, diagnose(trials))
