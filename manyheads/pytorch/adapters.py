"""Run lesson 10's answers on NumPy cases: make the tensors, build the module and load it, or hand a test its layer."""

import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from manyheads.language import N_
from manyheads.pytorch import hearings, properties
from manyheads.pytorch.advice import LAYER_NOT_CALLED, Advice, habit, wrong_form
from manyheads.pytorch.suspects import Suspect

Function = Callable[..., Any]
Array = np.ndarray
NEARLY_ALL = 1 - 1e-12  # stands for a rate of 1. It drops everything too, and an answer may divide by 1 - p.


def _tensor(value: Any) -> Any:
    """It shares the array's memory, so `check` notices an answer that writes into its argument."""
    return torch.from_numpy(value) if isinstance(value, Array) else value


def _arrays(result: Any, leaf: Function) -> Any:
    if isinstance(result, tuple | list):
        return tuple(_arrays(part, leaf) for part in result)
    return result.detach().numpy() if isinstance(result, torch.Tensor) else leaf(result)


def _not_a_tensor(result: Any) -> None:
    if isinstance(result, nn.Module):
        raise Advice("layer-made-not-called", LAYER_NOT_CALLED)
    if result is not None:  # which the checker has a message for
        raise wrong_form(N_("The results must be tensors, and one is of type {type}."), type=type(result).__name__)


def _function(answer: Function, *args: Any) -> Any:
    """A case gives its mask in one of two places, the boolean's or the additive's, and the answer has one for both."""
    return _arrays(answer(*(_tensor(arg) for arg in args if arg is not None)), _not_a_tensor)


def _module(
    names: tuple[str, ...], answer: Function, x: Array, weights: list[Array], training: bool, *settings: Any
) -> nn.Module:
    module = answer(x.shape[-1], *settings)
    if not isinstance(module, nn.Module):
        raise wrong_form(N_("The answer must be a class that inherits from nn.Module. Put its first line back."))
    wanted = {name: weight.shape for name, weight in zip(names, weights, strict=True)}
    found = {name: tuple(parameter.shape) for name, parameter in module.named_parameters()}
    if found != wanted:
        message = N_("With d_model={d_model}, the parameters should be {wanted}. Yours are {found}.")
        raise wrong_form(message, d_model=x.shape[-1], wanted=_listed(wanted), found=_listed(found))
    module.double().load_state_dict(dict(zip(names, map(torch.tensor, weights), strict=True)), strict=False)
    return module.train(training)


def _listed(shapes: dict[str, tuple[int, ...]]) -> str:
    return "[" + ", ".join(f"{name} {shape}" for name, shape in shapes.items()) + "]"


OURS = ("qkv.weight", "qkv.bias", "out.weight", "out.bias")
PYTORCHS = tuple(f"attention.{name}" for name in ("in_proj_weight", "in_proj_bias", "out_proj.weight", "out_proj.bias"))


def _self_attention(answer: Function, x: Array, *args: Any) -> Any:
    weights, (num_heads, dropout, training), masks = list(args[:4]), args[4:7], args[7:]
    module = _module(OURS, answer, x, weights, training, num_heads, min(dropout, NEARLY_ALL))
    state = torch.get_rng_state()
    results = module(_tensor(x), *(_tensor(mask) for mask in masks if mask is not None))
    arrays = _arrays(results, _not_a_tensor)
    if isinstance(arrays, tuple) and [type(part) for part in arrays] == [Array, Array]:
        if training or not torch.equal(state, torch.get_rng_state()):
            _try_dropout(OURS, answer, x, weights)
        if training == bool(dropout) and not masks:
            properties.can_learn(module, _tensor(x), results[0])
    return arrays


def _encoder(answer: Function, x: Array, *args: Any) -> Any:
    *weights, num_heads, dropout, training = args
    module = _module(PYTORCHS, answer, x, weights, training, num_heads, min(dropout, NEARLY_ALL))
    state = torch.get_rng_state()
    output = _function(module, x)
    if isinstance(output, Array) and (training or not torch.equal(state, torch.get_rng_state())):
        _try_dropout(PYTORCHS, answer, x, weights)
    return output


def _try_dropout(names: tuple[str, ...], answer: Function, x: Array, weights: list[Array]) -> None:
    def with_one_head(dropout: float, training: bool) -> nn.Module:
        return _module(names, answer, x, weights, training, 1, dropout)

    _heed(lambda: properties.dropout_fault(with_one_head, x.shape[-1]))


