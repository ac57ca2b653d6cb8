"""Lesson 10: real PyTorch answers against the NumPy references, in the notebook and in a class."""

import sys

import nbformat
import pytest

from grader import paths
from grader.classroom.folder.course import open_course
from grader.classroom.folder.results import results
from grader.cli import main
from grader.exercises import catalogue
from grader.marking.jobs import mark
from manyheads.adapters import adapt
from manyheads.checking import outcome, practice
from manyheads.checking.check import examine
from manyheads.language import speaking
from tests.classroom.classes import need_sandbox, run, succeed
from tests.notebooks import blank, cell, filled, kernel, save
from tests.optional import need

LESSON = "10_pytorch"
EXERCISES = catalogue.lessons()[LESSON]
TOTAL = sum(exercise.points for exercise in EXERCISES)
full = pytest.mark.full


def edited(name, old, new):
    source = cell(filled(LESSON), name).source
    assert old in source
    return source.replace(old, new)


@pytest.fixture(scope="module")
def solved():
    """The names that the solved lesson defines, without its experiments."""
    torch = need("torch")
    namespace = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}
    namespace["causal_mask"] = catalogue.exercises()["causal_mask"].reference
    for each in filled(LESSON).cells:
        if each.cell_type == "code" and each.source.startswith(("def ", "class ")):
            exec(each.source.partition("\n\n\n")[0], namespace)
    return namespace


def verdict(solved, name, old, new):
    namespace = dict(solved)
    exec(edited(name, old, new), namespace)
    answer = namespace[name]
    # Advice that is cut short could not be translated.
    outcomes = outcome.run(adapt(name, answer), (case.args for case in practice.load(name).cases))
    assert all(len(each.text) < outcome.MAX_TEXT for each in outcomes if not each.label)
    return examine(name, answer)


COMPARISON = "torch.allclose(layer(changed)[:, :token], before[:, :token], atol=1e-5)"
CHANGE = "changed[:, token] = torch.randn_like(x[:, token])"
TWICE = "torch.allclose(layer(x), layer(x))"
DROPPED = "self.drop(torch_weights(queries, keys, mask))"
BY_HAND = "{0} * (torch.rand_like({0}) >= {1}) * (1 / (1 - {1})) if self.training else {0}"
RETURNED = "self.out(joined), weights"


@full
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (
            "torch_split",
            "return q, k, v",
            "return qkv.view(batch, n, 3, num_heads, -1).permute(2, 0, 3, 1, 4).unbind()",
        ),
        ("torch_split", "return q, k, v", "return [q.contiguous(), k, v]"),
        ("torch_weights", "q.shape[-1] ** 0.5", "torch.sqrt(torch.tensor(q.size(-1)))"),
        ("torch_weights", "-torch.inf", "-1e9"),
        (
            "SelfAttention",
            "self.drop(torch_weights(queries, keys, mask))",
            "F.dropout(torch_weights(queries, keys, mask), self.drop.p, self.training)",
        ),
        ("SelfAttention", "self.drop = ", "self.register_buffer('unused', torch.ones(2)); self.drop = "),
        ("repeats_itself", "torch.allclose(layer(x), layer(x))", "(layer(x) == layer(x)).all()"),
        (
            "MendedEncoder",
            "F.dropout(output, self.dropout, training=self.training)",
            "nn.Dropout(self.dropout)(output) if self.training else output",
        ),
        ("hides_the_future", COMPARISON, "torch.allclose(layer(x[:, :token]), before[:, :token])"),
        ("hides_the_future", COMPARISON, "torch.equal(layer(changed.float())[:, :token], layer(x.float())[:, :token])"),
        (
            "hides_the_future",
            COMPARISON,
            "not torch.autograd.functional.jacobian(layer, x)[:, :token, :, :, token].any()",
        ),
        ("MendedDecoder", "attn_mask=self.past[:n, :n]", "is_causal=True"),
        ("SelfAttention", RETURNED, f"{RETURNED}.detach()"),
        ("SelfAttention", DROPPED, "(w := torch_weights(queries, keys, mask)) * self.drop(torch.ones_like(w))"),
        ("SelfAttention", DROPPED, BY_HAND.format("torch_weights(queries, keys, mask)", "self.drop.p")),
        (
            "MendedEncoder",
            "F.dropout(output, self.dropout, training=self.training)",
            BY_HAND.format("output", "self.dropout"),
        ),
        ("MendedEncoder", "self.dropout, training=self.training", "self.dropout * self.training"),
        ("repeats_itself", TWICE, "torch.allclose(*layer(torch.cat([x, x])).chunk(2))"),
        ("repeats_itself", "layer.eval()", "layer(x); layer = __import__('copy').deepcopy(layer).eval()"),
        ("hides_the_future", CHANGE, "changed[:, token:] = 0"),
        ("hides_the_future", "layer.eval()", "layer.eval(); x = x.mul_(2)[:1]"),
    ],
)
def test_another_right_answer_passes(solved, name, old, new):
    assert verdict(solved, name, old, new)


