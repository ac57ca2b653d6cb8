"""llama_logits: the whole model, from token ids to a score for each possible next token."""

from functools import partial
from typing import Any

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.language_model.llama_attention import Params, attention_params, with_params
from grader.exercises.language_model.llama_block import llama_block, other_params
from grader.exercises.language_model.rms_norm import rms_norm
from grader.exercises.modern_heads.decode_step import grow_cache
from grader.exercises.parts import inside
from grader.exercises.positions.position_angles import position_angles
from grader.exercises.positions.rotary_step import next_position
from grader.exercises.positions.sinusoidal_encoding import sinusoidal_encoding
from manyheads.language import N_

VOCABULARY = 11


def llama_logits(ids: Array, k_caches: Array, v_caches: Array, model: Params) -> tuple[Array, ...]:
    """ids (n,), caches (layers, g, t, d_head) -> logits (n, vocabulary), caches (layers, g, t + n, d_head)"""
    turn = position_angles(new_positions(k_caches, len(ids)), k_caches.shape[-1], model["base"])
    embedded = model["embedding"][ids]
    x, k, v = through_blocks(embedded, turn, k_caches, v_caches, model["layers"])
    return read_out(x, model["final_gain"], model["embedding"]), k, v


def new_positions(cache: Array, n: int) -> Array:
    return next_position(cache) + np.arange(n)


def through_blocks(x: Array, turn: Array, k_caches: Array, v_caches: Array, layers: list[Params]) -> tuple[Array, ...]:
    keys, values = [], []
    for layer, params in enumerate(layers):
        x, k, v = llama_block(x, turn, k_caches[layer], v_caches[layer], params)
        keys.append(k)
        values.append(v)
    return x, np.array(keys), np.array(values)


def read_out(x: Array, gain: Array, embedding: Array) -> Array:
    final = rms_norm(x, gain)
    return final @ embedding.T


CACHES, GROWN = "layers g t d_head", "layers g t+n d_head"
exercise = Exercise(
    llama_logits,
    takes={"ids": "n", "k_caches": CACHES, "v_caches": CACHES, "model": ""},
    returns={"logits": "n vocabulary", "k_caches": GROWN, "v_caches": GROWN},
    stages={
        "position_angles": N_("the angles at the new tokens' positions"),
        "embedded": N_("the embeddings of the new tokens"),
        "final": N_("the stream after the last block and the last norm"),
        "logits": N_("the dot product of each new token's final vector with every embedding in the vocabulary"),
        "k_caches": N_("every layer's grown cache of keys, stacked along a first axis"),
        "v_caches": N_("every layer's grown cache of values, stacked along a first axis"),
        "new_stream": N_("the stream as a block returns it"),
    },
    leave_out=inside(llama_block, position_angles, but=("angles-fixed-base",)),
)


def tiny_model(draw: Draw, layers: int, h: int, g: int, d_head: int) -> Params:
    """The embeddings are small, so that what the blocks add decides the next token."""
    d_model = h * d_head
    return {
        "embedding": draw.normal(VOCABULARY, d_model, scale=0.5),
        "layers": [attention_params(draw, h, g, d_head) | other_params(draw, d_model) for _ in range(layers)],
        "final_gain": draw.normal(d_model),
        "base": draw.integer(20, 90),
        "empty_cache": np.zeros((layers, g, 0, d_head)),
    }


def case(draw: Draw, n: int, t: int, layers: int, h: int, g: int, d_head: int) -> tuple[Any, ...]:
    ids = np.array(draw.positions(n, VOCABULARY))
    return ids, *draw.normal(2, layers, g, t, d_head), tiny_model(draw, layers, h, g, d_head)


@exercise.group("a prompt, with an empty cache", points=2)
def prompt(draw: Draw) -> Cases:
    yield from (case(draw, *sizes) for sizes in [(3, 0, 2, 1, 1, 4), (2, 0, 3, 2, 1, 2)])


@exercise.group("new tokens after a cache", points=2)
def cached(draw: Draw) -> Cases:
    yield from (case(draw, *sizes) for sizes in [(1, 3, 2, 1, 1, 4), (2, 5, 2, 2, 1, 4), (1, 4, 3, 2, 2, 2)])


def model_with(
    positions: Function = lambda ids, at: at,
    embed: Function = lambda ids, at, model: model["embedding"][ids],
    finish: Function = read_out,
) -> Function:
    """The model with some of its parts replaced. `at` holds the new tokens' true positions."""

    def wrong(ids: Array, k: Array, v: Array, model: Params) -> tuple:
        at = new_positions(k, len(ids))
        turn = position_angles(positions(ids, at), k.shape[-1], model["base"])
        x, k, v = through_blocks(embed(ids, at, model), turn, k, v, model["layers"])
        return finish(x, model["final_gain"], model["embedding"]), k, v

    return wrong


def with_encoding(ids: Array, at: Array, model: Params) -> Array:
    return model["embedding"][ids] + sinusoidal_encoding(at, model["embedding"].shape[1])


