"""Wrong answers that invite a false cause or a bare symptom. They are model-written."""

import gc
from types import SimpleNamespace

import pytest

from grader.marking.jobs import mark
from manyheads.checking.check import examine
from manyheads.checking.grids import as_text
from manyheads.checking.inquiry import program
from tests.grading.grading_tools import EXERCISES, by_results
from tests.grading.slip_files import verdict_on
from tests.grading.test_search import MODULE
from tests.optional import need

WINDOW = """def causal_mask(n):
    m = np.zeros((n, n), dtype=bool)
    for row in range(n):
        for col in range({}):
            m[row, col] = True
    return m
"""


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("causal_mask", WINDOW.format("max(0, row - 1), row + 1")),
        ("causal_mask", WINDOW.format("min(row, 1) + 1")),
        (
            "softmax",
            "def softmax(x):\n    e = np.exp(x - x.max(-1, keepdims=True))\n"
            "    return e / e.sum(-1, initial=1, keepdims=True)",
        ),
    ],
    ids=["max", "min", "another keyword"],
)
def test_what_is_no_axis_is_not_called_one(name, source):
    verdict = verdict_on(name, source)
    assert not verdict and "axis" not in str(verdict.mistake)


@pytest.mark.parametrize(
    "loop",
    [
        "for distance in distances:\n        angles = position_angles(np.array([-distance]), len(key), base)",
        "for angles in position_angles(-distances, len(key), base)[:, None]:",
    ],
    ids=["angles in the loop", "angles before it"],
)
def test_no_step_is_blamed_in_a_loop_that_overwrites_its_input(loop):
    source = f"""def look_back_queries(key, distances, base):
    rows = []
    {loop}
        key = rotate_pairs(key[None, :], angles)[0]
        rows.append(key)
    return np.array(rows)
"""
    verdict = verdict_on("look_back_queries", source)
    assert not verdict and verdict.mistake != "first-wrong-step"


def test_an_earlier_answers_pair_that_is_returned_as_one_result_is_named():
    source = """def rotary_step(q, k, v, k_cache, v_cache, base):
    angles = position_angles(np.array([k_cache.shape[-2]]), q.shape[-1], base)
    keys = np.concatenate((k_cache, rotate_pairs(k, angles)), -2)
    values = np.concatenate((v_cache, v), -2)
    heads = per_head_attention(rotate_pairs(q, angles), keys, values)
    return heads, keys, values
"""
    verdict = verdict_on("rotary_step", source)
    assert verdict.mistake == "results-not-unpacked" and "Your line: heads = " in as_text(verdict)


@pytest.mark.parametrize(
    ("name", "change", "mistake", "sign"),
    [
        ("masked_word_losses", lambda losses: -losses.mean(), "axis-pooled", True),
        ("gated_mlp", lambda result: result.sum(-1), "axis-pooled", False),
        ("masked_word_losses", lambda losses: losses.std(), "wrong-shape", False),
        ("softmax_backward", lambda gradient: 0.0, "wrong-shape", False),
    ],
)
def test_a_result_is_called_pooled_only_if_its_values_show_it(name, change, mistake, sign):
    verdict = by_results(name, lambda *args: change(EXERCISES[name].reference(*args)))
    assert (verdict.mistake, "sign is wrong" in as_text(verdict)) == (mistake, sign)


def test_a_lost_sign_is_named_beside_a_fixed_base():
    source = "def position_angles(p, d, base):\n    return np.outer(p, [10000 ** (2 * i / d) for i in range(d // 2)])"
    assert verdict_on("position_angles", source).mistake == "angles-speed-up"


ENCODER = """import torch
class MendedEncoder(torch.nn.Module):
    def __init__(self, d_model, num_heads, dropout=0.1):
        super().__init__()
        self.attention, self.p = torch.nn.MultiheadAttention(d_model, num_heads, batch_first=True), dropout

    def forward(self, x):
        return torch.nn.Dropout(self.p)(self.attention(x, x, x)[0])
"""
SEEDED = """import torch
def repeats_itself(layer, x):
    layer.eval()
    torch.manual_seed(0)
    first = layer(x)
    torch.manual_seed(0)
    return torch.allclose(first, layer(x))
"""
UNCOPIED = """import torch
def hides_the_future(layer, x):
    layer.eval()
    changed = x
    changed[:, -1] += 1
    return torch.allclose(layer(changed)[:, :-1], layer(x)[:, :-1])
"""
PYTORCH = {
    "SelfAttention": (MODULE.replace(".reshape(", ".view("), "contiguous() before view"),
    "repeats_itself": (SEEDED, "the same seed"),
    "MendedEncoder": (ENCODER, "nn.Dropout that is made inside forward"),
    "hides_the_future": (UNCOPIED, "x.clone()"),
}


