"""The split and the merge: does every number stay with its own token?"""

from functools import partial

import torch
from torch import Tensor

from manyheads.audit.anatomy import NOBODY, SEVERAL, Anatomy
from manyheads.audit.report import CannotTell, Observation, fails, holds
from manyheads.audit.subject import noise
from manyheads.checking.wording import sentences
from manyheads.language import _


def compares_tokens(anatomy: Anatomy) -> None:
    """Stop a check that makes sense only if a score belongs to a pair of tokens."""
    for found in anatomy.attentions:
        vectors = [anatomy.owners[found.scores, side][0, 0] for side in (0, 1)]
        if all(1 < len(vector) == anatomy.n == len(vector.unique()) for vector in vectors):
            raise CannotTell(
                _("The scores compare features, and not tokens. If that is not meant, is the wrong side transposed?")
            )


def tokens_of(owners: Tensor) -> Tensor:
    """(group, vector): whose token each vector is."""
    return owners.amax(-1)


def split(anatomy: Anatomy) -> Observation:
    compares_tokens(anatomy)
    if any((owners == SEVERAL).any() for owners in anatomy.owners.values()):
        raise CannotTell(_("Tokens are mixed before attention, so a query, key or value belongs to no single token."))
    values = [anatomy.owners[b.op, b.values_side].mT for found in anatomy.attentions for b in found.blends]
    pairs = [[anatomy.owners[found.scores, side] for side in (0, 1)] for found in anatomy.attentions]
    for pair in pairs:
        rows = torch.cat([tokens_of(owners) for owners in pair], dim=1)
        if min(owners.shape[1] for owners in pair) > 1 and (rows == rows[:, :1]).all() and (rows >= 0).all():
            message = _("Each token's heads attend to each other, and no token to another. Move h in front of n.")
            return fails("wrong-split", message, _listed(anatomy, tokens_of(pair[1])[0]))
    reshaped = _("A reshape never moves data: split the last axis into (h, d_head), then swap axes with transpose.")
    roles = [*(owners for pair in pairs for owners in pair), *values]
    # A reshape keeps the same number of slices of every token, if not in each role then in q, k and v together.
    # A window that repeats a token at its edge does not.
    slices = torch.cat([tokens_of(owners).flatten() for owners in roles])
    even = len(slices[slices >= 0].unique(return_counts=True)[1].unique()) == 1
    for owners in roles:
        tokens = tokens_of(owners)
        mixed = ((owners != tokens[..., None]) & (owners != NOBODY)).any(-1)
        # Grouped heads may share one long list of vectors, but a list of n has to hold each token once.
        repeats = [row for row in tokens if len(row) == anatomy.n and len(row[row >= 0].unique()) < (row >= 0).sum()]
        if repeats and not mixed.any() and even:
            message = _("A head holds several slices of one token, where it should hold one slice of every token.")
            return fails("wrong-split", sentences(message, reshaped), _listed(anatomy, repeats[0]))
        if mixed.any():
            evidence = _("The features of one vector come from the tokens {tokens}.")
            message = _("One query, key or value is put together from different tokens.")
            return fails(
                "wrong-split", sentences(message, reshaped), evidence.format(tokens=owners[mixed][0][:16].tolist())
            )
    return _count_heads(anatomy)


def _listed(anatomy: Anatomy, tokens: Tensor) -> str:
    return _("The rows of one head come from the tokens {tokens}.").format(tokens=(tokens[:16] % anatomy.n).tolist())