def normalised_first(ids: Array, at: Array, model: Params) -> Array:
    return rms_norm(model["embedding"][ids], model["final_gain"])


def caches_handed_on(x: Array, turn: Array, k: Array, v: Array, layers: list[Params]) -> tuple:
    k, v = k[0], v[0]
    for params in layers:
        x, k, v = llama_block(x, turn, k, v, params)
    return x, k, v


def grown_again(right: Function, ids: Array, k_caches: Array, v_caches: Array, model: Params) -> tuple:
    logits, k, v = right(ids, k_caches, v_caches, model)
    return logits, grow_cache(k_caches, k), grow_cache(v_caches, v)


def each_from_embeddings(x: Array, turn: Array, k: Array, v: Array, layers: list[Params]) -> tuple:
    streams, keys, values = zip(*map(partial(llama_block, x, turn), k, v, layers), strict=True)
    return streams[-1], np.array(keys), np.array(values)


def added_twice(x: Array, turn: Array, k: Array, v: Array, layers: list[Params]) -> tuple:
    keys, values = [], []
    for layer in zip(k, v, layers, strict=True):
        stream, new_k, new_v = llama_block(x, turn, *layer)
        x = x + stream
        keys.append(new_k)
        values.append(new_v)
    return x, np.array(keys), np.array(values)


def with_result(logits: Function = np.asarray, caches: Function = np.asarray) -> Function:
    def wrong(right: Function, *args: Any) -> tuple:
        scores, k, v = right(*args)
        return logits(scores), caches(k), caches(v)

    return wrong


def probabilities(logits: Array) -> Array:
    return np.exp(logits) / np.exp(logits).sum(axis=-1, keepdims=True)


def unit(rows: Array) -> Array:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


