"""Exceptions whose text gives their cause away. The verdict adds the learner's line and the text itself."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from manyheads.adapters import needs
from manyheads.checking.axes import mask_of, sizes
from manyheads.checking.outcome import Outcome
from manyheads.checking.rules.known import NOT_ALL
from manyheads.checking.trials import Finding, Trials
from manyheads.checking.wording import sentences
from manyheads.language import N_, _


class Cause(NamedTuple):
    id: str
    pattern: str  # searched for in "TypeError: its text"
    message: str


CAUSES = (
    Cause(
        "undefined-name",
        r"^(NameError|UnboundLocalError): ",
        N_(
            "Your function uses a name that has no value at that point. "
            "Check its spelling, and that it is set on every path that leads there."
        ),
    ),
    Cause(
        "float-as-size",
        r"^TypeError: ('(numpy\.)?float(64)?' object cannot be interpreted as an integer|slice indices must be int"
        r"|.*must be tuple of ints, ?(but got|but found element of type|not) float)",
        N_("A size or a position is a float, and it has to be a whole number. In Python, / always gives a float."),
    ),
    Cause(
        "floats-as-index",
        r"^IndexError: arrays used as indices must be of integer",
        N_("An array of floats is used as an index. np.zeros makes floats, and so does np.array of an empty list."),
    ),
    Cause(
        "array-as-condition",
        r"^ValueError: The truth value of an array",
        N_(
            "A whole array is used where Python needs one True or False: in an if, an and, an or, a not, "
            "or the built-in max. An array holds many values, so Python cannot decide."
        ),
    ),
    Cause(
        "array-as-number",
        r"^TypeError: only (length-1|size-1|0-dimensional) arrays can be converted",
        N_("A whole array is given to something that takes one number, such as a function of the math module."),
    ),
    Cause(
        "tuple-as-array",
        r"^AttributeError: '(tuple|list)' object has no attribute '(shape|ndim|T|reshape|swapaxes|transpose)'",
        N_("A tuple or a list is used as if it were one array. Did a function return two results where you took one?"),
    ),
    Cause(
        "list-as-array",
        r"^TypeError: (list indices must be integers or slices, not (tuple|list)|bad operand type for unary .: 'list')",
        N_("A Python list is used as if it were an array. It has to be made into one first."),
    ),
    Cause(
        "view-out-of-order",
        r"^RuntimeError: view size is not compatible with input tensor's size and stride",
        N_(
            "view never moves a number, and this tensor's numbers are no longer in reading order, as after a "
            "transpose. Use reshape, or call contiguous() before view."
        ),
    ),
)
MISCOUNTED = N_("An assignment has more or fewer names on its left than there are values on its right.")
XOR = N_("In Python, ^ is not a power. That is written **.")

# These say what does not fit, and not why. They are used where the search of the code finds nothing.
MISFITS = (
    Cause(
        "mask-does-not-fit",
        r"broadcast together with shapes \S+ \S+ \(\)",
        N_(
            "The mask and the scores do not fit together. Both need a row for each query and a column for each key, "
            "and the scores need the right number of heads."
        ),
    ),
    Cause(
        "leading-axes-differ",
        r"remapped shapes.*newaxis,newaxis\)",
        N_("The two sides of a matrix product have different numbers of heads or of batch items."),
    ),
    Cause(
        "broadcast-cannot-copy",
        r"remapped shapes",
        N_("Broadcasting can stretch only an axis of length 1. It cannot make copies along a longer one."),
    ),
    Cause(
        "number-as-array",
        r"has no len\(\)|len\(\) of unsized|invalid index to scalar|'int' object is not (subscriptable|iterable)",
        N_("A single number is used where an array or a list is needed. Even one item has to be in one."),
    ),
    Cause(
        "wrong-arguments",
        r"^TypeError: [\w.<>]+\(\) (missing \d+ required|takes .* positional|got an unexpected keyword)",
        N_("A function is called with other arguments than it takes. Compare the call with its `def` line."),
    ),
    Cause(
        "list-as-size",
        r"'(list|tuple)' object cannot be interpreted as an integer",
        N_("A list or a tuple stands inside a shape, where each item has to be one number. A * before it unpacks it."),
    ),
    Cause("xor-as-power", r"bitwise_xor|for \^", XOR),
    Cause(
        "unknown-key",
        r"^KeyError|'dict' object has no attribute",
        N_("A dict is asked for something that it does not hold. Print its keys, and compare them with yours."),
    ),
    Cause(
        "boolean-index-does-not-fit",
        r"boolean index did not match",
        N_("An index of True and False needs one entry for each position along the axis that it is applied to."),
    ),
    Cause(
        "array-as-list",
        r"'numpy.ndarray' object has no attribute '(append|extend|insert|index)'",
        N_("An array is used as if it were a Python list. It cannot grow in place: join arrays into a new one."),
    ),
    Cause(
        "assignment-does-not-fit",
        r"could not broadcast input array from shape",
        N_("The two sides of an assignment differ in shape. A part of an array cannot grow or shrink to fit."),
    ),
    Cause(
        "joins-unlike-arrays",
        r"all the input arrays must have same number of dimensions",
        N_("Arrays with different numbers of axes are joined. One of them has an axis too many, or has lost one."),
    ),
)

NUMPY_NOT_PYTORCH = N_("This is PyTorch's spelling. The inputs are NumPy arrays, and NumPy spells it differently.")
# What is searched for in "the error's text | the line", with PyTorch's word and NumPy's.
PYTORCH = {
    r"'int' object is not callable \|.*\.size\(\)": ("size()", "size"),
    r"'int' object is not callable \|.*\.size\(": ("size(i)", "shape[i]"),
    r"unexpected keyword argument 'dim'": ("dim=", "axis="),
    r"unexpected keyword argument 'keepdim'": ("keepdim=", "keepdims="),
    r"(view\(\) takes|data type|sub-type of ndarray|Tuple must have size).* \|.*\.view\(": ("view", "reshape"),
    r"(must be|expected) Tensor|name '(torch|F|nn)' is not defined|No module named 'torch'": ("torch", "np"),
    r"^repeat\(\) takes (at most|from)": ("repeat(1, count, 1, 1)", "np.repeat(x, count, axis)"),
    r"module 'numpy' has no attribute 'cat'": ("cat", "np.concatenate"),
}
PYTORCH_METHODS = {
    **{"permute": "transpose", "contiguous": "np.ascontiguousarray", "masked_fill": "np.where", "matmul": "@"},
    **{"unsqueeze": "np.expand_dims", "softmax": "softmax(x)", "chunk": "np.split", "clone": "copy", "t": "T"},
    **{"repeat_interleave": "np.repeat", "expand": "np.broadcast_to", "numel": "size", "dim": "ndim"},
    **{"exp": "np.exp", "log": "np.log", "sqrt": "np.sqrt", "gather": "np.take_along_axis"},
}


def advice(trials: Trials) -> Finding | None:
    """Exceptions that the course raised on the answer's behalf. Their lines are an id, a cause and details.

    Different cases may show different causes, and each is told.
    """
    advised = [t for t in trials.wrong if t.outcome.kind == "raised" and not t.outcome.label and t.outcome.text]
    causes: dict[str, list[str]] = {}
    for trial in advised:
        parts = re.fullmatch(r"([a-z0-9-]{1,40})\n(.*)((?:\n.*)*)", trial.outcome.text)
        mistake, cause, rest = parts.groups() if parts else ("wrong-form", "", trial.outcome.text)
        cause = cause or N_("Your answer does not have the form that the exercise asks for.")
        causes.setdefault(mistake, [_worded(line) for line in (cause, *rest.split("\n")) if line])
    if not causes:
        return None
    (mistake, (message, *details)), *others = causes.items()
    details += [sentences(_("There is another mistake."), *lines) for _id, lines in others]
    if len(advised) < len(trials.wrong):
        details.append(_(NOT_ALL))
    return Finding(mistake, message, advised[0], tuple(details))


def _worded(line: str) -> str:
    """A line of advice is in English, and is followed by its fields: a tab and name=value for each."""
    text, *fields = line.split("\t")
    text = _(text)
    for field in fields:
        name, _equals, value = field.partition("=")
        text = text.replace(f"{{{name}}}", value, 1)
    return text


def pytorch_spelling(trials: Trials) -> Finding | None:
    if needs(trials.practice.name):
        return None  # There the inputs are tensors.
    for trial in trials.wrong:
        if trial.outcome.kind == "raised" and (pair := next(_spellings(trial.outcome), None)):
            detail = _("For `{theirs}`, write `{ours}`.").format(theirs=pair[0], ours=pair[1])
            return Finding("pytorch-spelling", _(NUMPY_NOT_PYTORCH), trial, (detail,))
    return None


def _spellings(outcome: Outcome) -> Iterator[tuple[str, str]]:
    method = outcome.text.removeprefix("'numpy.ndarray' object has no attribute '").rstrip("_'")
    if method in PYTORCH_METHODS and outcome.label == "AttributeError":
        yield method, PYTORCH_METHODS[method]
    yield from (pair for pattern, pair in PYTORCH.items() if re.search(pattern, f"{outcome.text} | {outcome.line}"))


def remarks(outcome: Outcome) -> Iterator[str]:
    """What an exception adds to any message."""
    if _unpacks(outcome) and re.search(r"= *\w+\.shape\b(?!\[)", outcome.line):
        yield _(
            "A shape is unpacked into a fixed number of names, and this array has another number of axes. "
            "A starred name, as in *batch, takes any number of leading ones."
        )
    if outcome.text == "axes don't match array" and re.search(r"\.transpose\(-?\d, *-?\d\)", outcome.line):
        yield _("In PyTorch, transpose exchanges two axes. The inputs are NumPy arrays, and there swapaxes does that.")


def _unpacks(outcome: Outcome) -> bool:
    return outcome.text.startswith(("too many values to unpack", "not enough values to unpack"))


def wrong_number_unpacked(trials: Trials) -> Finding | None:
    if trials.wrong and _unpacks(trials.wrong[0].outcome):
        return Finding("wrong-number-unpacked", _(MISCOUNTED), trials.wrong[0])
    return None


def telling_error(trials: Trials) -> Finding | None:
    finding = _first_of(CAUSES, trials)
    if finding and finding.mistake == "undefined-name" and trials.practice.name[0].isupper():
        advice = _("One method cannot see another's variables. What __init__ is given, it has to keep on self.")
        return finding._replace(details=(advice,))
    return finding


def misfit(trials: Trials) -> Finding | None:
    return _first_of(MISFITS, trials)


def _first_of(causes: tuple[Cause, ...], trials: Trials) -> Finding | None:
    for trial in trials.wrong:
        for cause in causes if trial.outcome.kind == "raised" else ():
            if re.search(cause.pattern, f"{trial.outcome.label}: {trial.outcome.text}"):
                return Finding(cause.id, _(cause.message), trial)
    return None


def wrong_signature(trials: Trials) -> Finding | None:
    """With no line of the learner's to show, it is the call itself that failed."""
    for trial in trials.wrong:
        if (
            trial.outcome.label == "TypeError"
            and "positional argument" in trial.outcome.text
            and not trial.outcome.line
        ):
            message = _(
                "Your function's parameters are not those of the exercise. "
                "Put the `def` line back as it was, defaults included."
            )
            return Finding("wrong-signature", message, trial)
    return None


