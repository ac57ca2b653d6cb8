"""Is the output the same every time, and always a number?"""

from dataclasses import replace

import torch

from manyheads.audit.anatomy import Anatomy
from manyheads.audit.report import CannotTell, Observation, fails, holds
from manyheads.audit.subject import is_matrix
from manyheads.checking.wording import sentences
from manyheads.language import _


def repeatable(anatomy: Anatomy) -> Observation:
    first, *others = (anatomy.subject.run(anatomy.x, seed=seed).nan_to_num(0, 0, 0).double() for seed in range(4))
    moved = max((other - first).abs().max() for other in others) / first.square().mean().sqrt()
    if not moved > anatomy.tolerance:
        return holds(_("Repeated calls give the same output."))
    names = {op.name for op in anatomy.ops}
    samples = not anatomy.found or names & {"randint", "randperm", "multinomial", "argmax", "sort", "topk"}
    if samples and not names & {"bernoulli", "native_dropout"}:
        raise CannotTell(_("The output is random, but not through dropout. Some approximations sample on purpose."))
    message = _(
        "The output is random in eval(). nn.Dropout stops by itself, if it is made in __init__. "
        "F.dropout and scaled_dot_product_attention do not: they have to be told about self.training."
    )
    evidence = _("Two calls on one input differ by {size:.0%} of the output's size.").format(size=moved)
    return fails("random-in-eval", message, evidence)


def finite(anatomy: Anatomy) -> Observation:
    attentions = anatomy.attentions
    if not anatomy.output.isfinite().all():
        message = _("The output holds NaN or infinity on ordinary input. Is there a query whose keys are all blocked?")
        return fails("not-finite", message, _share(anatomy.output))
    # The matrices grow as well as x, because a norm inside the module would undo the growth of x.
    grown = {name: weight * 6 for name, weight in anatomy.subject.weights.items() if is_matrix(weight)}
    trace, output = replace(anatomy.subject, weights=anatomy.subject.weights | grown).watch(anatomy.x * 6)
    if output.tensor.isfinite().all():
        return holds(_("Scores in the hundreds and beyond give no NaN."))
    first = next((op for op in trace.ops if op.from_x and (op.result.isnan() | (op.result == torch.inf)).any()), None)
    after_softmax = first and any(found.softmax.index in first.upstream for found in attentions)
    if not first or not after_softmax or first.name not in ("exp", "div", "reciprocal", "mul"):
        raise CannotTell(_("Large input overflows, but not in the softmax."))
    message = _("Large scores give NaN. Subtract each row's largest score before exp, or use torch.softmax.")
    origin = _("The first came from {operation}.").format(operation=first.name)
    return fails("not-finite", message, sentences(_share(output.tensor), origin))


def _share(output: torch.Tensor) -> str:
    message = _("{count} of the output's {total} numbers are not finite.")
    return message.format(count=int((~output.isfinite()).sum()), total=output.numel())