@full
@pytest.mark.parametrize(
    ("name", "old", "new", "mistake"),
    [
        (
            "torch_split",
            "view(batch, n, num_heads, -1).transpose(1, 2)",
            "reshape(batch, num_heads, n, -1)",
            "view-without-transpose",
        ),
        ("torch_split", ".transpose(1, 2)", "", "heads-still-behind-tokens"),
        ("torch_split", "return q,", "return q.numpy(),", "wrong-form"),
        ("torch_weights", "~mask", "mask", "masked-fill-inverted"),
        ("torch_weights", "mask.dtype == torch.bool", "False", "boolean-mask-added"),
        ("torch_weights", "scores + mask", "scores.masked_fill(mask == 0, -torch.inf)", "additive-mask-as-boolean"),
        ("torch_weights", "dim=-1", "dim=1", "softmax-dim"),
        ("torch_weights", "scores = q @", "q /= 1.0001; scores = 1.0001 * q @", "argument-modified"),
        ("SelfAttention", ".transpose(1, 2)", "", "merge-without-transpose"),
        ("SelfAttention", "self.drop(", "nn.Dropout(self.drop.p)(", "dropout-in-eval"),
        ("SelfAttention", "self.drop(", "(", "dropout-never-acts"),
        ("SelfAttention", "keys, mask", "keys", "mask-not-passed-on"),
        ("SelfAttention", "nn.Dropout(dropout)", "nn.Dropout()", "dropout-at-another-rate"),
        ("SelfAttention", "nn.Dropout(dropout)", "nn.Dropout2d(dropout)", "dropout-in-blocks"),
        ("SelfAttention", "nn.Dropout(dropout)", "nn.Dropout(dropout, inplace=True)", "overwrites-what-autograd-needs"),
        ("repeats_itself", "torch.allclose(layer(x), layer(x))", "layer(x) == layer(x)", "test-returns-a-tensor"),
        ("MendedEncoder", "self.training", "self.train", "train-as-flag"),
        ("SelfAttention", "self.out", "self.w_o", "wrong-form"),
        ("SelfAttention", "3 * d_model", "3 * d_model, bias=False", "wrong-form"),
        ("repeats_itself", "layer.eval()", "", "test-in-training-mode"),
        ("repeats_itself", "layer(x), layer(x)", "(y := layer(x)), y", "test-calls-once"),
        ("repeats_itself", "layer(x), layer(x)", "layer(x)[0], layer(x)[0]", "test-compares-a-part"),
        ("repeats_itself", "return ", "return not ", "test-inverted"),
        ("MendedEncoder", ", training=self.training", "", "encoder-still-drops"),
        ("MendedEncoder", ", training=self.training)", ") if self.training else x", "returns-its-input"),
        ("MendedEncoder", "self.training", "False", "encoder-dropout-removed"),
        ("hides_the_future", "layer.eval()", "", "test-in-training-mode"),
        ("hides_the_future", "range(1, x.shape[1])", "[x.shape[1] - 1]", "test-skips-a-place"),
        ("hides_the_future", "x.shape[1]", "x.shape[1] - 1", "test-skips-a-place"),
        ("hides_the_future", ":token]", ": token - 1]", "test-skips-the-neighbour"),
        ("hides_the_future", ":token]", ": token + 1]", "test-compares-changed-token"),
        ("SelfAttention", "(weights @", "(self.drop(torch_weights(queries, keys, mask)) @", "dropout-drawn-twice"),
        ("SelfAttention", "@ values", "@ self.drop(values)", "dropout-drawn-twice"),
        ("SelfAttention", DROPPED, f"self.drop({DROPPED})", "dropout-at-another-rate"),
        ("SelfAttention", "self.drop(", "F.dropout(", "dropout-at-another-rate"),
        ("SelfAttention", DROPPED, f"{DROPPED} * (1 - self.drop.p * self.training)", "dropout-wrong-scale"),
        ("SelfAttention", DROPPED, f"F.normalize({DROPPED}, p=1, dim=-1)", "dropout-wrong-scale"),
        ("SelfAttention", "self.out(joined)", "self.out(joined.detach())", "gradient-cut-off"),
        ("SelfAttention", "(weights @", "(weights.detach() @", "gradient-cut-off"),
        ("SelfAttention", "self.out(joined)", "joined", "out-layer-unused"),
        ("MendedEncoder", "self.dropout, training", "training", "dropout-at-another-rate"),
        ("MendedEncoder", "self.dropout, training=", "", "dropout-drops-everything"),
        ("MendedEncoder", "output, _ =", "self.dropout *= self.training; output, _ =", "dropout-stays-off"),
        ("repeats_itself", "layer(x))", "layer(x + 1))", "test-changes-the-input"),
        ("repeats_itself", "layer(x)", "(torch.manual_seed(1), layer(x))[1]", "test-resets-the-seed"),
        ("repeats_itself", TWICE, "(layer(x) == layer(x)).any()", "test-accepts-any-match"),
        ("repeats_itself", f"return {TWICE}", f"assert {TWICE}; return True", "test-raises"),
        ("repeats_itself", TWICE, f"str({TWICE})", "wrong-form"),
        ("hides_the_future", "x.clone()", "x.detach()", "test-changes-x-in-place"),
        ("hides_the_future", "layer(changed)", "layer(x)", "test-changes-nothing"),
        ("hides_the_future", CHANGE, "changed[..., token] = 0", "test-changes-wrong-axis"),
        ("hides_the_future", CHANGE, "changed[:, token] = torch.nan", "test-input-not-finite"),
        ("hides_the_future", CHANGE, "changed[:, token] += 1e-6", "test-too-lenient"),
        ("hides_the_future", ":token]", "token + 1 :]", "test-looks-backwards"),
        ("hides_the_future", ":token]", "token - 1]", "test-only-the-neighbour"),
        ("hides_the_future", "if not", "if", "test-inverted"),
        ("hides_the_future", "x.shape[1]", "len(x)", "test-counts-sentences"),
        ("repeats_itself", "layer(x), layer(x)", "layer(x), x + 0 * layer(x)", "test-compares-with-input"),
        ("torch_split", "num_heads, -1", "num_heads, qkv.shape[-1] / 3 / num_heads", "float-as-size"),
        ("MendedDecoder", ".transpose(1, 2)", "", "merge-without-transpose"),
        ("MendedDecoder", ", attn_mask=self.past[:n, :n]", "", "decoder-mask-removed"),
    ],
)
def test_a_learners_mistake_is_named(solved, name, old, new, mistake):
    assert verdict(solved, name, old, new).mistake == mistake


