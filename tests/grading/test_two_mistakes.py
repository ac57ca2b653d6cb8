"""An answer with two mistakes is told of one that it has, and never of one that it has not."""

import random
from itertools import combinations, groupby

import pytest

from manyheads.checking.grids import as_text
from manyheads.checking.rules.known import NOT_ALL
from tests.grading.slip_files import changed, slips, verdict_on

TWO = {
    "both are mended, and neither shows by itself": (
        "def best_head(masses):\n    means = masses.mean(-1)\n    return np.unravel_index(means.argmin(), means.shape)",
        "wrong-operation",
    ),
    "the other is the form of the result": (
        "def project_per_head(x, head_weights):\n    return [x * w for w in head_weights]",
        "wrong-operation",
    ),
    "a catalogued mistake is left": (
        """def concat_heads(x):
    joined = x[..., 0, :, :]
    for i in range(1, x.shape[-3] - 1):
        joined = joined + x[..., i, :, :]
    return joined""",
        "extra-step",
    ),
}


@pytest.mark.parametrize(("source", "mistake"), TWO.values(), ids=TWO)
def test_one_of_two_mistakes_is_named_and_more_is_said_to_be_wrong(source, mistake):
    verdict = verdict_on(source[4 : source.index("(")], source)
    assert verdict.mistake == mistake and NOT_ALL in as_text(verdict)


def test_a_formula_that_two_changes_rewrite_is_named_as_a_whole():
    """The first alone would ask for `n * 2`."""
    source = "def cache_bytes(n, layers, g, d_k, d_v, size):\n    return n**2 * layers * g * (d_k + d_v)"
    verdict = verdict_on("cache_bytes", source)
    assert verdict.mistake == "wrong-expression" and "It is `n**2`." in as_text(verdict)


def test_a_result_in_anothers_place_is_named_whatever_else_is_wrong():
    source = """def attention_backward(grad_output, q, k, v, weights):
    grad_scores = softmax_backward(weights, grad_output @ v.swapaxes(-1, -2)) / np.sqrt(q.shape[-1])
    return weights.swapaxes(-1, -2) @ grad_output, grad_scores @ k, grad_scores.swapaxes(-1, -2) @ q
"""
    assert "In the place of grad_q you return grad_v." in as_text(verdict_on("attention_backward", source))


# Each has one mistake. Some change turns it into a catalogued one, or makes a stage appear, and is no repair.
ONE = {
    "the mask is skipped": (
        """def per_head_attention(q, k, v, mask=None):
    scores = head_scores(q, k)
    if mask is not None:
        scores = np.where(mask, scores, scores.min() - 0.37 * scores.std())
    return softmax(scores) @ v, softmax(scores)""",
        "`mask is not None`",
    ),
    "an array is levelled": (
        """def softmax(x):
    size = np.maximum(np.abs(np.where(np.isfinite(x), x, 0)).mean(axis=-1, keepdims=True), 1)
    z = np.exp(np.tanh(x / size))
    return z / z.sum(axis=-1, keepdims=True)""",
        "minimum",
    ),
    "a right case is lost": (
        """def linear_backward(grad_y, x, w):
    return grad_y @ w.T, np.einsum("bni,bno->io", x, grad_y)""",
        "one more axis",
    ),
    "what raises is dropped": (
        """def bert_attention(x, params, num_heads):
    q = x @ params["query"]["weight"].T + params["query.bias"]
    k, v = (x @ params[f"{name}.weight"].T + params[f"{name}.bias"] for name in ("key", "value"))
    heads, weights = per_head_attention(*(split_heads(part, num_heads) for part in (q, k, v)))
    return concat_heads(heads) @ params["output.weight"].T + params["output.bias"], weights""",
        "does not belong",
    ),
}


@pytest.mark.parametrize(("source", "false_words"), ONE.values(), ids=ONE)
def test_a_change_that_goes_round_the_mistake_is_not_reported(source, false_words):
    verdict = verdict_on(source[4 : source.index("(")], source)
    assert not verdict and false_words not in " ".join(verdict.finding.details)


def pairs_of_slips(count):
    """Two slips that the search places, on different lines of one answer."""
    found = []
    for right, group in groupby(slips(), key=lambda slip: slip.right):
        placed = [s for s in group if s.expected.startswith(("wrong-", "missing-", "extra-")) and "\\n" not in s.change]
        for a, b in combinations(placed, 2):
            first, second = (set(right.splitlines()) - set(slip.source.splitlines()) for slip in (a, b))
            if not first & second:
                found.append((a.exercise, right, changed(a.source, b.change)))
    return random.Random(0).sample(found, count)


@pytest.mark.full
def test_of_two_slips_a_line_with_one_is_shown():
    shown = []
    for name, right, source in pairs_of_slips(60):
        verdict = verdict_on(name, source)
        lines = [line.removeprefix("Your line: ") for line in verdict.explanation if line.startswith("Your line")]
        if lines and NOT_ALL in as_text(verdict):
            shown.append(not set(lines) <= set(map(str.strip, right.splitlines())))
    assert len(shown) >= 20 and sum(shown) >= 0.9 * len(shown)
