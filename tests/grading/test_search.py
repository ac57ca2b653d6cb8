"""The search of an answer's own code: what it finds, when it keeps silent, and what it must not do."""

import inspect
from types import SimpleNamespace

import numpy as np
import pytest

from grader.exercises import catalogue
from grader.marking.jobs import mark
from manyheads.checking import practice
from manyheads.checking.grids import as_text
from manyheads.checking.inquiry import investigate
from manyheads.checking.inquiry.edits.brackets import other_brackets
from manyheads.checking.inquiry.edits.spot import Spot
from manyheads.checking.inquiry.program import MAX_IN_ALL, SLOW, Program
from manyheads.checking.outcome import run
from manyheads.checking.rules.located import BY_RESULTS
from manyheads.checking.rules.words import KINDS
from manyheads.checking.verdict import judge
from tests.grading.grading_tools import EXERCISES
from tests.grading.mutation import mutants
from tests.grading.slip_files import defined, slips, verdict_on
from tests.optional import need

BACKWARD = """def attention_backward(grad_output, q, k, v, weights):
    grad_v = weights.swapaxes(-1, -2) @ grad_output
    grad_weights = {}
    grad_scores = softmax_backward(grad_weights, weights)
    root = np.sqrt(q.shape[-1])
    return grad_scores @ (k / root), grad_scores.swapaxes(-1, -2) @ (q / root), grad_v
"""
RIGHT_STEP = "grad_output @ v.swapaxes(-1, -2)"
STRANGE_STEP = "np.sin(grad_output) @ np.cos(v[..., ::-1]).swapaxes(-1, -2)"


def test_a_step_that_no_small_change_mends_is_found_by_its_value():
    verdict = verdict_on("attention_backward", BACKWARD.format(STRANGE_STEP))
    assert verdict.mistake == "first-wrong-step"
    assert verdict.finding.details[0] == f"Your line: grad_weights = {STRANGE_STEP}"
    assert "should be the gradient for the attention weights" in verdict.finding.details[1]


@pytest.mark.full
@pytest.mark.parametrize(
    ("step", "words"),
    [
        (f"np.dot(0.37, np.array({RIGHT_STEP}, order='F')).astype(float) * np.pi * np.e", "times what is due"),
        ("np.sort(np.flip(np.sort(grad_output @ v.swapaxes(-1, -2)), -1), -2)", "right numbers in the wrong places"),
    ],
)
def test_a_wrong_value_is_related_to_the_right_one(step, words):
    source = BACKWARD.format("elsewhere(grad_output, v)")
    elsewhere = eval(f"lambda grad_output, v: {step}", {"np": np})
    assert words in as_text(verdict_on("attention_backward", source, elsewhere=elsewhere))


@pytest.mark.full
def test_another_route_is_not_blamed_for_a_later_fault():
    """This answer never computes the reference's scaled gradient, and need not."""
    source = BACKWARD.format(RIGHT_STEP).replace("@ (q / root)", "@ np.sin(np.cos(q) ** 2)")
    lines = [d for d in verdict_on("attention_backward", source).finding.details if d.startswith("Your line")]
    assert len(lines) == 1 and "np.cos(q)" in lines[0]


@pytest.mark.parametrize("change", [lambda x: x, lambda x: -x], ids=["right", "catalogued"])
def test_in_a_class_an_answer_that_its_results_explain_is_not_searched(change):
    recorded = practice.load("softmax")
    outcomes = run(lambda x: EXERCISES["softmax"].reference(change(x)), [case.args for case in recorded.cases])
    assert judge(recorded, outcomes, pytest.fail, brief=True).mistake in (None, "softmax-favours-low-scores")


def test_a_catalogued_mistake_gets_a_line_only_for_what_no_result_shows():
    source = "def mse_backward(prediction, target):\n    miss = target - prediction\n    return 2 * miss / miss.size"
    finding = verdict_on("mse_backward", source).finding
    assert (finding.mistake, finding.details) == ("mse-gradient-reversed", (BY_RESULTS,))
    source = "def head_scores(q, k):\n    return q @ k.swapaxes(-1, -2) * np.sqrt(q.shape[-1])"
    finding = verdict_on("head_scores", source).finding
    assert finding.mistake == "scale-inverted" and finding.details[1].startswith("Your line: return q @")