@pytest.mark.full
def test_a_message_about_pytorch_fits_the_code():
    need("torch")
    marks = mark([source for source, _words in PYTORCH.values()], [EXERCISES[name] for name in PYTORCH], 0)
    for said, (_source, words) in zip(marks, PYTORCH.values(), strict=True):
        assert words in said.message


def test_a_long_garbage_collection_does_not_end_the_search(monkeypatch):
    def attention_mass(weights, sources, targets):
        return weights[sources][targets].sum(axis=1).mean()

    usual, clock, thresholds = examine("attention_mass", attention_mass).mistake, [0.0], gc.get_threshold()
    monkeypatch.setattr(program, "time", SimpleNamespace(process_time=lambda: clock[0], perf_counter=lambda: clock[0]))
    gc.callbacks.append(lambda phase, info: clock.__setitem__(0, clock[0] + program.SLOW))
    gc.set_threshold(1, 10**9, 10**9)
    try:
        assert examine("attention_mass", attention_mass).mistake == usual == "wrong-index"
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.pop()


MASS = "def attention_mass(weights, sources, targets):\n    return np.mean([{} for s in sources])"
BY_ROWS = """def softmax(x):
    rows = np.exp(x - x.max(-1, keepdims=True)).reshape(-1, x.shape[-1])
    for row in rows:
        {}
    return rows.reshape(x.shape)
"""


@pytest.mark.parametrize(
    ("source", "mistake", "words"),
    [
        (MASS.format("sum(weights[s, t] for t in targets if t != s + 1)"), "needless-condition", "`t != s + 1`"),
        (MASS.format("weights[s][targets].sum() + np.random.rand()"), "not-repeatable", "two results"),
        (MASS.format("weights[s][np.array(targets, float)].sum()"), "floats-as-index", "used as an index"),
        (MASS.format("weights[s, 1:][targets].sum()"), "wrong-index", "an axis is cut"),
        (
            BY_ROWS.format("for j in range(len(row))[::-1]:\n            row[j] = row[j] / sum(row)"),
            "changes-under-its-loop",
            "row[j] = row[j] / sum(row)",
        ),
        (BY_ROWS.format("row /= row.sum()\n        row[0] = 0.3"), "extra-step", "row[0] = 0.3"),
        (
            "def alibi_weights(scores, slopes):\n    at = np.arange(scores.shape[-1])\n    back = at[:, None] - at\n"
            "    return softmax(scores - slopes[:, None, None] * back + (back < 0) * -np.inf)",
            "zero-times-infinity",
            "`(back < 0) * -np.inf`",
        ),
        (
            "def mse_backward(prediction, target):\n    return (prediction - target) * 2 / (prediction.size - 1)",
            "extra-step",
            "`prediction.size - 1`",
        ),
    ],
)
def test_a_slip_is_named_and_not_what_would_make_up_for_it(source, mistake, words):
    verdict = verdict_on(source[4 : source.index("(")], source)
    assert verdict.mistake == mistake and words in as_text(verdict)


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (
            "def induction_scores(weights, ids):\n    late = np.arange(len(ids) // 2, len(ids))\n"
            "    return weights[..., late, late - len(ids) // 2].max(axis=-1) / 7",
            "only the size of `ids`",
        ),
        (
            "def loop_over_heads(q, k, v):\n    both = map(attention, q, k, v)\n"
            "    return np.array([pair[0] for pair in both]), np.array([pair[1] for pair in both])",
            "gives its items only once",
        ),
        (
            "def project_per_head(x, head_weights):\n    one, heads = np.zeros((len(x), head_weights.shape[-1])), []\n"
            "    for w in head_weights:\n        one[:] = x @ w\n        heads.append(one)\n"
            "    return np.array([x @ head_weights[0], *heads[1:]])",
            "same array again and again",
        ),
        (
            "def causal_mask(n):\n    rows = [[False] * n] * n\n    for i in range(n):\n"
            "        rows[i][: i + 1] = [True] * (i + 1)\n    return np.array(rows)",
            "holds one list or array n times",
        ),
        (
            "def project_per_head(x, head_weights):\n    steps = [lambda rows: rows @ w for w in head_weights]\n"
            "    return np.array([step(x) for step in steps])",
            "looks its variables up when it is called",
        ),
        (
            "def attention_cost(n, d_model, num_heads):\n    d = d_model // num_heads\n"
            "    return num_heads * (3 * d_model * d, n * d * (3 * d_model + 2 * n), n * n)",
            "is a longer tuple",
        ),
        (
            "def from_torch(in_proj_weight, out_proj_weight):\n"
            "    matrices = [*np.vsplit(in_proj_weight, 3), out_proj_weight]\n"
            "    for m in matrices:\n        m = m.T\n    return matrices",
            "changes nothing in the list",
        ),
        (
            "def split_heads(x, num_heads):\n    cut = x.reshape(*x.shape[:-1], num_heads, -1, order='F')\n"
            "    return cut.swapaxes(-2, -3)",
            'With order="F"',
        ),
        (
            "def padding_mask(lengths, n):\n    rows = []\n    row = [False] * n\n    for length in lengths:\n"
            "        row[:length] = [True] * length\n        rows.append([[list(row)]])\n    return np.array(rows)",
            "each pass needs a fresh one",
        ),
    ],
)
def test_a_python_trap_is_named(source, words):
    assert words in as_text(verdict_on(source[4 : source.index("(")], source))