HABITS = {
    "transpose-takes-two-axes": ("torch_split", "transpose(1, 2)", "transpose(0, 2, 1, 3)"),
    "permute-needs-every-axis": ("torch_split", "transpose", "permute"),
    "sqrt-of-a-number": ("torch_weights", "q.shape[-1] ** 0.5", "torch.sqrt(q.shape[-1])"),
    "train-as-flag": ("MendedEncoder", "self.training", "self.train"),
    "copy-for-clone": ("hides_the_future", "clone", "copy"),
    "numpy-among-tensors": ("SelfAttention", "(joined)", "(joined.numpy())"),
    "max-gives-two-results": ("torch_weights", "scores.softmax", "(scores - scores.max(-1, True)).softmax"),
    "layer-made-not-called": ("SelfAttention", "self.drop(", "nn.Dropout("),
    "tensor-as-condition": ("torch_weights", "mask is not None", "mask"),
    "value-called": ("MendedEncoder", "self.training", "self.training()"),
    "layer-as-matrix": ("SelfAttention", "self.qkv(x)", "x @ self.qkv"),
    "module-not-set-up": ("SelfAttention", "super().__init__()", "pass"),
    "not-stored-on-self": ("SelfAttention", "self.num_heads = num_heads", "pass"),
    "made-in-32-bits": ("SelfAttention", "self.out(", "nn.Linear(*self.out.weight.shape)("),
    "overwrites-what-autograd-needs": ("SelfAttention", RETURNED, f"{RETURNED}.mul_(1)"),
    "additive-mask-not-told-apart": ("torch_weights", "mask.dtype == torch.bool", "True"),
    "boolean-mask-in-arithmetic": ("torch_weights", "~mask", "1 - mask"),
    "mask-may-be-none": ("torch_weights", "mask is not None", "True"),
    "fills-with-a-tensor": ("torch_weights", "scores + mask", "scores.masked_fill(mask != 0, mask)"),
    "mask-does-not-broadcast-as-index": ("torch_weights", "masked_fill(~mask,", "__setitem__(~mask,"),
    "bmm-takes-three-axes": ("torch_weights", "q @ k.transpose(-2, -1)", "q.bmm(k.transpose(-2, -1))"),
    "batch-axis-as-tokens": ("hides_the_future", CHANGE, "changed[token + 1] = 0"),
}


