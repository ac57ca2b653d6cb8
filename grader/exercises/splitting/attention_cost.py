"""attention_cost: what the number of heads changes, and what it does not."""

from grader.draw import Draw
from grader.exercise import Cases, Exercise, Function, mistake
from manyheads.language import N_


def attention_cost(n: int, d_model: int, num_heads: int) -> tuple[int, int, int]:
    """Parameters of W_Q, W_K and W_V; multiply-adds to project, score and blend; entries in the attention maps."""
    parameters = 3 * d_model**2
    projecting = n * parameters
    attending = 2 * n**2 * d_model
    return parameters, projecting + attending, num_heads * n**2


exercise = Exercise(
    attention_cost,
    takes={"n": "", "d_model": "", "num_heads": ""},
    returns={"parameters": "", "multiply_adds": "", "map_entries": ""},
    stages={
        "parameters": N_("the number of entries in W_Q, W_K and W_V, over all the heads"),
        "projecting": N_("the multiply-adds of the three projections, over all the heads"),
        "attending": N_("the multiply-adds of the scores and the blend, over all the heads"),
        "multiply_adds": N_("the multiply-adds of the projections, the scores and the blend, over all the heads"),
        "map_entries": N_("the number of entries in all the heads' attention maps"),
    },
)


@exercise.group("one head")
def one_head(draw: Draw) -> Cases:
    yield 3, 4, 1
    yield from ((draw.integer(5, 40), draw.integer(41, 99), 1) for _ in range(3))


@exercise.group("several heads", points=2)
def several_heads(draw: Draw) -> Cases:
    yield 5, 6, 2
    yield from ((draw.integer(9, 600), h * draw.integer(9, 64), h) for h in (3, 4, 8))


def changed(**results: Function) -> Function:
    """The reference, with some results recomputed from (right value, n, d_model, h)."""

    def wrong(n: int, d_model: int, h: int) -> tuple[int, ...]:
        right = zip(exercise.returns, attention_cost(n, d_model, h), strict=True)
        return tuple(results[name](value, n, d_model, h) if name in results else value for name, value in right)

    return wrong


