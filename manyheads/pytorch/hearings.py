"""Why a learner's test gave the wrong verdict on a layer, from what it did with that layer.

Nothing here runs for a right verdict. Where the evidence shows no cause, the catalogue reads the verdicts' pattern.
"""

from collections.abc import Callable
from itertools import combinations, pairwise
from typing import Any

import torch
from torch import Tensor

from manyheads.language import N_
from manyheads.pytorch.advice import Advice, filled
from manyheads.pytorch.suspects import Call, Suspect, leak


class Hearing:
    """The test is run once more, on a layer that reports each call."""

    def __init__(self, test: Callable[..., Any], kind: str, x: Tensor, verdicts: dict[str, bool]) -> None:
        self.test, self.kind, self.x, given = test, kind, x, x.clone()
        self.calls: list[Call] = []
        self._verdicts = verdicts
        torch.default_generator.manual_seed(0)
        test(Suspect(kind, x.shape[-1], self.calls.append), given)
        self.accused = kind.startswith("right")
        self.in_place = not torch.equal(given, x)
        self.training = any(call.training for call in self.calls)

    def passes(self, kind: str) -> bool:
        if kind not in self._verdicts:
            self._verdicts[kind] = bool(self.test(Suspect(kind, self.x.shape[-1]), self.x.clone()))
        return self._verdicts[kind]

    def advice(self, mistake: str, cause: str, *details: str) -> Advice:
        """Where this mistake keeps the wrong mode from showing in any verdict, the mode is mentioned too."""
        hidden = self.training and self.passes("right_with_dropout")
        return Advice(mistake, cause, *details, N_("It also calls the layer in training mode.") if hidden else "")


def explainer(
    explain: Callable[[Hearing], Advice | None], test: Callable[..., Any]
) -> Callable[[str, Tensor], Advice | None]:
    """Each kind of layer is heard once, so that explaining a slow test does not use up its time in marking."""
    found: dict[str, Advice | None] = {}
    verdicts: dict[str, bool] = {}

    def why(kind: str, x: Tensor) -> Advice | None:
        if kind not in found:
            found[kind] = None  # if the hearing raises
            found[kind] = explain(Hearing(test, kind, x, verdicts))
        return found[kind]

    return why


def _mode(hearing: Hearing) -> Advice | None:
    calls = hearing.calls
    if not (hearing.kind == "right_with_dropout" and hearing.training):
        return None
    if not all(call.training for call in calls):
        seen = N_("Only some of its calls are made in evaluation mode.")
    elif not any(call.flag for call in calls):
        seen = N_("It sets the flag of the layer alone. Its parts have flags of their own, and stay in training mode.")
    elif not any(call.autograd for call in calls):
        seen = N_("no_grad stops the recording of gradients. It does not change the mode, nor does eval without ().")
    else:
        seen = N_("No call is made in evaluation mode. Switch before the first: a method needs its brackets to run.")
    cause = N_(
        "Your test accuses a right layer that has dropout. The layer arrives in training mode, where it may be random."
    )
    return Advice("test-in-training-mode", cause, seen)


def _too_few_calls(hearing: Hearing) -> Advice | None:
    if len(hearing.calls) > 1 or any(call.x.requires_grad for call in hearing.calls):
        return None
    cause = N_("Your test calls the layer fewer than two times, so it has no two outputs to compare.")
    return hearing.advice("test-calls-once", cause, filled(N_("Number of calls: {count}."), count=len(hearing.calls)))


def _inverted(hearing: Hearing, worst: str) -> Advice | None:
    if len({call.training for call in hearing.calls}) > 1 or hearing.passes("right") or not hearing.passes(worst):
        return None
    cause = N_("Your test tells the layers apart, but answers the other way round. True means that the layer passes.")
    return hearing.advice("test-inverted", cause)


def _too_lenient(hearing: Hearing) -> Advice | None:
    """It catches the same fault once all the outputs are a million times larger."""
    if hearing.passes(f"loud_{hearing.kind}") or not hearing.passes("loud_right"):
        return None
    cause = N_(
        "The outputs do differ, but by less than your test allows. "
        "Allow for rounding and no more, and if you change the input, change it by a lot."
    )
    return hearing.advice("test-too-lenient", cause)


def _compares_with_x(hearing: Hearing) -> Advice | None:
    if hearing.passes("sees_itself") or not hearing.passes("changes_nothing"):
        return None
    cause = N_("Your test compares an output with what went into the layer. Compare two outputs, made from x.")
    return hearing.advice("test-compares-with-input", cause)


def of_repeats_itself(hearing: Hearing) -> Advice | None:
    if found := _mode(hearing) or _too_few_calls(hearing) or _inverted(hearing, "all_random"):
        return found
    twins = [(a, b) for a, b in combinations(hearing.calls[:20], 2) if torch.equal(a.x, b.x)]
    if not twins:
        cause = N_("Your test never gives the layer the same input twice. For another input, any output may differ.")
        return hearing.advice("test-changes-the-input", cause)
    if hearing.accused:
        return _compares_with_x(hearing)
    if all(a.random_state == b.random_state for a, b in twins):
        cause = N_(
            "Your test starts each call from the same seed. A random layer then draws the same numbers each time, "
            "and seems to repeat itself. Its users set no seed between their calls."
        )
        return hearing.advice("test-resets-the-seed", cause)
    if found := _too_lenient(hearing):
        return found
    if hearing.passes("right") and hearing.passes("dropout_always_on") and not hearing.passes("all_random"):
        cause = N_("Your test passes a layer if some numbers of its two outputs agree. Every one of them has to.")
        return hearing.advice("test-accepts-any-match", cause)
    return None