def mask_as_condition(trials: Trials) -> Finding | None:
    for trial in trials.wrong:
        ambiguous = trial.outcome.text.startswith("The truth value of an array")
        if ambiguous and re.search(r"\bif (not )?mask\b(?! is)", trial.outcome.line):
            message = _("A mask is a whole array, so `if` cannot read it as True or False. Ask whether it `is None`.")
            return Finding("array-as-condition", message, trial)
    return None


def mask_as_index(trials: Trials) -> Finding | None:
    if any(mask_of(trials.practice, trial.case) is None for trial in trials.wrong):
        return None
    for trial in trials.wrong:
        if trial.outcome.label == "IndexError" and trial.outcome.text.startswith("boolean index did not match"):
            message = _(
                "The mask is used as an index, which works for only some shapes of mask: an index does not broadcast. "
                "A mask may have any shape that broadcasts to that of the weights."
            )
            return Finding("mask-used-as-index", message, trial)
    return None


def refuses_valid_input(trials: Trials) -> Finding | None:
    for trial in trials.wrong:
        outcome = trial.outcome
        if outcome.label != "NotImplementedError" and re.match(r"(if .*: *)?(raise|assert)\b", outcome.line):
            message = _("A check of your own refuses input that the exercise allows. Look at what its condition tests.")
            return Finding("refuses-valid-input", message, trial)
    return None


