"""decode_step: one new token, and a cache of the keys and values before it."""

from typing import Any

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.concat_and_w_o.concat_heads import concat_heads
from grader.exercises.concat_and_w_o.multi_head_attention import (
    MATRICES,
    NOT_INHERITED,
    eye,
    matrices,
    multi_head_attention,
    project_in,
    project_out,
    with_matrices,
)
from grader.exercises.per_head.per_head_attention import per_head_attention
from grader.exercises.splitting.split_heads import split_heads
from manyheads.language import N_


def decode_step(
    x_new: Array, k_cache: Array, v_cache: Array, w_q: Array, w_k: Array, w_v: Array, w_o: Array, num_heads: int
) -> tuple[Array, Array, Array]:
    """x_new (..., 1, d_model), caches (..., h, t, d_head) -> output like x_new, caches (..., h, t + 1, d_head)"""
    q, k_new, v_new = (split_heads(project_in(x_new, w), num_heads) for w in (w_q, w_k, w_v))
    k, v = grow_cache(k_cache, k_new), grow_cache(v_cache, v_new)
    return project_out(concat_heads(read_cache(q, k, v)), w_o), k, v


def grow_cache(cache: Array, new: Array) -> Array:
    return np.concatenate([cache, new], axis=-2)


def read_cache(q: Array, k: Array, v: Array) -> Array:
    return per_head_attention(q, k, v)[0]


exercise = Exercise(
    decode_step,
    takes={
        "x_new": "... 1 d_model",
        "k_cache": "... h t d_head",
        "v_cache": "... h t d_head",
        **MATRICES,
        "num_heads": "",
    },
    returns={"output": "... 1 d_model", "k_cache": "... h t+1 d_head", "v_cache": "... h t+1 d_head"},
    leave_out=(*NOT_INHERITED, "mask-causal-by-default"),  # which is decode-masked-as-first-token here
    stages={
        "output": N_("the layer's output for the new token, which attends to all earlier tokens and to itself"),
        "k_cache": N_("the cached keys, with the new token's key after them"),
        "v_cache": N_("the cached values, with the new token's value after them"),
    },
)


def step(draw: Draw, *shape: int) -> tuple[Any, ...]:
    """The arguments for caches of shape (..., h, t, d_head)."""
    *batch, h, _t, d_head = shape
    x_new = draw.normal(*batch, 1, h * d_head)
    return x_new, draw.normal(*shape), draw.normal(*shape), *matrices(draw, h * d_head), h


@exercise.group("a cache with tokens in it", points=2)
def filled(draw: Draw) -> Cases:
    yield from (step(draw, *shape) for shape in [(2, 3, 2), (2, 4, 3), (3, 5, 2), (3, 3, 3), (2, 1, 3), (1, 2, 5)])


@exercise.group("the first token")
def empty(draw: Draw) -> Cases:
    yield from (step(draw, *shape) for shape in [(2, 0, 3), (3, 0, 2)])


@exercise.group("batched")
def batched(draw: Draw) -> Cases:
    yield from (step(draw, *shape) for shape in [(4, 2, 5, 3), (2, 2, 2, 2), (2, 3, 2, 3, 2)])


def with_caches(change: Function) -> Function:
    """The right output, with `change` applied to each cache that is returned."""

    def wrong(right: Function, *args: Any) -> tuple[Array, Array, Array]:
        output, k, v = right(*args)
        return output, change(k), change(v)

    return wrong


def with_one_prepended(keys: bool) -> Function:
    """The new row goes to the front of the keys only, or of the values only."""

    def wrong(right: Function, x_new: Array, *args: Any) -> tuple[Array, Array, Array]:
        _, k, v = right(x_new, *args)
        _, _, w_q, _, _, w_o, num_heads = args
        k, v = (np.roll(k, 1, axis=-2), v) if keys else (k, np.roll(v, 1, axis=-2))
        return concat_heads(read_cache(split_heads(x_new @ w_q, num_heads), k, v)) @ w_o, k, v

    return wrong