def test_without_source_or_with_stale_source_it_keeps_silent():
    source = "def mse_backward(prediction, target):\n    return 2 * (prediction + target) / prediction.size"
    function, unseen = defined("mse_backward", source), {}
    assert investigate("mse_backward", function)["kind"] == "wrong-operation"
    exec(source, unseen)
    assert investigate("mse_backward", unseen["mse_backward"]) is None
    function.__code__ = function.__code__.replace(co_consts=tuple(c and 7 for c in function.__code__.co_consts))
    assert investigate("mse_backward", function) is None


def test_a_fault_in_an_earlier_answer_is_not_laid_on_this_one():
    def softmax_backward(grad_weights, weights):
        return -EXERCISES["softmax_backward"].reference(grad_weights, weights)

    function = defined("attention_backward", BACKWARD.format(RIGHT_STEP), softmax_backward=softmax_backward)
    assert investigate("attention_backward", function) is None


def test_a_change_that_makes_a_loop_endless_does_not_stop_the_search():
    source = """def mse_backward(prediction, target):
    count = 0
    while count != prediction.size:
        count = count + 1
    return (prediction - target) / count / 3
"""
    assert "Your line: return (prediction - target) / count / 3" in as_text(verdict_on("mse_backward", source))


def test_the_search_prints_nothing_and_leaves_the_notebook_as_it_was(capsys):
    source = "def mse_backward(p, t):\n    print('é')\n    é = 'é' and p + t\n    return 2 * é / p.size"
    function = defined("mse_backward", source)
    before = dict(function.__globals__)
    assert investigate("mse_backward", function)["code"] == "p + t"
    assert function.__globals__ == before and capsys.readouterr() == ("", "")


CLUE = {"kind": "wrong-size", "case": 0, "lines": [7], "code": "{0}", "within": {}, "other": "\ud800"}
CLUE |= {"facts": [], "also": [None], "source": 3, "rival": None}
CLUE |= {"rival": CLUE | {"complete": "", "rival": 4}}


@pytest.mark.parametrize(
    "clue",
    [
        7,
        [],
        {},
        CLUE,
        *({**CLUE, "complete": 1, **more} for more in ({"kind": "x"}, {"case": 99}, {"lines": 3}, {"rival": 4})),
    ],
)
def test_a_clue_that_makes_no_sense_is_ignored(clue):
    recorded = practice.load("softmax")
    outcomes = run(lambda x: x[..., :0], [case.args for case in recorded.cases])
    assert judge(recorded, outcomes, lambda: clue).mistake == "wrong-shape"


@pytest.mark.parametrize("kind", KINDS)
def test_any_fields_of_a_clue_make_a_message(kind):
    recorded = practice.load("softmax")
    outcomes = run(lambda x: x[..., :0], [case.args for case in recorded.cases])
    verdict = judge(recorded, outcomes, lambda: {**CLUE, "kind": kind, "complete": True})
    assert "Your line: 7" in as_text(verdict).encode().decode()


def test_the_worker_says_what_the_notebook_does():
    wanted = ("concat_heads(weights @ v) -> weights @ v", "x.copy() -> x[:]", "(k, num_heads) -> (k, num_kv_heads)")
    chosen = [next(slip for slip in slips() if slip.change.startswith(change)) for change in wanted]
    marks = mark([slip.source for slip in chosen], [EXERCISES[slip.exercise] for slip in chosen], 0)
    assert [m.message for m in marks] == [as_text(verdict_on(slip.exercise, slip.source)) for slip in chosen]
    assert all("Your line" in m.message for m in marks)