def incomplete_transpose(trials: Trials) -> Finding | None:
    """With no right case, the list of axes fits no number of batch axes."""
    if len(trials.wrong) < sum(case.expected is not None for case in trials.practice.cases):
        return None
    if all(trial.outcome.text == "axes don't match array" for trial in trials.wrong):
        message = _("NumPy's transpose needs a place for every axis of the array, and you list too few or too many.")
        return Finding("transpose-needs-every-axis", message, trials.wrong[0])
    return None


def impossible_reshape(trials: Trials) -> Finding | None:
    if trials.wrong and trials.wrong[0].outcome.text.startswith("cannot reshape array of size"):
        message = _(
            "A reshape asks for a shape that holds more or fewer numbers than the array has. "
            "Write the sizes as n, h, d_head and d_model: do they multiply to the same total before and after?"
        )
        return Finding("reshape-changes-size", message, trials.wrong[0])
    return None


PRODUCT_ERRORS = (
    r"^matmul: .*size (?P<right>\d+) is different from (?P<left>\d+)",
    r"not aligned: (?P<left>\d+) \(dim \d+\) != (?P<right>\d+)",
)


def product_of_unlike_axes(trials: Trials) -> Finding | None:
    """NumPy reports two lengths. They are named if the same two axes have those lengths in every case."""
    shown, candidates = [], []
    for trial in trials.wrong:
        if found := next(filter(None, (re.search(pattern, trial.outcome.text) for pattern in PRODUCT_ERRORS)), None):
            known = sizes(trials.practice, trial.case)
            left, right = ([name for name in known if known[name] == int(found[side])] for side in ("left", "right"))
            shown.append(trial)
            candidates.append(set(product(left, right)))
    if len(shown) < 3 or len(pairs := set.intersection(*candidates)) != 1:
        return None
    ((first, second),) = pairs
    message = _(
        "A matrix product pairs two different axes. "
        "It sums over that pair, so they have to be the same axis. Write out both shapes."
    )
    detail = _("They are {left}, from its left side, and {right}, from its right.").format(left=first, right=second)
    if {first, second} == {"d_head", "d_model"}:
        why = _(
            "One side is a single head's, and the other is made for all the heads together. A whole matrix is applied "
            "before the split or after the join, and a head by itself needs its own block of it."
        )
        detail = sentences(detail, why)
    return Finding("product-of-unlike-axes", message, shown[0], (detail,))


def raises(trials: Trials) -> Finding | None:
    if trials.wrong and trials.wrong[0].outcome.kind == "raised":
        return Finding("raises-error", _("Your function stopped with an error."), trials.wrong[0])
    return None