def _heed(experiment: Callable[[], Advice | None]) -> None:
    """An error in an experiment is ignored: the learner would be shown a case that does not raise it."""
    advice = None
    with suppress(Exception):
        advice = experiment()
    if advice:
        raise advice


def _decoder(answer: Function, x: Array, *args: Any) -> Any:
    *weights, num_heads = args
    return _function(_module(OURS, answer, x, weights, False, num_heads), x)


def _test(why: Callable[[str, torch.Tensor], Advice | None], answer: Function, layer: str, x: Array) -> Any:
    try:
        verdict = answer(Suspect(layer, x.shape[-1]), torch.tensor(x))
    except AssertionError as error:
        frames = [frame.f_code for frame, _line in traceback.walk_tb(error.__traceback__)]
        if layer.startswith("right") or Suspect.forward.__code__ in frames:
            raise
        cause = N_("Your test raises an error where it finds a wrong layer. It has to return False there.")
        raise Advice("test-raises", cause).with_traceback(error.__traceback__) from error
    if isinstance(verdict, torch.Tensor) and verdict.numel() > 1:
        cause = N_("Return one True or False, not a tensor of them as == gives. torch.allclose gives one.")
        raise Advice("test-returns-a-tensor", cause)
    verdict = _arrays(verdict, lambda plain: plain)
    if not isinstance(verdict, int | float | np.generic | Array | tuple | None):
        raise wrong_form(N_("The result must be True or False, and it is of type {type}."), type=type(verdict).__name__)
    is_bool = isinstance(verdict, bool | np.bool_) or (isinstance(verdict, Array) and verdict.dtype == bool)
    if is_bool and np.all(verdict != layer.startswith("right")):
        _heed(lambda: why(layer, torch.tensor(x)))
    return verdict


RUNNERS: dict[str, Function] = {
    "torch_split": _function,
    "torch_weights": _function,
    "SelfAttention": _self_attention,
    "MendedEncoder": _encoder,
    "MendedDecoder": _decoder,
}
TESTS = {"repeats_itself": hearings.of_repeats_itself, "hides_the_future": hearings.of_hides_the_future}


@dataclass
class Adapted:
    run: Function
    __globals__: dict[str, Any] | None  # by which an error's line is known to be the learner's

    def __call__(self, *args: Any) -> Any:
        # The verdict is the same on every run, and the notebook's random numbers do not depend on the checks.
        with torch.random.fork_rng(devices=[]), torch.enable_grad():
            torch.default_generator.manual_seed(0)
            try:
                return self.run(*args)
            except (TypeError, AttributeError, RuntimeError, IndexError) as error:
                if advice := habit(error):
                    raise advice.with_traceback(error.__traceback__) from error
                raise


def adapt(name: str, answer: Function) -> Function:
    methods = vars(answer).values() if isinstance(answer, type) else [answer]
    namespace = next((method.__globals__ for method in methods if hasattr(method, "__globals__")), None)
    runner = partial(_test, hearings.explainer(TESTS[name], answer)) if name in TESTS else RUNNERS[name]
    return Adapted(partial(runner, answer), namespace)


def stand_in(name: str, reference: Function) -> Function | None:
    """The references are NumPy, and a layer that calls them must still pass `properties.can_learn`."""

    def split(qkv: torch.Tensor, num_heads: int) -> tuple[torch.Tensor, ...]:
        places = reference(np.arange(qkv.numel()).reshape(qkv.shape), num_heads)
        return tuple(qkv.flatten()[torch.tensor(part)] for part in places)

    def weights(q: torch.Tensor, k: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        masks = [] if mask is None else [mask.numpy()] if mask.dtype == torch.bool else [None, mask.detach().numpy()]
        # Less itself this adds 0. It lets a gradient through to q and k, though not the true one.
        link = q.sum(-1).unsqueeze(-1) * k.sum(-1).unsqueeze(-2)
        right = torch.tensor(reference(q.detach().numpy(), k.detach().numpy(), *masks)).to(q)
        return torch.softmax(right.log() + (link - link.detach()), dim=-1)  # Its gradient needs its result unchanged.

    stand_ins: dict[str, Function] = {"torch_split": split, "torch_weights": weights}
    return stand_ins.get(name)