@pytest.mark.parametrize(
    "lines",
    [
        "heads = [np.zeros(1)] * len(head_weights)\n    for i, w in enumerate(head_weights):\n        heads[i] = x @ w",
        "heads = none = []\n    for w in head_weights:\n        heads.append(x @ w)",
        "heads = [f(x) for f in [lambda rows, w=w: rows @ w for w in head_weights]]",
    ],
    ids=["items replaced", "one name unused", "bound early"],
)
def test_what_only_looks_like_a_trap_is_not_blamed(lines):
    source = f"def project_per_head(x, head_weights):\n    {lines}\n    return -np.array(heads)"
    assert verdict_on("project_per_head", source).mistake == "wrong-sign"


@pytest.mark.full
def test_a_test_that_only_reorders_the_future_is_told_so():
    need("torch")
    source = """import torch
def hides_the_future(layer, x):
    layer.eval()
    flipped = {t: layer(torch.cat([x[:, :t], x[:, t:].flip(1)], 1)) for t in range(1, x.shape[1])}
    return all(torch.allclose(output[:, :t], layer(x)[:, :t]) for t, output in flipped.items())
"""
    assert mark([source], [EXERCISES["hides_the_future"]], 0)[0].mistake == "test-only-reorders"


@pytest.mark.full
@pytest.mark.parametrize(
    ("verdict", "mistake", "words"),
    [
        ("return any(same(t) for t in places)", "test-accepts-any-place", "as soon as one place"),
        (
            "ok = True\n    for t in places:\n        ok == same(t)\n    return ok",
            "test-passes-everything",
            "ok == same(t)",
        ),
    ],
)
def test_a_verdict_that_loses_its_comparisons_is_told_so(verdict, mistake, words):
    need("torch")
    source = f"""import torch
def hides_the_future(layer, x):
    layer.eval()
    places = range(1, x.shape[1])
    same = lambda t: torch.allclose(layer(torch.cat([x[:, :t], 1 - x[:, t:]], 1))[:, :t], layer(x)[:, :t])
    {verdict}
"""
    said = mark([source], [EXERCISES["hides_the_future"]], 0)[0]
    assert said.mistake == mistake and words in said.message


@pytest.mark.parametrize(
    ("result", "words"),
    [
        ("weights, top", "Return only the one"),
        ("list(weights.reshape(-1, 1))", "Join the pieces"),
    ],
)
def test_several_things_in_the_place_of_one_are_to_be_picked_from_or_joined(result, words):
    source = f"""def softmax(x):
    top = x.max(-1, keepdims=True)
    weights = np.exp(x - top) / np.exp(x - top).sum(-1, keepdims=True)
    return {result}
"""
    assert words in as_text(verdict_on("softmax", source))


def test_a_check_is_not_mended_by_silencing_it():
    source = """def split_heads(x, num_heads):
    d_model = x.shape[-1]
    rest = num_heads % d_model
    if rest != 0:
        raise ValueError("no even split")
    return x.reshape(*x.shape[:-1], num_heads, d_model // num_heads).swapaxes(-2, -3)
"""
    text = as_text(verdict_on("split_heads", source))
    assert "Your line: rest = num_heads % d_model" in text and "every case passes" not in text


def test_a_result_that_repeats_another_is_not_called_out_of_order():
    source = """def from_torch(in_proj_weight, out_proj_weight):
    d = len(out_proj_weight)
    w_q, w_k, w_v = in_proj_weight[:d].T, in_proj_weight[d : 2 * d].T, in_proj_weight[-2 * d : -d].T
    return w_q, w_k, w_v, out_proj_weight.T
"""
    assert verdict_on("from_torch", source).mistake == "result-repeated"
