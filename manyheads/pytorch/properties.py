"""What a module has to do and no recorded number can show: learn, and drop at random."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from manyheads.language import N_
from manyheads.pytorch.advice import Advice, filled

RATE = 0.25  # neither PyTorch's default nor the lesson's, and not its own complement
CHANCE = 0.08  # six standard deviations of the share that is dropped, among a thousand numbers

ANOTHER_RATE = (
    "dropout-at-another-rate",
    N_("Dropout acts at a rate of its own, and not at the one that the module is given."),
)
WRONG_SCALE = (
    "dropout-wrong-scale",
    N_("The numbers that survive dropout are wrong. Each should be what it is without dropout, divided by 1 - p."),
)
ITSELF = N_("PyTorch's dropout does all the rescaling itself.")
TELLING_RATES = {
    0.5: N_("That is PyTorch's default, which acts where no rate is passed on."),
    1 - RATE: N_("The rate is the share to drop, not the share to keep."),
    1 - (1 - RATE) ** 2: N_("That is what dropout gives when it is applied twice."),
}


def can_learn(module: nn.Module, x: Tensor, output: Tensor) -> None:
    """Raises `Advice` if a matrix's row moves the output and has no gradient. An unused one is another mistake."""
    if output.requires_grad:
        output.square().sum().backward()
    for name, matrix in module.named_parameters():
        if matrix.ndim < 2 or (matrix.grad is not None and matrix.grad.any(dim=1).all()):
            continue
        before = _seeded(module, x)
        matrix.data[slice(None) if matrix.grad is None else ~matrix.grad.any(dim=1)] *= 1.0001
        if not torch.allclose(before, _seeded(module, x), rtol=0, atol=1e-10, equal_nan=True):
            cause = N_(
                "The layer cannot be trained: a step, here or in a function that it calls, leaves PyTorch's record of "
                "the computation. NumPy, detach, no_grad and torch.tensor(...) all do."
            )
            raise Advice("gradient-cut-off", cause, filled(N_("The gradient does not reach all of {name}."), name=name))


def _seeded(module: nn.Module, x: Tensor) -> Any:
    torch.default_generator.manual_seed(0)
    return module(x)[0].detach()


@torch.no_grad()
def dropout_fault(build: Callable[[float, bool], nn.Module], d_model: int) -> Advice | None:
    """`build(dropout, training)` gives the module with one head. Dropout belongs on the last of its results."""
    x = torch.randn(16, 16, d_model, dtype=torch.float64)
    idle, module = build(0.0, False), build(RATE, True)
    if _is_random(idle, x):
        return Advice(*ANOTHER_RATE, N_("It acts even with dropout=0, and after eval() too."))
    always = _is_random(idle.train(), x)
    # Evaluation mode may have a fault of its own, so training at a rate of 0 is used, if that drops nothing.
    drops_nothing = not always and bool(_results(idle, x)[-1].all())
    plain, dropped = _results(idle.train(drops_nothing), x), _results(module, x)
    if plain[-1].all() and (fault := _rate_or_scale(dropped[-1].double() / plain[-1])):
        return fault
    if always:
        return Advice(*ANOTHER_RATE, N_("It acts even with dropout=0."))
    if _is_random(module, x):
        _results(module.eval(), x)
        if not _is_random(module.train(), x):
            cause = N_("After one call in evaluation mode, dropout never acts again. forward must not change the rate.")
            return Advice("dropout-stays-off", cause)
    both_change = len(plain) == 2 and not dropped[1].all() and not torch.equal(plain[0], dropped[0])
    if both_change and _is_the_blend(module, x, *plain) and not _is_the_blend(module, x, *dropped):
        cause = N_(
            "In training, the output does not come from the weights that you return. Each call of dropout drops "
            "other numbers, so it has to act just once, on the weights, and that one result has to serve for both."
        )
        return Advice("dropout-drawn-twice", cause)
    return None


def _results(module: nn.Module, x: Tensor) -> tuple[Tensor, ...]:
    result = module(x.clone())
    return tuple(result) if isinstance(result, tuple | list) else (result,)


def _is_random(module: nn.Module, x: Tensor) -> bool:
    return not torch.allclose(_results(module, x)[0], _results(module, x)[0], equal_nan=True)


def _is_the_blend(module: Any, x: Tensor, output: Tensor, weights: Tensor) -> bool:
    blend = module.out(weights[:, 0].double() @ module.qkv(x)[..., -x.shape[-1] :])
    return torch.allclose(output.double(), blend, atol=1e-5)


def _rate_or_scale(ratios: Tensor) -> Advice | None:
    """Dropout leaves each number at 0, or at one multiple of what it was. One in the wrong place shows in the cases."""
    kept = ratios[ratios != 0]
    if not len(kept):
        cause = N_(
            "In training, dropout drops every number, whatever rate the module is given. "
            "Does the mode stand where the rate belongs? As a rate, True counts as 1."
        )
        return Advice("dropout-drops-everything", cause)
    if len(kept) < ratios.numel() and _drops_in_blocks(ratios == 0):
        cause = N_(
            "Dropout drops whole rows or maps at once, or the same places in each. "
            "Every number needs a draw of its own, as nn.Dropout gives it."
        )
        return Advice("dropout-in-blocks", cause)
    scale, share = kept[0].item(), 1 - len(kept) / ratios.numel()
    as_many = abs(share - RATE) < CHANCE
    if not torch.allclose(kept, kept[0], rtol=1e-4):
        uneven = N_(
            "Yours are not all multiplied by the same number. "
            "So dropout is given another tensor than it should be, or its rows are rescaled afterwards."
        )
        return Advice(*WRONG_SCALE, uneven) if as_many and kept.isfinite().all() else None
    implied = round(1 - 1 / scale, 4)  # the rate for which this scale is right
    if (implied == RATE and as_many) or implied == share == 0:
        return None
    if not share or (as_many and abs(implied - share) >= CHANCE):
        seen = N_("Tried with dropout={given}, yours drops {share} of them and multiplies the rest by {scale}.")
        return Advice(*WRONG_SCALE, filled(seen, given=RATE, share=f"{share:.0%}", scale=f"{scale:.3g}"), ITSELF)
    rate = next((rate for rate in (implied, 1 - RATE) if abs(rate - share) < CHANCE), share)
    seen = N_("Tried with dropout={given}, it drops a share of {rate}.")
    return Advice(*ANOTHER_RATE, filled(seen, given=RATE, rate=f"{rate:.2g}"), TELLING_RATES.get(rate, ""))


def _drops_in_blocks(dropped: Tensor) -> bool:
    return any(torch.equal(dropped.any(axis), dropped.all(axis)) for axis, n in enumerate(dropped.shape) if n > 1)