def reprojected(raw: bool) -> Function:
    """The caches go through w_k and w_v at every step. They gain the token itself if `raw`, or its key and value."""

    def wrong(right: Function, x_new: Array, k_cache: Array, v_cache: Array, *args: Any) -> tuple[Array, ...]:
        w_q, w_k, w_v, w_o, h = args
        entering = (eye(w_k), eye(w_v)) if raw else (w_k, w_v)
        _, *caches = right(x_new, k_cache, v_cache, w_q, *entering, w_o, h)
        k, v = (split_heads(concat_heads(cache) @ w, h) for cache, w in zip(caches, (w_k, w_v), strict=True))
        return concat_heads(read_cache(split_heads(x_new @ w_q, h), k, v)) @ w_o, *caches

    return wrong


def with_first_output(make: Function) -> Function:
    """While the caches are empty, the output is `make(x_new, v)`."""

    def wrong(right: Function, x_new: Array, *args: Any) -> tuple[Array, Array, Array]:
        output, k, v = right(x_new, *args)
        return output if k.shape[-2] > 1 else make(x_new, v), k, v

    return wrong


def cache_and_self_apart(q: Array, k: Array, v: Array) -> Array:
    return v[..., -1:, :] + (read_cache(q, k[..., :-1, :], v[..., :-1, :]) if k.shape[-2] > 1 else 0)


def cache_as_tokens(which: int) -> Function:
    def wrong(right: Function, x_new: Array, *args: Any) -> tuple[Array, ...]:
        text = np.concatenate([concat_heads(args[which]), x_new], axis=-2)
        return multi_head_attention(text, *args[2:])[0][..., -1:, :], *right(x_new, *args)[1:]

    return wrong


