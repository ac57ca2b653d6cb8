"""Does every matrix of the module do something?"""

from dataclasses import replace

import torch
from torch import Tensor, nn

from manyheads.audit.anatomy import Anatomy
from manyheads.audit.report import CannotTell, Observation, choice, fails, holds
from manyheads.audit.subject import is_matrix, noise
from manyheads.checking.wording import sentences
from manyheads.language import N_, _

SHARED = N_("The queries, the keys and the values do not each come from a projection of their own.")


def all_used(anatomy: Anatomy) -> Observation:
    if hidden := _unregistered(anatomy.subject.module):
        message = _("Layers are kept in a plain list or dict, so no optimiser will train them. Use nn.ModuleList.")
        return fails("unregistered-projection", message, _("Not in parameters(): {names}.").format(names=hidden))
    idle = _without_gradient(anatomy)
    unused = [name for name, part in idle.items() if part.all()]
    first = _first_projections(anatomy)
    partly = {
        name: share for name in first if name in idle and (share := _idle_share(idle[name])) and name not in unused
    }
    if not unused and not partly:
        if _shares_a_projection(anatomy):
            return choice(sentences(_(SHARED), _("Some models share one on purpose.")))
        return holds(_("Every matrix affects the output."))
    names = [*unused, *(f"{name} ({share:.0%})" for name, share in partly.items())]
    evidence = _("No effect on the output: {names}.").format(names=", ".join(names))
    subject = anatomy.subject
    shaken = {name: subject.weights[name] + noise(subject.weights[name], 4) * idle[name] for name in [*unused, *partly]}
    if anatomy.change(replace(subject, weights=subject.weights | shaken).run(anatomy.x), subject.run(anatomy.x)).any():
        raise CannotTell(_("These get no gradient, as after detach(): {names}.").format(names=", ".join(names)))
    gap = _gap(anatomy) if partly or _could_project(anatomy, unused) else None
    gap = gap or (_("Part of a projection is computed and then dropped.") if partly else None)
    if not gap or _switches_off(anatomy):
        raise CannotTell(sentences(evidence, _("They may serve another way of calling the module.")))
    return fails("unused-projection", sentences(_("A projection has no effect."), gap), evidence)


def _could_project(anatomy: Anatomy, names: list[str]) -> bool:
    widths = {anatomy.d, *(found.sides[0].tensor.shape[-1] for found in anatomy.found)}
    tables = {
        f"{name}.weight" for name, part in anatomy.subject.module.named_modules() if isinstance(part, nn.Embedding)
    }
    return any(widths.intersection(anatomy.subject.weights[name].shape) for name in names if name not in tables)


def _switches_off(anatomy: Anatomy) -> bool:
    """Whether a router picks among parts, or a stored gate of zeros prunes some."""
    products = (op for op in anatomy.ops if op.name == "mul" and op.from_x)
    gates = (value.tensor for op in products for value in op.inputs if not value.active)
    pruned = any(gate.shape[-1:] == (1,) and not gate.all() for gate in gates)
    return pruned or any(op.name in ("topk", "argmax", "sort") for op in anatomy.ops)


def _unregistered(module: nn.Module) -> str:
    """A list of just one layer is a known way to share a layer without owning it."""
    known, names = set(module.parameters()), []
    for prefix, part in module.named_modules():
        for name, value in vars(part).items():
            items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else []
            if sum(isinstance(item, nn.Module) and not known.issuperset(item.parameters()) for item in items) > 1:
                names.append(f"{prefix}.{name}".lstrip("."))
    return ", ".join(names)


def _without_gradient(anatomy: Anatomy) -> dict[str, Tensor]:
    """For each matrix, where its gradient is exactly 0."""
    matrices = {name: w for name, w in anatomy.subject.weights.items() if w.requires_grad and is_matrix(w)}
    if not matrices:
        raise CannotTell(_("The module has no matrices of its own."))
    with torch.enable_grad():
        output = anatomy.subject.run(anatomy.x)
        loss = (output * noise(output, 5)).sum()
        try:
            gradients = torch.autograd.grad(loss, list(matrices.values()), materialize_grads=True)
        except RuntimeError as error:
            raise CannotTell(_("Gradients cannot be computed: {error}").format(error=str(error)[:200])) from error
    return {name: gradient == 0 for name, gradient in zip(matrices, gradients, strict=True)}


def _first_projections(anatomy: Anatomy) -> list[str]:
    """The matrices that turn x into queries, keys or values. Others, such as a table of positions, may idle in part."""
    roles = frozenset[str]().union(*(used.op.parameters for found in anatomy.found for used in found.blends))
    names: set[str] = set()
    for op in anatomy.ops:
        if op.name == "convolution":
            over_features = op.inputs[1].tensor.shape[1] == op.inputs[1].tensor[0].numel() == anatomy.d
        else:
            over_features = op.operands is not None and op.operands[0].tensor.shape[-1] == anatomy.d
        if op.from_x and over_features and not any(w.after_product for value in op.inputs for w in value.writers):
            names.update(*(value.parameters for value in op.inputs if not value.from_x))
    return sorted(names & roles) if anatomy.n > 1 else []


def _idle_share(idle: Tensor) -> float:
    """The share of whole rows or columns, if it is too large to be chance."""
    share = max(idle.movedim(axis, 0).flatten(1).all(1).float().mean().item() for axis in range(idle.ndim))
    return share if share > 0.04 else 0.0


def _shares_a_projection(anatomy: Anatomy) -> bool:
    matrices = {name: weight for name, weight in anatomy.subject.weights.items() if is_matrix(weight)}
    for found in anatomy.found:
        roles = [*found.sides, *(used.values for used in found.blends[:1])]
        for role in roles:
            others = frozenset[str]().union(*(other.parameters for other in roles if other is not role))
            # A fused matrix is shared too, but gives more numbers than one role takes.
            numbers = role.tensor.unique().numel() / (anatomy.batch * anatomy.n)
            fused = {name for name, weight in matrices.items() if weight.numel() / anatomy.d > 1.1 * numbers}
            if not role.parameters & (matrices.keys() - (others - fused)):
                return True
    return False


def _gap(anatomy: Anatomy) -> str | None:
    """A job that no projection of its own is doing. Without one, an idle matrix may just be a spare."""
    blends = anatomy.blends
    if _shares_a_projection(anatomy):
        return _(SHARED)
    matrices = {name for name, weight in anatomy.subject.weights.items() if is_matrix(weight)}
    before = frozenset[str]().union(*(used.op.parameters for used in blends))
    after = [op for op in anatomy.ops if op.index in anatomy.used and any(u.op.index in op.upstream for u in blends)]
    if not any((op.parameters - before) & matrices for op in after):
        return _("Nothing projects the joined heads, as W_O should.")
    if any(found.softmax.index not in anatomy.used for found in anatomy.found) and len(anatomy.found) > 2:
        return _("Some heads are computed and then dropped.")
    return None
