"""Right and wrong layers, on which the tests that a learner writes in the bug hunts are tried."""

import re
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

# No case has these. Which of them a test accuses shows which outputs it compares.
PROBES: dict[str, Callable[[Tensor], Tensor]] = {
    "sees_nothing": lambda x: 0 * x,
    "changes_nothing": lambda x: 1 * x,
    "sees_itself": lambda x: 2 * x,
    "sees_the_past_exactly": lambda x: x.cumsum(1).cumsum(1),
    "all_random": lambda x: x + 1 + 1000 * torch.rand_like(x),
}


class Call(NamedTuple):
    x: Tensor
    training: bool  # of the layer's parts, which is what its dropout obeys
    flag: bool  # the layer's own
    autograd: bool
    random_state: bytes


def leak(kind: str) -> tuple[int, int] | None:
    """The token that sees too far, and the one that it sees, for a layer that has just one leak."""
    found = re.fullmatch(r"token_(\d+)_sees_(\d+)", kind)
    return (int(found[1]), int(found[2])) if found else None


class Suspect(nn.Module):
    """A causal layer around PyTorch's own attention, with the quirk that `kind` names. It returns only its output."""

    def __init__(self, kind: str, d_model: int, report: Callable[[Call], None] | None = None) -> None:
        super().__init__()
        self._kind, self._report = kind, report
        dropout = 0.5 if "with_dropout" in kind else 0.0
        self.attention = nn.MultiheadAttention(d_model, 2, dropout, batch_first=True, dtype=torch.float64)

    def forward(self, x: Tensor) -> Tensor:
        x, kind, n = x.double(), self._kind.removesuffix("_with_dropout").removeprefix("loud_"), x.shape[1]
        if self._report:
            state = torch.get_rng_state().numpy().tobytes()
            self._report(Call(x.clone(), self.attention.training, self.training, torch.is_grad_enabled(), state))
        if kind in PROBES:
            return PROBES[kind](x)
        ahead = torch.arange(n) - torch.arange(n)[:, None]
        blocked = ahead > {"no_mask": n, "sees_one_ahead": 1}.get(kind, 0)
        if (pair := leak(kind)) and max(pair) < n:
            blocked[pair] = False
        output = self.attention(x, x, x, attn_mask=blocked)[0]
        if kind == "dropout_always_on":
            return nn.functional.dropout(output, 0.5)
        if kind == "one_random_number":
            output = output.clone()
            output[-1, n // 2, 1] += 1 + 1000 * torch.rand(())
        return 1e6 * output if self._kind.startswith("loud_") else output