mistake(
    "decode-skips-itself",
    "read_cache",
    "The new token attends to the earlier tokens but not to itself. "
    "Does the cache grow before the attention, or after it?",
    lambda q, k, v: read_cache(q, k[..., :-1, :], v[..., :-1, :]),
    lambda q, k, v: read_cache(q, k[..., :-1, :], v[..., :-1, :]) if k.shape[-2] > 1 else v,
)
mistake(
    "decode-ignores-cache",
    "read_cache",
    "The output is made from the new token's own value alone, as if it attended only to itself. "
    "Its query has to meet all the keys, and blend all the values, the cached ones too.",
    lambda q, k, v: v[..., -1:, :],
)
mistake(
    "decode-masked-as-first-token",
    "read_cache",
    "The new token sees token 0 and nothing else, as row 0 of a causal mask would have it. "
    "But it is the last token. Which keys may the last token see?",
    lambda q, k, v: v[..., :1, :],
)
mistake(
    "decode-square-mask",
    "read_cache",
    "The output has a row for every cached token, as happens when a square mask is broadcast against a single query. "
    "There is only one query here. Does it need a mask at all?",
    lambda q, k, v: per_head_attention(q, k, v, np.tri(k.shape[-2], dtype=bool))[0],
)
mistake(
    "decode-returns-old-cache",
    "decode_step",
    "The output is right, but the caches come back as they went in, so the next step would not know of this token.",
    with_caches(lambda cache: cache[..., :-1, :]),
)
mistake(
    "decode-returns-new-row-only",
    "decode_step",
    "The output is right, but the caches that come back hold the new token alone. "
    "The next step needs the earlier ones too.",
    with_caches(lambda cache: cache[..., -1:, :]),
)
mistake(
    "decode-returns-joined-cache",
    "decode_step",
    "The output is right, but the caches come back with their heads concatenated. "
    "They should stay split, as they came in.",
    with_caches(concat_heads),
)
mistake(
    "decode-prepends",
    "grow_cache",
    "The new key and value go in front of the old ones. The output does not show it, "
    "but row i of a cache should belong to token i.",
    lambda cache, new: grow_cache(new, cache),
)
mistake(
    "decode-prepends-to-one-cache",
    "decode_step",
    "One cache gets its new row at the front and the other at the end, so keys are paired with the wrong values. "
    "Row i of both caches should belong to token i.",
    with_one_prepended(keys=True),
    with_one_prepended(keys=False),
)
mistake(
    "decode-drops-oldest",
    "grow_cache",
    "The cache loses a token for each one that it gains. It should keep them all, and grow by one row.",
    lambda cache, new: grow_cache(cache[..., 1:, :], new),
    lambda cache, new: grow_cache(cache[..., :-1, :], new),
)
mistake(
    "decode-mixes-up-caches",
    "decode_step",
    "A new row joins the wrong cache, or one cache is used twice. "
    "Follow k_cache and v_cache through your code separately.",
    lambda right, x, k, v, *rest: right(x, v, k, *rest),
    lambda right, x, k, v, *rest: right(x, k, k, *rest),
    lambda right, x, k, v, *rest: right(x, v, v, *rest),
)
mistake(
    "decode-mixes-up-projections",
    "decode_step",
    "The new token's query, key or value is made by the wrong matrix, or is used in another's place. "
    "Follow each of the three from its matrix to the cache or the attention that gets it.",
    with_matrices(lambda q, k, v, o: (k, q, v, o)),
    with_matrices(lambda q, k, v, o: (q, v, k, o)),
    with_matrices(lambda q, k, v, o: (q, k, k, o)),
    with_matrices(lambda q, k, v, o: (q, v, v, o)),
    with_matrices(lambda q, k, v, o: (q, q, v, o)),
)
mistake(
    "decode-projects-the-cache",
    "decode_step",
    "The cached rows go through w_k and w_v. They are keys and values already, "
    "and that is the work that a cache saves: only the new token is projected.",
    reprojected(raw=True),
    reprojected(raw=False),
    cache_as_tokens(0),
    cache_as_tokens(1),
    inherited=False,
)
mistake(
    "decode-caches-raw-token",
    "decode_step",
    "The new token joins the caches as it is. They hold keys and values, so it has to be projected first.",
    with_matrices(lambda q, k, v, o: (q, eye(k), eye(v), o)),
    with_matrices(lambda q, k, v, o: (eye(q), eye(k), eye(v), o)),
    inherited=False,
)
mistake(
    "decode-inserts-before-last",
    "grow_cache",
    "The new row goes in before the last cached row, and not after it. An insertion at -1 does that. "
    "Row i of a cache should belong to token i.",
    lambda cache, new: np.concatenate([cache[..., :-1, :], new, cache[..., -1:, :]], axis=-2),
    inherited=False,
)
mistake(
    "decode-adds-numbers",
    "grow_cache",
    "The new key and value are added to the numbers of every cached row. On arrays, + does not append. "
    "Each cache should grow by one row.",
    lambda cache, new: cache + new,
    inherited=False,
)
mistake(
    "decode-cache-resized",
    "grow_cache",
    "The cache is enlarged by a resize, which refills it in flat order, so old rows move from one head to another. "
    "Every head must keep its own rows.",
    lambda cache, new: grow_cache(np.resize(cache, grow_cache(cache, new).shape)[..., :-1, :], new),
    inherited=False,
)
mistake(
    "decode-attends-in-two-parts",
    "read_cache",
    "The new token attends to the cache and to itself separately, and the two results are combined. "
    "Its own key has to compete with the cached ones, in one softmax.",
    cache_and_self_apart,
    lambda q, k, v: cache_and_self_apart(q, k, v) / min(2, k.shape[-2]),
    inherited=False,
)
mistake(
    "decode-counts-itself-twice",
    "read_cache",
    "The caches are right, but the attention sees the new token twice. Once the caches have grown, "
    "it is already in them.",
    lambda q, k, v: read_cache(q, grow_cache(k, k[..., -1:, :]), grow_cache(v, v[..., -1:, :])),
    inherited=False,
)
mistake(
    "decode-first-token-apart",
    "decode_step",
    "The output is wrong only when the caches are empty. The first token needs no special case: it attends to itself, "
    "and goes through the whole layer like any other.",
    with_first_output(lambda x_new, v: x_new),
    with_first_output(lambda x_new, v: 0 * x_new),
    with_first_output(lambda x_new, v: concat_heads(v)),
    inherited=False,
)
