"""How a cause that only the adapters can see reaches the learner: as an exception, which fails its case."""

import re
import traceback

from manyheads.checking.outcome import MAX_TEXT
from manyheads.language import N_


class Advice(Exception):
    """An id, a cause and details, which travel as lines of text to `rules.errors.advice`.

    They are translated there, because marking runs the answer in another process. `outcome.MAX_TEXT` limits their sum.
    """

    def __init__(self, mistake: str, cause: str, *details: str) -> None:
        self.advice = "\n".join([mistake, cause, *filter(None, details)])
        super().__init__(self.advice)


def filled(text: str, **fields: object) -> str:
    """A line whose fields are put in after it has been translated."""
    return "\t".join([text, *(f"{name}={value}" for name, value in fields.items())])


def wrong_form(text: str, **fields: object) -> Advice:
    """The answer is not the kind of thing that the exercise asks for."""
    return Advice("wrong-form", "", filled(text, **fields))


LAYER_NOT_CALLED = N_(
    "A layer is given its input while it is being made. That takes two steps: the class takes the settings and makes "
    "a layer, and that layer is then called on a tensor."
)
# By id: what is searched for in "the error's text | the function that raised it", and the cause. The first fit counts.
HABITS = {
    "transpose-takes-two-axes": (
        r"^transpose\(\) ",
        N_("A tensor's transpose takes exactly two axes, and swaps them. To reorder them all, use permute."),
    ),
    "permute-needs-every-axis": (
        r"^permute\(.*number of dimensions",
        N_("permute needs a place for every axis of the tensor. To swap just two, use transpose."),
    ),
    "sqrt-of-a-number": (
        r"^sqrt\(\): argument",
        N_("torch.sqrt takes only tensors. For the root of a plain number, use ** 0.5."),
    ),
    "train-as-flag": (
        "must be bool, not method",
        N_("self.train is the method that sets the mode. The flag is called self.training."),
    ),
    "copy-for-clone": ("no attribute 'copy'", N_("A tensor has no method copy. PyTorch calls it clone.")),
    "numpy-among-tensors": (
        r"^Can't call numpy\(\)|numpy\.ndarray",
        N_(
            "NumPy arrays and tensors are mixed. NumPy's functions, and yours from earlier lessons, are made for "
            "arrays. Use PyTorch's own for this step."
        ),
    ),
    "max-gives-two-results": (
        r"torch\.return_types\.max",
        N_(
            "Along an axis, a tensor's max gives two results: the values and their positions. "
            "Code that was written for NumPy expects only the values."
        ),
    ),
    "layer-made-not-called": (r"^Boolean value of Tensor.*\| _DropoutNd\.__init__", LAYER_NOT_CALLED),
    "tensor-as-condition": (
        r"^Boolean value of Tensor with more",
        N_(
            "A whole tensor is used where Python needs one True or False: in an if, a not, an and or an or. "
            "Whether there is a mask, its opposite, and whether two tensors agree each need another spelling."
        ),
    ),
    "value-called": (
        r"^'(float|bool)' object is not callable",
        N_(
            "A plain value is called as if it were a function. "
            "A dropout rate is only a number, and self.training is only True or False."
        ),
    ),
    "layer-as-matrix": (
        r"operand type.*'Linear'|must be Tensor, not Linear|^'Linear' object (has no attribute 'T'|is not subscr)",
        N_("An nn.Linear is used as if it were a matrix. It is a layer: call it, and it does the product itself."),
    ),
    "module-not-set-up": (
        r"before Module\.__init__\(\) call",
        N_("A part is stored before the module's bookkeeping is set up. Put the first line of __init__ back."),
    ),
    "not-stored-on-self": (
        r"\| Module\.__getattr__$",
        N_("The module has no part of that name. It has only what __init__ stores on self, spelt as it is there."),
    ),
    "made-in-32-bits": (
        r"must have the same dtype|^expected (scalar type (Double|Float)|m1 and m2 to have the same dtype)",
        N_(
            "The check uses 64-bit floats, and your code makes something in 32. A new tensor needs the input's dtype. "
            "A layer belongs in __init__: one made in forward has new random numbers at each call."
        ),
    ),
    "overwrites-what-autograd-needs": (
        "modified by an inplace operation",
        N_(
            "The layer cannot be trained: a step that works in place, such as /=, overwrites numbers that the "
            "gradient needs. It may be in a function that the layer calls. Make a new tensor there."
        ),
    ),
    "additive-mask-not-told-apart": (
        r"^~ \(operator\.invert\) is only|only supports boolean masks|^where expected condition to be a boolean",
        N_("A mask of floats is treated as a boolean one. The two kinds need different steps, and differ in dtype."),
    ),
    "boolean-mask-in-arithmetic": (
        r"^Subtraction, the `-` operator, with (a|two) bool|^Negation, the `-` operator",
        N_(
            "A boolean mask reaches a minus sign, as if it held 1 and 0. "
            "Either that line is meant for the other kind of mask, or it needs ~, which exchanges True and False."
        ),
    ),
    "mask-may-be-none": (
        "^'NoneType' object has no attribute 'dtype'",
        N_("None is asked for its dtype. Find out whether there is a mask before you ask which kind it is."),
    ),
    "fills-with-a-tensor": (
        "only supports a 0-dimensional value",
        N_("masked_fill writes one number, in place of what was there. An additive mask's numbers join the scores."),
    ),
    "mask-does-not-broadcast-as-index": (
        r"^The shape of the mask .* does not match",
        N_("The mask is used as an index, and an index does not broadcast. Use an operation that does."),
    ),
    "bmm-takes-three-axes": (
        "must be a 3D tensor",
        N_("bmm takes exactly one axis before the matrices, and here there are two. @ takes any number."),
    ),
    "batch-axis-as-tokens": (
        r"^index \d+ is out of bounds for dimension 0 ",
        N_("An index runs past the end of axis 0. In the inputs, that axis counts sentences, and not tokens or heads."),
    ),
}


def habit(error: Exception) -> Advice | None:
    """The cause of one of PyTorch's errors, if its text gives that away."""
    text = str(error).partition("\n")[0]
    *_outer, (frame, _line) = traceback.walk_tb(error.__traceback__)
    for mistake, (pattern, cause) in HABITS.items():
        if re.search(pattern, f"{text} | {frame.f_code.co_qualname}"):
            advice = Advice(mistake, cause, f"{type(error).__name__}: {text}")
            return advice if len(advice.advice) < MAX_TEXT else Advice(mistake, cause)
    return None