def products(count: Function) -> Function:
    """The reference, with `count(n, d_head)` multiply-adds for one head's scores and blend."""
    return changed(multiply_adds=lambda right, n, d, h: 3 * n * d * d + h * count(n, d // h))


mistake(
    "cost-full-width-heads",
    "attention_cost",
    "You count each head as if it were d_model wide, or multiply by num_heads a count that covers them all already. "
    "A head's queries, keys and values have only d_head columns.",
    lambda n, d, h: (h * 3 * d * d, h * attention_cost(n, d, h)[1], h * n * n),
    changed(multiply_adds=lambda right, n, d, h: 3 * n * d * d + 2 * h * n * n * d),
    changed(parameters=lambda right, n, d, h: right * h),
    changed(
        parameters=lambda right, n, d, h: right * h, multiply_adds=lambda right, n, d, h: (3 * h * d + 2 * n) * n * d
    ),
    changed(multiply_adds=lambda right, n, d, h: right * h),
    changed(multiply_adds=lambda right, n, d, h: (3 * h * d + 2 * n) * n * d),
    lambda n, d, h: (h * 3 * d * d, h * attention_cost(n, d, h)[1], n * n),
    changed(multiply_adds=lambda right, n, d, h: 3 * n * d * d + (1 + h) * n * n * d),
)
mistake(
    "cost-of-one-head",
    "attention_cost",
    "Part of your count covers a single head, or a single head's share of the columns. "
    "All num_heads of them do that work, and each reads the whole input.",
    lambda n, d, h: (3 * d * d // h, attention_cost(n, d, h)[1] // h, h * n * n),
    lambda n, d, h: tuple(count // h for count in attention_cost(n, d, h)),
    changed(multiply_adds=lambda right, n, d, h: 3 * n * d * d + 2 * n * n * d // h),
    changed(parameters=lambda right, n, d, h: right // h),
    changed(multiply_adds=lambda right, n, d, h: right // h),
    lambda n, d, h: attention_cost(n, d // h, 1),
)
mistake(
    "cost-one-map",
    "attention_cost",
    "You count one attention map. Each head has its own.",
    changed(map_entries=lambda right, n, d, h: n * n),
)
mistake(
    "cost-wrong-matrix-count",
    "attention_cost",
    "You count the wrong number of projection matrices. There is one each for the queries, the keys and the values.",
    *(lambda n, d, h, c=c: (c * d * d, c * n * d * d + 2 * n * n * d, h * n * n) for c in (1, 2, 4)),
    *(changed(parameters=lambda right, n, d, h, c=c: c * d * d) for c in (1, 4)),
    changed(multiply_adds=lambda right, n, d, h: right - 2 * n * d * d),
    changed(multiply_adds=lambda right, n, d, h: right + n * d * d),
)
mistake(
    "cost-misses-a-product",
    "attention_cost",
    "multiply_adds is short by the whole cost of a product. "
    "There are three stages: the projections, the scores, and the blend of the values.",
    changed(multiply_adds=lambda right, n, d, h: right - n * n * d),
    changed(multiply_adds=lambda right, n, d, h: 3 * n * d * d),
    changed(multiply_adds=lambda right, n, d, h: 2 * n * n * d),
    changed(multiply_adds=lambda right, n, d, h: n * d * d + n * n * d),
)
mistake(
    "cost-counts-twice",
    "attention_cost",
    "You count a multiplication and its addition as two. Together they are one multiply-add.",
    changed(multiply_adds=lambda right, n, d, h: 2 * right),
    changed(multiply_adds=lambda right, n, d, h: 2 * right - 4 * n * d - h * n * n),
)
mistake(
    "cost-heads-read-a-slice",
    "attention_cost",
    "The projections are counted num_heads times too small, as if a head's matrices were d_head by d_head, or "
    "there were one head. Every head reads all d_model input features.",
    lambda n, d, h: (3 * d * d // h, 3 * n * d * d // h + 2 * n * n * d, h * n * n),
    changed(multiply_adds=lambda right, n, d, h: 3 * n * d * d // h + 2 * n * n * d),
)
mistake(
    "cost-parameters-count-tokens",
    "attention_cost",
    "parameters depends on n. "
    "The matrices are the same for a sentence of any length: count the entries of W_Q, and not those of Q.",
    changed(parameters=lambda right, n, d, h: 3 * n * d),
    changed(parameters=lambda right, n, d, h: n * right),
    lambda n, d, h: (3 * n * d, 5 * n * n * d, h * n * n),
)
mistake(
    "cost-counts-biases",
    "attention_cost",
    "parameters includes a bias for each projection. Here a projection is a matrix and nothing else.",
    changed(parameters=lambda right, n, d, h: right + 3 * d),
    lambda n, d, h: (3 * d * (d + 1), 3 * n * d * (d + 1) + 2 * n * n * d, h * n * n),
)
mistake(
    "cost-of-one-token",
    "attention_cost",
    "Part of multiply_adds covers a single token. Each of the n tokens is projected, and each has a query.",
    changed(multiply_adds=lambda right, n, d, h: 3 * d * d + 2 * n * n * d),
    changed(multiply_adds=lambda right, n, d, h: right // n),
    products(lambda n, d_head: 2 * n * d_head),
)
mistake(
    "cost-counts-entries",
    "attention_cost",
    "For at least one product, you count the entries of its result. "
    "Each entry is a sum of many terms, and each term is a multiply-add.",
    changed(multiply_adds=lambda right, n, d, h: 4 * n * d + h * n * n),
    changed(multiply_adds=lambda right, n, d, h: 3 * n * d + 2 * n * n * d),
    products(lambda n, d_head: n * n + n * d_head),
    products(lambda n, d_head: n * n + n * n * d_head),
    products(lambda n, d_head: n * d_head + n * n * d_head),
)
mistake(
    "cost-wrong-product-shapes",
    "attention_cost",
    "At least one product in multiply_adds is counted with the wrong shapes. "
    "Write down both shapes in each of a head's five products. What shape is x, and what shape is a head's map?",
    products(lambda n, d_head: 2 * n * n),
    products(lambda n, d_head: 2 * n * d_head**2),
    products(lambda n, d_head: n * n * d_head + n * d_head**2),
    products(lambda n, d_head: n * n * d_head + n**3),
    products(lambda n, d_head: n * n * d_head + n * n * d_head**2),
    products(lambda n, d_head: 2 * n * n * d_head**2),
    changed(multiply_adds=lambda right, n, d, h: 5 * n * d * d),
    changed(multiply_adds=lambda right, n, d, h: 3 * d**3 + 2 * n * n * d),
)
mistake(
    "cost-counts-softmax",
    "attention_cost",
    "multiply_adds includes work for each entry of the maps, such as the scale or the softmax. "
    "The exercise leaves those out.",
    *(products(lambda n, d_head, c=c: n * n * (2 * d_head + c)) for c in (1, 2, 3)),
)
mistake(
    "cost-wrong-map-size",
    "attention_cost",
    "map_entries does not count a weight for each query and each key in each head. "
    "A map has the same size however narrow its head is.",
    changed(map_entries=lambda right, n, d, h: n * d),
    changed(map_entries=lambda right, n, d, h: h * n * d),
    changed(map_entries=lambda right, n, d, h: n * n * d),
    changed(map_entries=lambda right, n, d, h: d * d // h),
    changed(map_entries=lambda right, n, d, h: h * (n // h) ** 2),
    *(changed(map_entries=lambda right, n, d, h, p=p: h * n**p) for p in (0, 1)),
)
mistake(
    "cost-too-many-maps",
    "attention_cost",
    "You count two or three maps for each head. A head has one: its weights.",
    *(changed(map_entries=lambda right, n, d, h, c=c: c * right) for c in (2, 3)),
)
mistake(
    "cost-leaves-out-pairs",
    "attention_cost",
    "You count only some pairs of tokens. "
    "Here every token is compared with every token, itself included, in both directions and in every head.",
    *(changed(map_entries=lambda right, n, d, h, c=c: h * n * (n + c) // 2) for c in (-1, 1)),
    changed(map_entries=lambda right, n, d, h: h * n * (n - 1)),
    lambda n, d, h: (3 * d * d, 3 * n * d * d + n * (n + 1) * d, h * n * (n + 1) // 2),
    lambda n, d, h: (3 * d * d, 3 * n * d * d + (n * (n + 1) // 2 + n * n) * d, h * n * (n + 1) // 2),
    lambda n, d, h: (3 * d * d, 3 * n * d * d + 2 * n * (n - 1) * d, h * n * (n - 1)),
    lambda n, d, h: (3 * d * d, 3 * n * d * d + 2 * h * (n // h) ** 2 * d, h * (n // h) ** 2),
)
mistake(
    "cost-fixed-head-width",
    "attention_cost",
    "Every head is counted as 64 columns wide. "
    "That holds at full size only: d_head follows from d_model and num_heads.",
    lambda n, d, h: (3 * h * d * 64, h * 64 * n * (3 * d + 2 * n), h * n * n),
)
mistake(
    "cost-counts-matrices",
    "attention_cost",
    "parameters counts the matrices, or their columns. A parameter is one entry of a matrix.",
    changed(parameters=lambda right, n, d, h: 3),
    changed(parameters=lambda right, n, d, h: 3 * h),
    changed(parameters=lambda right, n, d, h: 3 * d),
)