@full
def test_each_habit_is_recognised_in_pytorchs_own_error(solved):
    from manyheads.pytorch import advice

    assert [verdict(solved, *HABITS[habit]).mistake for habit in advice.HABITS] == list(advice.HABITS)


@full
@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("repeats_itself", "layer.eval()", "layer.training = False", ["flag of the layer alone"]),
        ("repeats_itself", "layer.eval()", "torch.set_grad_enabled(False)", ["no_grad stops"]),
        (
            "repeats_itself",
            f"layer.eval()\n    return {TWICE}",
            "return torch.equal(y := layer(x), y)",
            ["fewer than two", "also calls"],
        ),
        (
            "hides_the_future",
            "layer.eval()\n    before = layer(x)\n    for token in range(1,",
            "before = layer(x)\n    for token in range(2,",
            ["training mode", "another mistake", "only at: 2, 3, 4"],
        ),
        (
            "SelfAttention",
            "nn.Dropout(dropout)",
            "nn.Dropout(1 - dropout)",
            ["a share of 0.75", "not the share to keep"],
        ),
    ],
)
def test_what_the_answer_did_is_told(solved, name, old, new, words):
    said = " ".join(verdict(solved, name, old, new).explanation)
    assert [each for each in words if each not in said] == []


@full
def test_an_experiment_does_not_find_a_fault_that_is_not_there(solved):
    assert verdict(solved, "SelfAttention", "self.out(joined)", "self.out(joined).relu()").mistake != "gradient-cut-off"


@full
@pytest.mark.parametrize(
    ("old", "new", "points"),
    [
        (RETURNED, RETURNED, 5),
        ("self.out(joined)", "self.out(joined.detach())", 3),
        ("(weights @", "(weights.detach() @", 3),
        ("@ values", "@ values.detach()", 3),
        ("@ values", "@ self.drop(values)", 3),
    ],
)
def test_marking_agrees_with_check_on_top_of_the_stand_ins(solved, old, new, points):
    # The notebook holds no earlier answers, so only the stand-ins can earn these points.
    cells = ["import torch\nfrom torch import nn", edited("SelfAttention", old, new)]
    [marked] = mark(cells, [catalogue.exercises()["SelfAttention"]], seed=0)
    assert (marked.points, marked.mistake) == (points, verdict(solved, "SelfAttention", old, new).mistake)


