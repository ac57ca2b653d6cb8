"""The softmax and the blend: do a query's weights sum to 1 over the keys, and are they what mixes the values?"""

from functools import partial
from math import isclose, prod

import torch
from torch import Tensor

from manyheads.audit.anatomy import Anatomy, Attention, Blend
from manyheads.audit.checks.heads import tokens_of
from manyheads.audit.report import CannotTell, Observation, fails, holds
from manyheads.audit.subject import noise
from manyheads.audit.trace import MATRIX_PRODUCTS, SOFTMAXES, Op, Value
from manyheads.checking.wording import sentences
from manyheads.language import _


def softmax_axis(anatomy: Anatomy) -> Observation:
    for found in anatomy.attentions:
        for used in found.blends:
            axes = _normalised_along(anatomy, found, used)
            if axes is not None and not _transposed(anatomy, found, used):
                message = _("The weights are not normalised over the keys. Each query's weights have to sum to 1.")
                along = _("They sum to 1 along axis {axes}.").format(axes=", ".join(map(str, axes))) if axes else ""
                return fails("softmax-axis", message, sentences(_sums(used), along))
    for used in anatomy.blends:
        if not _ones(anatomy, used.weights.tensor.nan_to_num().sum(-1)):
            reason = _("Sinks, gates and a division that comes after the blend all do this on purpose.")
            raise CannotTell(sentences(_sums(used), reason))
    return holds(_("Each query's weights sum to 1 over the keys."))


def blend(anatomy: Anatomy) -> Observation:
    if not anatomy.found and (raw := _raw_scores_blended(anatomy)):
        message = _("The scaled scores mix the values directly: there is no softmax to turn them into weights.")
        return fails("wrong-blend", message, _("The lowest weight is {low:.2f}.").format(low=raw.tensor.min()))
    if anatomy.found and anatomy.n > 1 and not _weights_matter(anatomy):
        message = _(
            "The weights are computed, but do not decide what a token receives. "
            "Look at what multiplies the values, and that an einsum gives the keys one letter on both sides."
        )
        return fails("wrong-blend", message, _("With other weights, the output stayed the same."))
    for used in anatomy.blends:
        found = next(found for found in anatomy.attentions if used in found.blends)
        if problem := _misuse(anatomy, found, used):
            return fails("wrong-blend", *problem)
    return holds(_("The weights are what mixes the values."))


def _raw_scores_blended(anatomy: Anatomy) -> Value | None:
    """Linear attention has no softmax either, but it has a feature map, a decay or a norm, and rarely this scale."""
    ops = [op for op in anatomy.ops if op.from_x and op.index in anatomy.used]
    for op in ops:
        by_a_constant = op.name in ("mul", "div") and all(value.uniform for value in op.inputs[1:])
        if not by_a_constant and op.name not in (*MATRIX_PRODUCTS, "clone", "_to_copy", "add", "masked_fill", "cat"):
            return None
    for side in (side for op in ops for side in op.operands or ()):
        for path in side.paths:
            if path.start and path.start.operands and all(vectors.from_x for vectors in path.start.operands):
                scaled = isclose(prod(path.factors), path.start.operands[0].tensor.shape[-1] ** -0.5, rel_tol=1e-3)
                if scaled and side.tensor.shape[1:] == (anatomy.n, anatomy.n):
                    return side
    return None


def _misuse(anatomy: Anatomy, found: Attention, used: Blend) -> tuple[str, str] | None:
    weights = used.weights.tensor.nan_to_num()
    if _transposed(anatomy, found, used):
        return _("The weights are transposed: the blend sums over the queries, and not over the keys."), _sums(used)
    if found.softmax.name == "_log_softmax" and (weights <= 0).all():
        return _("The values are mixed by the logarithms of the weights: log_softmax is not softmax."), _sums(used)
    for again in {op for path in used.weights.paths for op in path.normalisers if op.name in SOFTMAXES}:
        if again.name == found.softmax.name != "_log_softmax" and _same_numbers(again.inputs[0].tensor, found.softmax):
            evidence = _("The largest weight falls from {before:.2f} to {after:.2f}.")
            evidence = evidence.format(before=found.softmax.result.nan_to_num().max(), after=weights.max())
            return _("The softmax is applied twice, which flattens the weights."), evidence
    values = tokens_of(anatomy.owners[used.op, used.values_side].mT)[0]
    orders = [tokens_of(anatomy.owners[found.scores, side])[0] for side in (0, 1)]
    whole = [order % anatomy.n for order in (values, *orders) if len(order.unique()) == anatomy.n and order.min() >= 0]
    if len(whole) == 3 and whole[1].equal(whole[2]) and len(whole[0]) == len(whole[1]) and not whole[0].equal(whole[1]):
        evidence = _("Keys: {keys}. Values: {values}.").format(keys=whole[1].tolist(), values=whole[0].tolist())
        return _("A key's weight is given to another token's value."), evidence
    return None


def _weights_matter(anatomy: Anatomy) -> bool:
    """Each softmax is given other results that still sum to 1."""
    edits = {}
    for op in {found.softmax for found in anatomy.found}:
        shuffle = partial(torch.roll, shifts=1, dims=op.others[0]) if op.name in SOFTMAXES else None
        edits[op.index] = shuffle or partial(torch.mul, noise(op.result, 3).exp())
    return bool(anatomy.change(anatomy.rerun(anatomy.x, edits)[1]).any())


def _normalised_along(anatomy: Anatomy, found: Attention, used: Blend) -> list[int] | None:
    """The axes of the module's own tensor along which uneven weights sum to 1. None if nothing is shown to be wrong."""
    sums = used.weights.tensor.nan_to_num().sum(-1)
    between = [op for op in anatomy.ops[found.softmax.index : used.op.index] if op.index in used.op.upstream]
    # Even sums are a plain factor. Repeated sums are Sinkhorn's method, which normalises both ways on purpose.
    if _ones(anatomy, sums) or _ones(anatomy, sums / sums.max()) or sum(op.name == "sum" for op in between) > 1:
        return None
    made = next((op for op in between if _same_numbers(used.weights.tensor, op)), None)
    if made is None:
        return None
    weights, every = made.result.nan_to_num(), list(range(-made.result.ndim, 0))
    for axes in [*([axis] for axis in reversed(every)), every[-2:], every[1:], every]:
        if axes and _ones(anatomy, weights.sum(axes)):
            return axes
    by_a_sum = made.name == "div" and [op.name for op in made.inputs[-1].writers] == ["sum"]
    return [] if by_a_sum and sums.max() > 1.05 else None


def _transposed(anatomy: Anatomy, found: Attention, used: Blend) -> bool:
    """A softmax over the queries and a transposed blend give the same numbers. A softmax on the last axis is meant."""
    return _normalised_along(anatomy, found, used) == [-1] and _ones(anatomy, used.weights.tensor.nan_to_num().sum(1))


def _ones(anatomy: Anatomy, sums: Tensor) -> bool:
    """A query whose keys are all blocked may have no weights at all."""
    return bool(sums.any() and (((sums - 1).abs() < max(2e-3, anatomy.tolerance)) | (sums == 0)).all())


def _same_numbers(tensor: Tensor, op: Op) -> bool:
    return torch.equal(*(t.to(tensor.dtype).nan_to_num().unique() for t in (tensor, op.result)))


def _sums(used: Blend) -> str:
    sums = used.weights.tensor.nan_to_num().sum(-1)
    message = _("The weights that go into one output sum to between {low:.2f} and {high:.2f}.")
    return message.format(low=sums.min(), high=sums.max())
