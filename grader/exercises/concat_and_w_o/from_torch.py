"""from_torch: PyTorch's stored weights, in this course's convention."""

import numpy as np

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, Function, mistake
from grader.exercises.concat_and_w_o.multi_head_attention import MATRICES
from manyheads.language import N_


def from_torch(in_proj_weight: Array, out_proj_weight: Array) -> tuple[Array, Array, Array, Array]:
    """(3 * d_model, d_model), (d_model, d_model) -> w_q, w_k, w_v, w_o"""
    stored_q, stored_k, stored_v = np.vsplit(in_proj_weight, 3)
    return stored_q.T, stored_k.T, stored_v.T, out_proj_weight.T


exercise = Exercise(
    from_torch,
    takes={"in_proj_weight": "3*d_model d_model", "out_proj_weight": "d_model d_model"},
    returns=MATRICES,
    stages={
        "stored_q": N_("the block of in_proj_weight that makes the queries"),
        "stored_k": N_("the block of in_proj_weight that makes the keys"),
        "stored_v": N_("the block of in_proj_weight that makes the values"),
        "w_q": N_("the matrix that makes the queries, in this course's convention"),
        "w_k": N_("the matrix that makes the keys, in this course's convention"),
        "w_v": N_("the matrix that makes the values, in this course's convention"),
        "w_o": N_("the output projection, in this course's convention"),
    },
)


@exercise.group("any width", points=2)
def any_width(draw: Draw) -> Cases:
    yield from ((draw.normal(3 * d, d), draw.normal(d, d)) for d in (2, 3, 4, 7))


def each_block(change: Function) -> Function:
    return lambda packed, out: tuple(map(change, (*np.vsplit(packed, 3), out)))


mistake(
    "torch-not-transposed",
    "from_torch",
    "The blocks are cut correctly, but they are still in PyTorch's layout, with a row for each output feature.",
    lambda packed, out: tuple(w.T for w in from_torch(packed, out)),
    lambda packed, out: (*np.vsplit(packed, 3), out.T),
)
mistake(
    "torch-w-o-not-transposed",
    "from_torch",
    "w_q, w_k and w_v are right, but w_o is still in PyTorch's layout. It is stored the same way as the others.",
    lambda packed, out: from_torch(packed, out.T),
)
mistake(
    "torch-rows-interleaved",
    "from_torch",
    "Each matrix is made from every third row. PyTorch stacks three whole blocks, one above the other.",
    lambda packed, out: (*(packed[i::3].T for i in range(3)), out.T),
    lambda packed, out: (*(packed[i::3] for i in range(3)), out),
)
mistake(
    "torch-reshaped",
    "from_torch",
    "A reshape scrambles the packed matrix, because it keeps the numbers in their old order. "
    "Cut the three blocks first, and then transpose each.",
    lambda packed, out: (*np.hsplit(packed.reshape(len(out), -1), 3), out.T),
    lambda packed, out: (*packed.T.reshape(3, *out.shape), out.T),
    lambda packed, out: (*packed.reshape(*out.shape, 3).T, out.T),
    lambda packed, out: (*np.moveaxis(packed.reshape(*out.shape, 3), -1, 0), out.T),
)
mistake(
    "torch-inverted",
    "from_torch",
    "The matrices are inverted. "
    "Nothing has to be undone: PyTorch applies the same projection, and only stores it the other way round.",
    each_block(np.linalg.inv),
    each_block(lambda w: np.linalg.inv(w.T)),
)
mistake(
    "torch-flipped",
    "from_torch",
    "The matrices are flipped or rotated. "
    "The two layouts differ in which axis holds the input features, and not in the order along an axis.",
    each_block(np.flip),
    each_block(np.flipud),
    each_block(np.fliplr),
    each_block(np.rot90),
)
mistake(
    "torch-takes-single-rows",
    "from_torch",
    "Each matrix is taken from one row of in_proj_weight, or starts one row after the last. "
    "Each block is d_model rows tall.",
    lambda packed, out: (*packed[:3], out.T),
    lambda packed, out: (*(packed[i : i + len(out)].T for i in range(3)), out.T),
)
mistake(
    "torch-blocks-not-parted",
    "from_torch",
    "w_q, w_k and w_v share rows of in_proj_weight. Each has a third of them, and starts where the one before ended.",
    lambda packed, out: (*[packed.T] * 3, out.T),
    lambda packed, out: (*[packed[: len(out)].T] * 3, out.T),
    lambda packed, out: (*(packed[: i * len(out)].T for i in (1, 2, 3)), out.T),
)
mistake(
    "torch-blocks-of-three",
    "from_torch",
    "Each block is taken to be 3 rows tall. There are three blocks, and each is d_model rows tall.",
    lambda packed, out: (packed[:3].T, packed[3:6].T, packed[6:].T, out.T),
    lambda packed, out: (packed[:3].T, packed[3:6].T, packed[6:9].T, out.T),
)
