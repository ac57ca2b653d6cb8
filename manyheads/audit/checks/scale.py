"""By what are the dot products multiplied before the softmax? Factors on q, on k and on the scores all count."""

from collections.abc import Iterable
from math import isclose, prod

from manyheads.audit.anatomy import Anatomy, Attention
from manyheads.audit.checks.heads import compares_tokens
from manyheads.audit.report import CHOICE, FAILS, HOLDS, CannotTell, Observation, choice, fails, holds
from manyheads.audit.trace import Path
from manyheads.checking.wording import sentences
from manyheads.language import _

# With these settings, models in transformers ask for a scale of their own, which can equal a mistaken one by chance.
OWN_SCALE = ("scale_attn_by_inverse_layer_idx", "query_pre_attn_scalar", "attention_multiplier")


def scale(anatomy: Anatomy) -> Observation:
    compares_tokens(anatomy)
    seen = [_judge(anatomy, attention) for attention in anatomy.attentions]
    return min(seen, key=lambda observation: [FAILS, CHOICE, HOLDS].index(observation.status))


def _judge(anatomy: Anatomy, attention: Attention) -> Observation:
    terms = attention.softmax.inputs[0].paths
    stages = [*(side.paths for side in attention.sides), {path for path in terms if path.start is attention.scores}]
    if any(path.learned for stage in stages for path in stage):
        return choice(_("The scores are multiplied by a learned or per-head temperature."))
    on_left, on_right, on_scores = (_factors(stage) for stage in stages)
    factors = (*on_left, *on_right, *on_scores)
    found, d_head, h = prod(factors), attention.sides[0].tensor.shape[-1], anatomy.heads
    seen = _("The dot products are multiplied by {found:.4g}, where 1/sqrt(d_head) is {usual:.4g} (d_head={d_head}).")
    seen = seen.format(found=found, usual=d_head**-0.5, d_head=d_head)

    def equals(number: float, other: float = found) -> bool:
        return isclose(other, number, rel_tol=max(4e-3, anatomy.rounding))

    def wrong(message: str) -> Observation:
        return fails("wrong-scale", message, seen)

    if equals(d_head**-0.5):
        return holds(_("It is 1/sqrt(d_head), with d_head={d_head}.").format(d_head=d_head))
    settings = [owner for part in anatomy.subject.module.modules() for owner in (part, getattr(part, "config", None))]
    if any(getattr(owner, name, None) for owner in settings for name in OWN_SCALE):
        return choice(sentences(seen, _("The model's configuration sets a scale of its own.")))
    if found > d_head**-0.5 and any(path.normed for stage in stages for path in stage):
        return choice(sentences(seen, _("Queries or keys are normalised first, and such models choose a temperature.")))
    if equals(1):
        for blend in attention.blends:
            late = [prod(path.factors) for side in (blend.weights, blend.values) for path in side.paths]
            if any(equals(d_head**-0.5, factor) for factor in late):
                return wrong(_("The scale is applied after the softmax, where it can no longer soften the weights."))
        return choice(
            _(
                "The scores are not scaled. T5 does this on purpose, and starts its queries small to make up for it. "
                "If you did not mean to, divide by sqrt(d_head)."
            )
        )
    if equals(1 / d_head):
        if len(factors) > 1 and (on_scores or on_left != on_right):
            return wrong(_("The scale is applied twice. scaled_dot_product_attention applies it by itself."))
        meant = _("That is 1/d_head, which models that follow muP use on purpose. If yours does not, it is a bug.")
        also = _("At these sizes it is also 1/sqrt(d_model).") if equals(anatomy.d**-0.5) else ""
        return choice(f"{seen} {meant} {also}".strip())
    products = {path.start for path in terms if path.start}
    summed = sum(op.result.numel() for op in products) > attention.softmax.result.numel()
    on_purpose = [(anatomy.d / (h or 1)) ** -0.5] if (h or 1) > 1 else []
    mistaken = {
        "1/sqrt(d_model)": anatomy.d**-0.5,
        "1/sqrt(h * d_head)": ((h or 1) * d_head) ** -0.5,
        "1/d_model": 1 / anatomy.d,
        "1/d_head**2": d_head**-2,
        "1/sqrt(n)": anatomy.n**-0.5,
        "1/sqrt(h)": (h or 1) ** -0.5,
        "1/(d_head / 2)": 2 / d_head,
        "1/sqrt(sqrt(d_head))": d_head**-0.25,
    }
    if summed:  # DeBERTa widens the scale for each further term, and latent attention for the second product.
        widths = [op.operands[0].tensor.shape[-1] for op in products if op.operands]
        on_purpose += [sum(widths) ** -0.5]
        if sum(all(side.from_x for side in op.operands) for op in products if op.operands) > 1:
            mistaken = {}
    # The usual scale with a further factor is a temperature. Beside other products of q or k, it may be a distance.
    parts = [*factors, prod(on_left) * prod(on_right)]
    if any(equals(d_head**-0.5, part) for part in parts) or any(path.normed for path in terms):
        mistaken = {}
    mistaken["1/sqrt(d_head * d_model)"] = (d_head * anatomy.d) ** -0.5
    if not any(map(equals, on_purpose)):
        if formula := next((formula for formula, number in mistaken.items() if equals(number)), None):
            message = _("The scale is {formula}. It should follow the width of one head: 1/sqrt(d_head).")
            return wrong(message.format(formula=formula))
        if any(equals(width**power) for width in (d_head, anatomy.d) for power in (0.5, 1)):
            return wrong(_("The scores are multiplied where they should be divided, so the softmax saturates."))
    return choice(sentences(seen, _("That matches no known mistake. Make sure that it is what you meant.")))


def _factors(paths: Iterable[Path]) -> tuple[float, ...]:
    ways = {tuple(sorted(path.factors)) for path in paths}
    if len(ways) != 1:
        raise CannotTell(_("The scores are a sum of parts that are scaled differently."))
    return ways.pop()