mistake(
    "logits-ids-as-positions",
    "llama_logits",
    "The angles are made from the ids. An id says which token this is, and a position says where it stands.",
    model_with(positions=lambda ids, at: ids),
    model_with(positions=lambda ids, at: at[0] + ids),
)
mistake(
    "logits-one-position-for-all",
    "new_positions",
    "All the new tokens get one position, which suits only a single token. Each stands one further on than the last.",
    lambda cache, n: np.array([cache.shape[-2]]),
    lambda cache, n: np.array([cache.shape[-2] + n - 1]),
)
mistake(
    "logits-layers-not-chained",
    "through_blocks",
    "Every block is given the embeddings. Each should get the stream that the block before it returned.",
    each_from_embeddings,
    lambda x, *rest: (x, *each_from_embeddings(x, *rest)[1:]),
)
mistake(
    "logits-residual-added-twice",
    "through_blocks",
    "A block's result is added to the stream. The block has done the adding already, and returns the new stream.",
    added_twice,
)
mistake(
    "logits-layers-share-cache",
    "through_blocks",
    "Every block reads the same layer's cache. Each layer has its own keys and values.",
    *(
        lambda right, x, turn, k, v, layers, i=i: right(x, turn, k[[i] * len(k)], v[[i] * len(k)], layers)
        for i in (0, -1)
    ),
)
mistake(
    "logits-layers-missed",
    "through_blocks",
    "Not every layer is run with its own parameters, in order. Print which layer's parameters each pass uses.",
    lambda right, x, turn, k, v, layers: right(x, turn, k, v, layers[:1]),
    lambda right, x, turn, k, v, layers: right(x, turn, k, v, layers[:-1]),
    lambda right, x, turn, k, v, layers: right(x, turn, k, v, layers[:1] * len(layers)),
    lambda right, x, turn, k, v, layers: right(x, turn, k, v, layers[::-1]),
    lambda right, x, turn, k, v, layers: right(x, turn, k, v, layers[-1:] * len(layers)),
    lambda right, x, turn, k, v, layers: right(x, turn, k[1:], v[1:], layers[1:]),
    lambda right, x, turn, k, v, layers: right(x, turn, k[-1:], v[-1:], layers[-1:]),
)
mistake(
    "logits-swaps-caches",
    "through_blocks",
    "The keys and the values change places, or one is used for both. "
    "Follow k_caches and v_caches through your code separately.",
    lambda right, x, turn, k, v, layers: right(x, turn, v, k, layers),
    lambda right, x, turn, k, v, layers: right(x, turn, k, k, layers),
    lambda right, *args: tuple(right(*args)[i] for i in (0, 2, 1)),
    lambda right, *args: tuple(right(*args)[i] for i in (0, 1, 1)),
)
mistake(
    "logits-scales-embeddings",
    "through_blocks",
    "The embeddings are scaled by the root of d_model, as in the first Transformer. Llama uses them as they are.",
    lambda right, x, *rest: right(x * np.sqrt(x.shape[-1]), *rest),
)
mistake(
    "logits-no-final-norm",
    "read_out",
    "The stream is compared with the embeddings as it leaves the last block. It needs a last norm, with its gain.",
    lambda x, gain, embedding: x @ embedding.T,
    lambda x, gain, embedding: (x * gain) @ embedding.T,
    lambda right, x, gain, embedding: right(x, 1, embedding),
)
mistake(
    "logits-wrong-final-gain",
    "llama_logits",
    "The last norm uses a gain from a block. It has one of its own.",
    *with_params(
        lambda m: {"final_gain": m["layers"][-1]["mlp_gain"]},
        lambda m: {"final_gain": m["layers"][-1]["attention_gain"]},
    ),
)
mistake(
    "logits-not-read-out",
    "read_out",
    "This is the stream, with d_model numbers for each token. The logits have one for each token of the vocabulary.",
    lambda x, gain, embedding: rms_norm(x, gain),
    lambda x, gain, embedding: x,
)
mistake(
    "logits-as-probabilities",
    "llama_logits",
    "These are probabilities, their logarithms, or the ids of the best tokens. "
    "Return the scores as they are, with no softmax or argmax.",
    with_result(probabilities),
    with_result(lambda logits: logits.argmax(axis=-1)),
    with_result(lambda logits: np.log(probabilities(logits))),
)
mistake(
    "logits-last-row-only",
    "llama_logits",
    "Only the last token's logits come back. Return a row for every new token.",
    with_result(lambda logits: logits[-1]),
    with_result(lambda logits: logits[-1:]),
)
mistake(
    "logits-returns-old-caches",
    "llama_logits",
    "The logits are right, but the caches come back as they went in. Collect the ones that the blocks return.",
    lambda right, ids, k, v, model: (right(ids, k, v, model)[0], k, v),
)
mistake(
    "logits-caches-not-stacked",
    "llama_logits",
    "The logits are right, but the caches have no axis for the layers in front. "
    "Collect every block's, and stack them along a new first axis.",
    with_result(caches=lambda caches: caches[-1]),
    with_result(caches=np.concatenate),
    with_result(caches=lambda caches: np.concatenate(caches, axis=-2)),
)
mistake(
    "logits-caches-handed-on",
    "through_blocks",
    "A block is given the caches that the block before it returned. "
    "Only the stream passes from block to block: each layer has its own keys and values.",
    caches_handed_on,
    inherited=False,
)
mistake(
    "logits-caches-grown-twice",
    "llama_logits",
    "The logits are right, but the old tokens are in the caches twice. "
    "The caches that a block returns already hold them.",
    grown_again,
    inherited=False,
)
mistake(
    "logits-adds-encoding",
    "llama_logits",
    "A sinusoidal encoding is added to the embeddings, as in the first Transformer. "
    "In Llama, position comes in only through the angles.",
    model_with(embed=with_encoding),
    inherited=False,
)
mistake(
    "logits-embeds-positions",
    "llama_logits",
    "The rows of the embeddings are picked by position. It is a token's id that picks its row.",
    model_with(embed=lambda ids, at, model: model["embedding"][at]),
    model_with(embed=lambda ids, at, model: model["embedding"][: len(ids)]),
    inherited=False,
)
mistake(
    "logits-norm-before-blocks",
    "llama_logits",
    "The embeddings are normalised before the first block. "
    "They start the stream as they are, and the model's own norm comes once, after the last block.",
    model_with(embed=normalised_first),
    model_with(embed=normalised_first, finish=lambda x, gain, embedding: x @ embedding.T),
    inherited=False,
)
mistake(
    "logits-not-dot-products",
    "read_out",
    "The final vectors are compared with the embeddings by something other than a plain dot product. "
    "It needs no inverse, no distance, no scale and no division by their lengths.",
    lambda right, x, gain, embedding: right(x, gain, np.linalg.pinv(embedding).T),
    lambda right, x, gain, embedding: right(x, gain, embedding) / np.sqrt(x.shape[-1]),
    lambda x, gain, embedding: unit(rms_norm(x, gain)) @ unit(embedding).T,
    lambda x, gain, embedding: -np.linalg.norm(rms_norm(x, gain)[:, None] - embedding, axis=-1),
    inherited=False,
)
mistake(
    "logits-ignores-caches",
    "through_blocks",
    "Every block is given an empty cache, so the new tokens cannot see the earlier ones. "
    "Each block needs its own layer of the caches that are passed in.",
    lambda right, x, turn, k, v, layers: right(x, turn, k[:, :, :0], v[:, :, :0], layers),
    inherited=False,
)
mistake(
    "logits-last-cache-for-all",
    "llama_logits",
    "The logits are right, but every layer comes back with the last block's caches. "
    "Collect each block's inside the loop.",
    with_result(caches=lambda caches: caches[[-1] * len(caches)]),
    inherited=False,
)
mistake(
    "logits-reads-last-id-only",
    "llama_logits",
    "Only the last of the ids goes through the model. None of them is in the caches yet, so all of them are new.",
    lambda right, ids, *rest: right(ids[-1:], *rest),
    inherited=False,
)