def of_hides_the_future(hearing: Hearing) -> Advice | None:
    if found := _mode(hearing) or _too_few_calls(hearing) or _inverted(hearing, "no_mask"):
        return found
    inputs = [call.x for call in hearing.calls]
    if hearing.in_place and (hearing.accused or not any(torch.equal(hearing.x, other) for other in inputs)):
        cause = N_(
            "Your test writes into x itself, so the unchanged input is lost. "
            "A second name, a slice and detach all share the numbers of x. x.clone() makes a copy."
        )
        return hearing.advice("test-changes-x-in-place", cause)
    if hearing.accused and not all(other.isfinite().all() for other in inputs):
        cause = N_(
            "Your test puts NaN or infinity into the input. Even a weight of 0 times that is NaN, "
            "so it reaches every output of a right layer. Use ordinary numbers."
        )
        return hearing.advice("test-input-not-finite", cause)
    # A test that reads gradients, or that stacks its inputs in one batch, shows nothing by how they differ.
    comparable = not any(other.requires_grad or len(other) != len(inputs[0]) for other in inputs)
    pairs = [*pairwise(inputs), *((inputs[0], other) for other in inputs[2:])] if comparable else []
    changes = [change for a, b in pairs if (change := _difference(a, b, hearing.x.shape[1])).any()]
    if comparable and not changes:
        cause = N_(
            "Your test gives the layer the same input at every call, so it cannot see what an output depends on. "
            "Does your change reach the tensor that you pass, and does it alter a number?"
        )
        return hearing.advice("test-changes-nothing", cause)
    tokens = [change.any(dim=2).any(dim=0) for change in changes]
    if changes and all(changed.all() for changed in tokens) and not any(change.all() for change in changes):
        cause = N_("Your test changes a sentence or a column, and with it every token. The tokens are axis 1 of x.")
        return hearing.advice("test-changes-wrong-axis", cause)
    if hearing.accused:
        return _compares_too_much(hearing)
    sets = [other.sort(dim=1).values for other in inputs if other.shape == inputs[0].shape]
    if changes and len(sets) == len(inputs) and all(torch.equal(sets[0], other) for other in sets):
        cause = N_(
            "Your test only reorders tokens. Attention is blind to order, and the last token has none to trade "
            "places with, so some leaks stay hidden. Give the later tokens other numbers."
        )
        return hearing.advice("test-only-reorders", cause)
    if changes and (pair := leak(hearing.kind)) and not any(t[pair[1]] and not t[: pair[0] + 1].any() for t in tokens):
        cause = N_(
            "Your test does not try every place in the sentence, and a leak may be at any one. "
            "Look at the range of its loop, at any return inside it, and at whether each pass really changes a token."
        )
        starts = ", ".join(map(str, sorted({int(changed.nonzero()[0]) for changed in tokens})))
        seen = N_("Of tokens 0 to {last}, its changes begin only at: {tokens}.")
        if hearing.passes("right"):  # or else a false alarm may have ended its loop
            return _why_it_stops_short(hearing) or hearing.advice(
                "test-skips-a-place", cause, filled(seen, last=len(tokens[0]) - 1, tokens=starts)
            )
    return _too_lenient(hearing)


def _why_it_stops_short(hearing: Hearing) -> Advice | None:
    if len(Hearing(hearing.test, "no_mask", hearing.x, {}).calls) > len(hearing.calls):
        cause = N_(
            "Your test passes a layer as soon as one place in the sentence shows no leak. "
            "It has to pass only if all of them show none."
        )
        return hearing.advice("test-accepts-any-place", cause)
    if _counts_sentences(hearing):
        cause = N_(
            "Your test tries as many places as x has sentences. It has to try one for each token: "
            "the tokens are axis 1 of x."
        )
        return hearing.advice("test-counts-sentences", cause)
    return None


def _counts_sentences(hearing: Hearing) -> bool:
    """Whether the number of calls changes with the batch, and not with the number of tokens."""
    x = hearing.x
    same, sentences, tokens = (
        len(Hearing(hearing.test, "right", other, {}).calls)
        for other in (x, torch.cat([x, x[:1]]), torch.cat([x, x], 1))
    )
    return same == tokens != sentences


def _difference(a: Tensor, b: Tensor, n: int) -> Tensor:
    """Where two inputs differ, over at least n tokens. A token that one of them lacks counts as changed."""
    shared, longest = sorted([a.shape[1], b.shape[1]])
    change = torch.zeros(len(a), max(n, longest), a.shape[2], dtype=torch.bool)
    change[:, :shared] = ~torch.isclose(a[:, :shared], b[:, :shared], rtol=1e-7, atol=0)
    change[:, shared:longest] = True
    return change


def _compares_too_much(hearing: Hearing) -> Advice | None:
    if not hearing.passes("sees_nothing"):
        return None
    if not hearing.passes("sees_itself"):
        cause = N_(
            "Your test compares the output of a token whose own input it has changed. A token may see itself. "
            "On each pass, print which tokens differ from x, and which outputs you compare."
        )
        return hearing.advice("test-compares-changed-token", cause)
    if hearing.passes("sees_the_past_exactly"):
        cause = N_("Your test asks for exactly equal numbers, where rounding differs. Ask whether they are close.")
        return hearing.advice("test-too-exact", cause)
    cause = N_(
        "Your test compares outputs that come after the token that it changes. Those may see it, as their past. "
        "It is the outputs before it that have to stay the same."
    )
    return hearing.advice("test-looks-backwards", cause)