@full
def test_advice_is_in_the_language_of_the_class():
    need("torch")
    cells = ["import torch", edited("hides_the_future", "range(1,", "range(2,")]
    with speaking("zh"):
        [marked] = mark(cells, [catalogue.exercises()["hides_the_future"]], seed=0)
    assert "你的测试" in marked.feedback.cause and "2, 3, 4。" in marked.feedback.details[0]


@full
def test_a_numpy_habit_is_explained_beside_the_learners_line():
    need("torch")
    wrong = {"torch_split": edited("torch_split", "transpose(1, 2)", "transpose(0, 2, 1, 3)")}
    wrong["torch_weights"] = edited("torch_weights", "q.shape[-1] ** 0.5", "torch.sqrt(q.shape[-1])")
    wrong["hides_the_future"] = edited("hides_the_future", "x.clone()", "x.copy()")
    marks = mark(code_of(filled(LESSON, **wrong)), [e for e in EXERCISES if e.name in wrong], seed=0)
    said = [("use permute", "transpose(0, 2, 1, 3)"), ("** 0.5", "torch.sqrt(q"), ("calls it clone", "x.copy()")]
    for found, (advice, line) in zip(marks, said, strict=True):
        assert advice in str(found.feedback) and line in str(found.feedback)


def code_of(notebook):
    return [each.source for each in notebook.cells if each.cell_type == "code"]


@full
def test_a_wrong_earlier_answer_costs_its_points_once():
    need("torch")
    wrong = {"torch_split": edited("torch_split", ".transpose(1, 2)", "")}
    wrong["torch_weights"] = edited("torch_weights", "dim=-1", "dim=1")
    marks = mark(code_of(filled(LESSON, **wrong)), EXERCISES, seed=0)
    assert {m.name: m.points for m in marks if m.status != "pass"} == dict.fromkeys(wrong, 0)


@full
def test_a_class_is_ungraded_without_pytorch_and_graded_in_the_sandbox_with_it(tmp_path, monkeypatch):
    need("torch"), need_sandbox()
    succeed("init", tmp_path / "class")
    course = open_course(tmp_path / "class")
    for student, work in {"ada": filled(LESSON), "bo": blank(LESSON)}.items():
        save(work, course.folder("submitted", student, LESSON) / f"{LESSON}.ipynb")
    with monkeypatch.context() as without:
        without.setitem(sys.modules, "torch", None)
        ran = run("grade", course.root)
    assert "torch" in ran.out + ran.err
    assert [(found.score, "torch" in found.cause) for found in results(course, LESSON)] == [(None, True)] * 2
    succeed("grade", course.root)
    assert {found.student: found.score for found in results(course, LESSON)} == {"ada": TOTAL, "bo": 0}


@full
@pytest.mark.parametrize("language", ["en", "zh"])
def test_without_pytorch_the_first_cell_says_how_to_get_it_and_no_cell_shows_a_traceback(tmp_path, language):
    notebook = blank(LESSON, language)
    save(notebook, tmp_path / f"{LESSON}.ipynb")
    with kernel(tmp_path) as run_cell:
        run_cell("import sys; sys.modules['torch'] = None")
        first, *later = map(run_cell, code_of(notebook))
    assert "%pip install torch" in first
    assert [text for text in later if text and ("torch" not in text.lower() or "\n" in text)] == []


@full
def test_the_one_file_lesson_runs_on_what_it_carries(tmp_path):
    need("torch")
    assert main(["learn", str(tmp_path / "all"), "--one-file", "--no-launch"]) == 0
    notebook = nbformat.read(tmp_path / "all" / f"{LESSON}.ipynb", as_version=4)
    for exercise in EXERCISES:
        cell(notebook, exercise.name).source = cell(filled(LESSON), exercise.name).source
    (tmp_path / "empty").mkdir()
    with kernel(tmp_path / "empty") as run_cell:
        outputs = [output for source in code_of(notebook) for output in (run_cell(source), run_cell.outputs)[1]]
        assert str(paths.ROOT) not in run_cell("print(audit.__code__.co_filename)")
    assert [output for output in outputs if output.output_type == "error" or output.get("name") == "stderr"] == []
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 7
