"""cache_bytes: the memory that a model's KV cache takes."""

from grader.draw import Draw
from grader.exercise import Cases, Exercise, mistake
from manyheads.language import N_


def cache_bytes(n: int, layers: int, num_kv_heads: int, d_k: int, d_v: int, bytes_per_number: int) -> int:
    """Every layer keeps a key and a value for each token, in each of its key-value heads."""
    return n * layers * num_kv_heads * (d_k + d_v) * bytes_per_number


exercise = Exercise(
    cache_bytes,
    takes=dict.fromkeys(("n", "layers", "num_kv_heads", "d_k", "d_v", "bytes_per_number"), ""),
    returns={"size": ""},
    stages={"size": N_("the bytes for a key and a value of every token, in every key-value head of every layer")},
)


def counts(draw: Draw) -> tuple[int, int, int]:
    """n, layers and num_kv_heads, from ranges that do not meet."""
    return draw.integer(50, 400), draw.integer(13, 40), draw.integer(5, 12)


@exercise.group("keys as wide as values")
def equal_widths(draw: Draw) -> Cases:
    yield 3, 5, 7, 10, 10, 2
    yield from ((*counts(draw), d, d, size) for d, size in [(64, 2), (128, 1), (draw.integer(41, 99), 4)])


@exercise.group("keys and values of different widths")
def different_widths(draw: Draw) -> Cases:
    yield from ((*counts(draw), draw.integer(65, 128), draw.integer(9, 64), size) for size in (2, 4))
    yield *counts(draw), draw.integer(9, 64), draw.integer(65, 128), 1
    yield 1, draw.integer(13, 80), 1, draw.integer(200, 600), 0, 2


mistake(
    "cache-keys-or-values-only",
    "cache_bytes",
    "You count the keys or the values, but not both. Look at what decode_step returns.",
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, d_k, 0, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, 0, d_v, size),
)
mistake(
    "cache-one-width-doubled",
    "cache_bytes",
    "You take keys and values to be equally wide. They often are, but here each has a width of its own.",
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, d_k, d_k, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, d_v, d_v, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, 2 * max(d_k, d_v), 0, size),
)
mistake(
    "cache-counted-twice",
    "cache_bytes",
    "Your size is twice what it should be. If both widths are in your formula, it needs no further factor of 2.",
    lambda *args: 2 * cache_bytes(*args),
)
mistake(
    "cache-holds-queries",
    "cache_bytes",
    "You count a query for each token as well. A query is used once, in its own step, and is not kept.",
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, 2 * d_k, d_v, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, 2 * d_k, d_k, size),
)
mistake(
    "cache-widths-multiplied",
    "cache_bytes",
    "You multiply the key's width by the value's. They are two separate vectors, stored side by side.",
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, d_k * d_v, 0, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, d_k * d_v, d_k * d_v, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, g * d_k * d_v, 0, size),
)
mistake(
    "cache-of-one-layer",
    "cache_bytes",
    "You count one layer. Each layer makes its own keys and values, so each has its own cache.",
    lambda n, layers, *rest: cache_bytes(n, 1, *rest),
)
mistake(
    "cache-of-one-head",
    "cache_bytes",
    "You count one head. d_k and d_v are the widths within a head, and the cache holds num_kv_heads of them.",
    lambda n, layers, g, *rest: cache_bytes(n, layers, 1, *rest),
)
mistake(
    "cache-wrong-token-count",
    "cache_bytes",
    "Your size does not grow in step with n. Each token adds one row to the cache, and no attention map is kept.",
    lambda n, *rest: cache_bytes(1, *rest),
    lambda n, *rest: cache_bytes(n * n, *rest),
    lambda n, *rest: cache_bytes(n * (n + 1) // 2, *rest),
)
mistake(
    "cache-in-wrong-unit",
    "cache_bytes",
    "The size is off by a factor, as it is in another unit, or with a fixed size for each number. "
    "The answer is in bytes, and one number takes bytes_per_number of them.",
    lambda *args: cache_bytes(*args) // args[-1],
    lambda *args: cache_bytes(*args) // args[-1] * 2,
    *(lambda *args, c=c: cache_bytes(*args) * c for c in (8, 1 / 8, 1 / 1024)),
)
mistake(
    "cache-one-number-each",
    "cache_bytes",
    "You count a key or a value as one number. Each is a vector, with a width of its own.",
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n, layers, g, 1, 1, size),
    inherited=False,
)
mistake(
    "cache-counts-matrices",
    "cache_bytes",
    "You count the matrices that make the keys and values. Those are the model's parameters. "
    "The cache holds what they made, for each of the n tokens.",
    lambda n, layers, g, d_k, d_v, size: cache_bytes(g * d_k, layers, g, d_k, d_v, size),
    lambda n, layers, g, d_k, d_v, size: cache_bytes(n + g * d_k, layers, g, d_k, d_v, size),
    inherited=False,
)
mistake(
    "cache-of-one-row",
    "cache_bytes",
    "You count one token in one head, or in one layer, and stop there. The cache has such a row for every token, "
    "in every key-value head of every layer.",
    lambda n, layers, g, *rest: cache_bytes(1, 1, 1, *rest),
    lambda n, layers, g, *rest: cache_bytes(1, 1, g, *rest),
    inherited=False,
)
