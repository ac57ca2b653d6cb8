"""repeats_itself: the learner's test for randomness in eval().

A case names a kind of `manyheads.pytorch.suspects.Suspect`, and the reference knows its verdict by that name.
"""

from grader.draw import Draw
from grader.exercise import Array, Cases, Exercise, mistake
from manyheads.language import N_


def repeats_itself(layer: str, x: Array) -> bool:
    return layer.startswith("right")


TAKES = {"layer": "", "x": "batch n d_model"}
RETURNS = {"verdict": ""}


def line_up(draw: Draw, *layers: str) -> Cases:
    """In a random order, and with right and wrong ones together, so that no fixed answer earns a group."""
    for i in draw.positions(len(layers), len(layers)):
        yield layers[i], draw.normal(2, 5, 4)


exercise = Exercise(
    repeats_itself,
    takes=TAKES,
    returns=RETURNS,
    stages={"verdict": N_("whether the layer, in evaluation mode, gives the same output each time")},
)


@exercise.group("plain")
def plain(draw: Draw) -> Cases:
    yield from line_up(draw, *["right", "dropout_always_on"] * 3)


@exercise.group("harder layers")
def harder(draw: Draw) -> Cases:
    yield from line_up(draw, *["right_with_dropout", "one_random_number"] * 3)


TESTS = "repeats_itself hides_the_future"

mistake(
    "test-passes-everything",
    TESTS,
    "Your test returns True for every layer, the wrong ones too. Look at its comparison: can it ever fail, and does "
    "its result decide what you return? An empty slice, a shape, or an output beside itself always agrees.",
    lambda layer, x: True,
)
mistake(
    "test-fails-everything",
    TESTS,
    "Your test returns False for every layer, the right ones too. It has to compare the numbers of two outputs, and "
    "only those that a right layer keeps the same for the inputs that you give it. Look at those inputs, and at the "
    "comparison. Each output is one tensor, and a new object at each call.",
    lambda layer, x: False,
)
mistake(
    "test-inverted",
    TESTS,
    "Your test tells the layers apart, but answers the other way round. True means that the layer passes.",
    lambda right, layer, x: not right(layer, x),
)
mistake(
    "test-in-training-mode",
    TESTS,
    "Your test accuses a right layer that has dropout. The layer arrives in training mode, where it may be random.",
    lambda right, layer, x: right(layer, x) and "with_dropout" not in layer,
)
mistake(
    "test-compares-a-part",
    "repeats_itself",
    "Your test misses a layer in which only one number is random. Every number of the two outputs has to agree. "
    "The layer returns one tensor, so an index or an unpacking would keep only its first sentence.",
    lambda layer, x: layer != "dropout_always_on",
)
mistake(
    "test-compares-modes",
    "repeats_itself",
    "Your test passes a layer just when its two modes differ. A layer without dropout is right too. "
    "What has to agree is two calls in eval().",
    lambda layer, x: layer != "right",
)