@pytest.mark.full
@pytest.mark.parametrize("lesson", [lesson for lesson in catalogue.lessons() if lesson[:2] in ("05", "06", "07")])
def test_a_mechanical_mutant_is_not_blamed_on_another_line(lesson):
    """The mutants come from rules of their own, so the line that was changed is known without the search."""
    blamed = []
    for exercise in catalogue.lessons()[lesson]:
        steps = {name: step for name, step in exercise.steps.items() if name != exercise.name}
        if inspect.getsource(exercise.reference).rpartition('"""')[2].strip().count("\n"):
            for line, source in list(mutants(exercise.reference))[::3]:
                clue = investigate(exercise.name, defined(exercise.name, source, **steps))
                blamed += [line in clue["lines"]] if clue and clue["lines"] else []
    assert len(blamed) >= 3 and sum(blamed) >= 0.75 * len(blamed)


MODULE = """import torch
class SelfAttention(torch.nn.Module):
    def __init__(self, d_model, num_heads, dropout=0.0):
        super().__init__()
        self.h, self.drop = num_heads, torch.nn.Dropout(dropout)
        self.qkv, self.out = torch.nn.Linear(d_model, 3 * d_model), torch.nn.Linear(d_model, d_model)

    def forward(self, x, mask=None):
        q, k, v = torch_split(self.qkv(x), self.h)
        weights = self.drop(torch_weights(q, k, mask))
        return self.out((weights @ v).transpose(1, 2).reshape(x.shape)), weights
"""


@pytest.mark.full
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [("@ v", "@ k", "`k` stands where `v` belongs"), ("self.out((", "self.qkv((", "stands where `self.out(")],
)
def test_a_modules_forward_is_searched(old, new, words):
    need("torch")
    [said] = mark([MODULE.replace(old, new)], [EXERCISES["SelfAttention"]], 0)
    assert words in said.message


def test_a_changed_run_is_stopped_before_it_fills_the_memory():
    sizes = []
    source = """def mse_backward(prediction, target):
    grown = prediction.ravel()
    for _ in range(3):
        grown = np.concatenate([grown, grown])
        sizes.append(grown.size)
    return grown
"""
    program = Program(defined("mse_backward", source, sizes=sizes), closed=())
    [count] = [site.number for site in program.sites if site.code == "3"]
    assert program.run((np.ones(4), np.ones(4)), {count: "25"}).kind == "raised"
    assert 1000 < max(sizes) <= MAX_IN_ALL


@pytest.mark.parametrize("rewritten", [False, True], ids=["an expression", "a statement"])
def test_a_changed_run_is_stopped_when_its_calls_are_slow(monkeypatch, rewritten):
    """What a called function does is in no count of steps or numbers."""
    calls = []
    clock = SimpleNamespace(process_time=lambda: len(calls) * SLOW / 10, perf_counter=lambda: len(calls) * SLOW / 10)
    monkeypatch.setattr("manyheads.checking.inquiry.program.time", clock)
    source = "def mse_backward(prediction, target):\n    while True:\n        work(1)"
    program = Program(defined("mse_backward", source, work=calls.append), closed=())
    function = program.rewritten(program.sources[0].tree) if rewritten else None
    assert program.run((0, 0), {}, function=function).kind == "raised" and program.timed_out and len(calls) <= 12


def test_no_change_makes_a_list_hold_itself():
    """np.array can take minutes over such a list, and cannot be interrupted."""
    source = """def padding_mask(lengths, n):
    rows = []
    for length in lengths:
        row = [True] * (n - length) + [False] * length
        rows.append(row)
    return as_array(rows)[:, None, None, ::-1] & False
"""
    cycles = []

    def as_array(rows):
        cycles.append("[...]" in repr(rows))
        return np.array([] if cycles[-1] else rows)

    verdict_on("padding_mask", source, as_array=as_array)
    assert len(cycles) > 100 and not any(cycles)


def test_no_change_of_brackets_makes_a_huge_power():
    source = "def mse_backward(p, t):\n    return p.size ** 2 * 10 ** 9 / t.size"
    program = Program(defined("mse_backward", source), closed=())
    guesses = [edit.template for site in program.sites for edit in other_brackets(Spot(site, None))]
    assert "(p.size ** 2 * (10 ** 9 / t.size))" in guesses
    assert "(p.size ** (2 * 10 ** 9) / t.size)" not in guesses
