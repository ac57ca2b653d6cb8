"""Where several lines could be changed, the message points at the one with the slip. The answers are model-written."""

import pytest

from manyheads.checking.grids import as_text
from tests.grading.slip_files import changed, verdict_on

BEST = """def best_head(masses):
    sentences, layers, heads = masses.shape
    record, best = -np.inf, None
    for layer in range(layers):
        for head in range(heads):
            total = masses[:, layer, head].sum()
            average = total / sentences
            if average > record:
                record = average
                best = layer, head
    return best
"""
BYTES = """def cache_bytes(n, layers, num_kv_heads, d_k, d_v, bytes_per_number):
    total = 0
    for _ in range(layers):
        one_layer = 0
        for _head in range(num_kv_heads):
            one_layer += n * (d_k + d_v)
        total += one_layer
    return total * bytes_per_number
"""
COST = """def attention_cost(n, d_model, num_heads):
    width = d_model // num_heads
    parameters = 3 * d_model * d_model
    return parameters, n * parameters + 2 * num_heads * n * n * width, num_heads * n * n
"""
GROUPED = """def grouped_query_attention(x, w_q, w_k, w_v, w_o, num_heads, num_kv_heads, mask=None):
    h, g = num_heads, num_kv_heads
    q, k, v = split_heads(x @ w_q, h), split_heads(x @ w_k, g), split_heads(x @ w_v, g)
    heads, weights = per_head_attention(q, repeat_kv_heads(k, h), repeat_kv_heads(v, h), mask)
    return concat_heads(heads) @ w_o, weights
"""
TORCH = """def from_torch(in_proj_weight, out_proj_weight):
    d = len(out_proj_weight)
    return in_proj_weight[:d].T, in_proj_weight[d : 2 * d].T, in_proj_weight[2 * d :].T, out_proj_weight.T
"""
LINEAR = """def linear_backward(grad_y, x, w):
    total = np.zeros(w.shape)
    for item in np.ndindex(x.shape[:-2]):
        total = total + x[item].T @ grad_y[item]
    return grad_y @ w.T, total
"""
TERMS = """def head_contributions(heads, w_o):
    blocks = np.split(w_o, len(heads))
    return np.array([head @ block for head, block in zip(heads, blocks)])
"""
FILLED = """def head_contributions(heads, w_o):
    blocks, terms = np.split(w_o, len(heads)), np.zeros((*heads.shape[:2], w_o.shape[1]))
    for j in range(len(heads)):
        terms[j] = heads[j] @ blocks[j]
    return terms
"""
LOOP = """def loop_over_heads(q, k, v):
    outputs, maps = [], []
    for i in range(len(q)):
        output, weights = attention(q[i], k[i], v[i])
        outputs.append(output)
        maps.append(weights)
    return np.array(outputs), np.array(maps)
"""
CAUSAL = """def causal_mask(n):
    mask = np.zeros((n, n), bool)
    for i in range(n):
        mask[i, : i + 1] = True
    return mask
"""
OFF = """def switch_off(weight, keep):
    result, width = weight.copy(), weight.shape[1] // len(keep)
    for i in range(len(keep)):
        if not keep[i]:
            result[:, i * width : (i + 1) * width] = 0
    return result
"""
PROJECT = """def project_per_head(x, head_weights):
    matrices = []
    for i in range(len(head_weights)):
        matrices.append(head_weights[i])
    heads = np.zeros((len(matrices), len(x), head_weights.shape[-1]))
    for j in range(len(matrices)):
        heads[j] = x @ matrices[j]
    return heads
"""
COLUMNS = """def head_columns(x, num_heads, i):
    parts = []
    for j in range(num_heads):
        parts.append(np.split(x, num_heads, -1)[j])
    return parts[i]
"""
# A right answer, a slip in it, what has to be said, and what must not be.
CASES = {
    "two lines that disagree are both shown": (
        BEST.replace("masses[:,", "masses[:sentences,"),
        "record = average -> record = total",
        "The line is: record = total",
        "Your line: best",
    ),
    "a change that leaves a variable unused comes second": (
        BEST,
        "record = average -> record = total",
        "Your line: record = total",
        "does not belong",
    ),
    "the inner total is the one to reset": (
        BYTES,
        r"        one_layer = 0\n ->  && total = 0 -> total = 0\n    one_layer = 0",
        "Your line: one_layer = 0",
        "total = 0",
    ),
    "a right formula for a size is left alone": (
        COST,
        "num_heads * n * n * width -> n * n * width && 3 * d_model * d_model -> 3 * d_model * width",
        "covers a single head",
        "Your line: width",
    ),
    "only the places that need the change are named": (
        GROUPED,
        "repeat_kv_heads(v, h) -> v",
        "has to go through `repeat_kv_heads`",
        "`split_heads(x @ w_q, h)`",
    ),
    "every place that needs the change is named": (
        TORCH,
        "[d : 2 -> [d + 1 : 2 && [2 * d :] -> [2 * d + 1 :]",
        "The same goes for `2 * d + 1`",
        "does not explain",
    ),
    "no term is added to cancel another": (
        LINEAR,
        "np.zeros(w.shape) -> w.copy()",
        "starts from `w.copy()`",
        "leaves out",
    ),
    "loops that are not paired": (
        TERMS,
        "for head, block in zip(heads, blocks) -> for head in heads for block in blocks",
        "use zip",
        "wrong shape",
    ),
    "a list outlives the call": (
        LOOP,
        r"    outputs, maps = [], []\n ->  && def loop -> outputs, maps = [], []\ndef loop",
        "what earlier calls put there",
        "stopped with an error",
    ),
    "a method without its brackets": (TORCH, "out_proj_weight.T -> out_proj_weight.transpose", "never called", "type:"),
    "a rounded result, and more is wrong": (
        TERMS,
        "head @ block for -> np.round(np.cos(np.sin(head)) @ block, 1) for",
        "the `round` does not belong",
        "not a mistake",
    ),
    "a loop that is right on small cases only": (CAUSAL, "range(n) -> range(n - 1)", "`n - 1`", "not a mistake"),
    "every pass fills the whole result": (FILLED, "terms[j] = -> terms[:] =", "`:` stands where `j`", "added to"),
    "a late start is no wrong sign": (
        PROJECT,
        "for j in range(len(matrices)) -> for j in range(i, len(matrices))",
        "at its start",
        "sign",
    ),
    "a term that is too much is not called missing": (
        LINEAR,
        "grad_y @ w.T -> np.sum([x, grad_y @ w.T], axis=0)",
        "is off by `x`",
        "leaves out",
    ),
    "a comparison for an assignment": (CAUSAL, "] = True -> ] == True", "a single =", "not a mistake"),
    "identity for equality": (OFF, "not keep[i] -> keep[i] is False", "`keep[i] is False`", "not a mistake"),
    "a counter of a finished loop": (
        PROJECT,
        "x @ matrices[j] -> np.cos(np.sin(x)) @ matrices[i]",
        "only an earlier loop sets",
        "not a mistake",
    ),
    "a counter hides an argument": (COLUMNS, "for j -> for i && [j] -> [i]", "that argument is lost", "needs i"),
    "one array under two names": (
        LOOP,
        r"outputs, maps = [], [] -> outputs = []\n    maps = outputs",
        "Your line: maps = outputs",
        "stopped with an error",
    ),
    "a total is overwritten, and more is wrong": (
        LINEAR,
        "total + x[item].T -> np.cos(np.sin(x[item].T))",
        "`total` is replaced by",
        "started afresh",
    ),
    "fractions go into integers, and more is wrong": (
        PROJECT,
        "shape[-1])) -> shape[-1]), int) && x @ -> np.cos(np.sin(x)) @",
        "array of integers",
        "not a mistake",
    ),
    "a right value is never used": (
        GROUPED,
        r"    return concat_heads(heads) @ w_o ->     joined = concat_heads(heads)\n    return np.cos(np.sin(x)) @ w_o",
        "Nothing reads `joined`",
        "not a mistake",
    ),
}


def said_of(source):
    return verdict_on(source.partition("def ")[2].partition("(")[0], source)


@pytest.mark.parametrize(("right", "slip", "words", "false_words"), CASES.values(), ids=CASES)
def test_the_slip_is_named(right, slip, words, false_words):
    assert said_of(right)
    said = as_text(said_of(changed(right, slip)))
    assert words in said and false_words not in said


def test_caches_that_start_as_one_array_and_are_replaced_are_not_blamed():
    source = """def generate(ids, count, model):
    keys = values = model["empty_cache"]
    written = []
    for _ in range(count):
        logits, keys, values = llama_logits(ids, keys, values, model)
        ids = np.array([logits[0].argmax()])
        written.append(ids[0])
    return np.array(written)
"""
    verdict = said_of(source)
    assert not verdict and "two names" not in as_text(verdict)


def test_results_are_not_called_out_of_order_when_their_names_fit():
    swapped_later = changed(
        LOOP, "outputs.append(output) -> outputs.append(weights) && maps.append(weights) -> maps.append(output)"
    )
    assert "In which order" not in as_text(said_of(swapped_later))
    assert "Your line: weights, output =" in as_text(said_of(changed(LOOP, "output, weights = -> weights, output =")))
