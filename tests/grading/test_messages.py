"""What a message says and shows, for answers whose first message once sent a learner the wrong way."""

import re

import numpy as np
import pytest

from grader.exercises import catalogue
from manyheads.checking import practice
from manyheads.checking.axes import degenerate
from manyheads.checking.grids import as_text, feedback
from manyheads.language import speaking
from tests.grading.grading_tools import EXERCISES, by_results, every_exercise
from tests.grading.slip_files import slips, verdict_on


def changed(exercise, change):
    """The first answer in slips/ to this exercise whose change holds these words."""
    slip = next(slip for slip in slips() if slip.exercise == exercise and change in slip.change)
    return verdict_on(exercise, slip.source)


def test_the_case_shown_shows_the_mistake_that_is_named():
    verdict = verdict_on("softmax", "def softmax(x):\n    return np.exp(x) / np.exp(x).sum()")
    case, outcome = verdict.finding.shown_by
    assert verdict.mistake == "softmax-over-everything"
    assert case.args[0].shape == (2, 3) and np.isclose(outcome.values[0].sum(), 1)


@pytest.mark.parametrize("name", ["softmax", "attention_mass", "split_heads", "masked_word_losses"])
def test_every_version_of_a_catalogued_mistake_is_wrong_on_the_case_shown(name):
    exercise, recorded = EXERCISES[name], practice.load(name)
    for mistake in exercise.mistakes:
        case = by_results(name, exercise.with_swaps(mistake.swaps)).finding.shown_by.case
        versions = [known.traces for known in recorded.mistakes if known.id == mistake.id]
        shared = [c for i, c in enumerate(recorded.cases) if all(isinstance(t[i], list) for t in versions)]
        assert not shared or all(traces[recorded.cases.index(case)] is not None for traces in versions), mistake.id


@pytest.mark.parametrize("name", ["best_head", "attention_cost", "from_torch"])
def test_an_array_that_unpacks_into_the_results_is_right(name):
    assert by_results(name, lambda *args: np.array(EXERCISES[name].reference(*args)))


def test_such_an_array_with_wrong_numbers_is_diagnosed_as_a_tuple_is():
    assert by_results("best_head", lambda m: np.array(EXERCISES["best_head"].reference(-m))).mistake == "best-is-worst"


@pytest.mark.parametrize(
    ("exercise", "change", "words"),
    [
        ("grouped_query_attention", "(k, num_heads // num_kv_heads)", "the input's num_heads"),
        ("multi_head_backward", "grad_q.reshape(x.shape)", "A reshape is used where axes have to trade places"),
        ("per_head_attention", "np.nan_to_num", "The mask works the wrong way round"),
        ("attention_mass", "[:, targets] -> [targets]", "`weights[sources][targets]`, the positions are applied"),
        ("two_heads", "a, _ = -> a =", "`run_head(x, *head_a)` returns 2 things"),
        ("swap_words", "x[:]", "`x[:]` is no copy, but a view"),
        ("attention", "k.transpose(-2, -1)", "The inputs are NumPy arrays"),
        ("attention", "q.size(-1)", "The inputs are NumPy arrays"),
        ("head_scores", "k.transpose(-2, -1)", "The inputs are NumPy arrays"),
        ("switch_off", "return weight", "Nothing is set to zero"),
        ("repeat_kv_heads", "return kv", "one of the arguments, unchanged"),
    ],
)
def test_the_cause_is_named(exercise, change, words):
    assert words in as_text(changed(exercise, change))


def test_zero_has_no_sign():
    text = as_text(by_results("switch_off", lambda weight, keep: weight + ~keep.repeat(len(weight) // len(keep))))
    assert "should be 0, and" in text and not re.search(r"-0\b(?!\.)", text)


def flattened(value):
    if isinstance(value, dict | list | tuple):
        return [n for part in (value.values() if isinstance(value, dict) else value) for n in flattened(part)]
    return np.ravel(value).tolist()


@every_exercise
def test_the_text_holds_every_input_of_a_case_with_no_axis_of_length_1(exercise):
    verdict = by_results(exercise.name, lambda *args: None)
    case, text = verdict.finding.shown_by.case, as_text(verdict)
    numbers = np.array([float(n) for n in re.findall(r"-?\d+\.?\d*(?:e[+-]\d+)?", text)])
    for value in flattened(case.args):
        assert np.abs(numbers - value).min() < 1e-4 if type(value) in (int, float) else str(value) in text
    recorded = verdict.practice
    assert not degenerate(recorded, case) or all(degenerate(recorded, other) for other in recorded.cases)


def test_short_lists_of_positions_are_written_out():
    assert "lengths=[3, 1], n=3" in as_text(by_results("padding_mask", lambda *args: None))
    assert "positions=[[0], [1, 2]]" in as_text(by_results("word_maps", lambda *args: None))


def test_the_axes_that_dots_stand_for_have_no_label():
    verdict = by_results("softmax", lambda x: EXERCISES["softmax"].reference(x) if x.ndim < 3 else x)
    assert "x is (2, 2, n=3)" in as_text(verdict)


SHORT = [slip for slip in slips() if slip.exercise in ("attention", "swap_words", "head_columns")]


def test_a_cause_is_the_same_for_everyone_with_its_id():
    causes = {}
    for slip in SHORT:
        verdict = verdict_on(slip.exercise, slip.source)
        assert causes.setdefault((slip.exercise, verdict.mistake), feedback(verdict).cause) == feedback(verdict).cause
    assert len(causes) < len(SHORT)


def test_chinese_verdicts_have_chinese_punctuation():
    with speaking("zh"):
        lines = [line for slip in SHORT for line in verdict_on(slip.exercise, slip.source).explanation]
    prose = [
        re.sub(r"`[^`]*`|\([^()]*\)|\[[^\[\]]*\]", "x", line) for line in lines if not line.startswith("出错的代码")
    ]
    chinese = [line for line in prose if re.search("[一-鿿]", line) and not line.startswith("报错")]
    assert len(chinese) > len(SHORT)
    assert [line for line in chinese if re.search(r"[,:;?]|[。？] ", line)] == []


def test_no_description_of_a_stage_quotes_code():
    described = {s.description for name in catalogue.exercises() for s in _stages(practice.load(name))}
    assert len(described) > 20
    assert [text for text in described if re.search(r"[@*\[]|\w\(", text)] == []


def _stages(recorded):
    return [stage for case in recorded.cases for stage in recorded.stages(case)]