def _count_heads(anatomy: Anatomy) -> Observation:
    seen, wanted, d_head = anatomy.heads, anatomy.subject.num_heads, anatomy.attentions[0].sides[0].tensor.shape[-1]
    if seen is None:
        return holds(_("Every query, key and value belongs to one token."))
    evidence = _("Heads seen: {seen}, each of width {d_head}.").format(seen=seen, d_head=d_head)
    if wanted and seen != wanted:
        # Differential attention makes two maps for each head, and a stack makes some for each layer.
        if seen < wanted or (d_head == wanted and seen != 2 * wanted and len(anatomy.attentions) == 1):
            message = _("The module does not have the {wanted} heads that it should.").format(wanted=wanted)
            return fails("wrong-split", message, evidence)
        raise CannotTell(sentences(evidence, _("That is more than num_heads.")))
    maps = [blend.weights.tensor for found in anatomy.attentions for blend in found.blends]
    if seen > 1 and maps and all(weights.shape[1:] == (anatomy.n, anatomy.n) for weights in maps):
        every = torch.cat(maps).flatten(1).nan_to_num()
        if len(every) == seen * anatomy.batch and len(every.unique(dim=0)) == anatomy.batch > 1:
            return fails("wrong-split", _("All heads use the same weights, so they act as one head."), evidence)
    return holds(sentences(_("Every query, key and value belongs to one token."), evidence))


def merge(anatomy: Anatomy) -> Observation:
    """Disturb the scores of one query. Only that token's output may move."""
    compares_tokens(anatomy)
    if copies := _copies_in_the_join(anatomy):
        message = _(
            "The heads are not joined side by side: one head, or their sum or mean, is repeated in their place."
        )
        return fails("wrong-merge", message, _("W_O receives each column {count} times.").format(count=copies))
    probes = [anatomy.n // 2, max(0, anatomy.batch * anatomy.n - 2)]
    # Nothing says which side of the product holds the queries, so both are tried.
    sides = ([_moved_by(anatomy, token, side) for token in probes] for side in (0, 1))
    moved = next(filter(all, sides), None)
    if moved is None:
        raise CannotTell(_("No query could be traced to a single token."))
    strays = [(token, tokens) for token, tokens in zip(probes, moved, strict=True) if tokens != [token]]
    if not strays:
        return holds(_("What a query finds ends up in its own token's output."))
    if anatomy.mixes_when_watched:
        raise CannotTell(_("Tokens are also mixed outside one attention layer."))
    evidence = _("Changing only the scores of query {token} changed the outputs of the tokens {tokens}.")
    message = _(
        "What a query finds ends up in other tokens' outputs. "
        "Before the heads are joined, their axis has to go back behind the tokens': transpose, and then reshape."
    )
    return fails("wrong-merge", message, evidence.format(token=strays[0][0], tokens=strays[0][1][:16]))


def _copies_in_the_join(anatomy: Anatomy) -> int:
    """How often each column is there in what the next matrix receives, or 0 if there are no copies."""
    blends = {blend.op for blend in anatomy.blends}
    for op in anatomy.ops:
        for joined in op.operands or ():
            if op not in blends and all(path.start in blends for path in joined.paths):
                columns = joined.tensor.flatten(0, 1).T.nan_to_num()
                counts = columns[columns.any(1)].unique(dim=0, return_counts=True)[1] if columns.any() else [1]
                return int(min(counts)) if min(counts) > 1 and anatomy.n > 1 else 0
    return 0


def _moved_by(anatomy: Anatomy, token: int, side: int) -> list[int]:
    """The tokens whose outputs move. There are none if the change was not confined to one query's weights."""
    edits = {}
    for found in anatomy.attentions:
        rows, columns = (tokens_of(anatomy.owners[found.scores, s]) == token for s in (0, 1))
        chosen = torch.broadcast_tensors(rows[:, :, None], columns[:, None, :])[side]
        scores = found.scores.result
        nudge = noise(scores, 2) * scores.nan_to_num(0, 0, 0).abs().median() * 2 * chosen.to(scores).view(scores.shape)
        edits[found.scores.index] = partial(torch.add, nudge)
    trace, output = anatomy.rerun(anatomy.x, edits)
    shifts = []
    for blend in anatomy.blends:
        assert (operands := trace.ops[blend.op.index].operands)
        shifts.append(
            (operands[1 - blend.values_side].tensor - blend.weights.tensor).nan_to_num().abs().amax(-1).flatten()
        )
    if (torch.cat(shifts) > anatomy.tolerance).float().mean() > 1.5 / (anatomy.batch * anatomy.n):
        return []
    return anatomy.change(output).flatten().nonzero().flatten().tolist()
