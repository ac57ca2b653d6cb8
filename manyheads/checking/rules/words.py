"""The words for each kind of clue: a cause that fits everyone with its id, and the particulars."""

from typing import NamedTuple

from manyheads.checking.rules.errors import MISCOUNTED, NUMPY_NOT_PYTORCH, XOR
from manyheads.checking.rules.general import MODIFIES
from manyheads.language import N_


class Words(NamedTuple):
    cause: str
    particulars: str = ""
    id: str = ""  # if it is not the clue's kind


THERE = N_("That happens in `{code}`.")
WRONG_OPERATION = N_("One step uses the wrong operation.")
WRONG_VALUE = N_("One step is given the wrong value.")
INSTEAD_OF = N_("In `{within}`, `{code}` stands where `{other}` belongs.")
OFF_BY_ONE = N_("A count or a position is off by one.")
LEFT_OUT = N_("A value needs one more step. That step is left out, or the one before it is wrong.")
GO_THROUGH = N_("`{code}` has to go through `{other}` before it is used.")
EXTRA = N_("The function does something that is no part of this computation, or does it once too often.")
UNUSED = N_("The function never uses one of its arguments, on which the result depends.")
WRONG_SIZE = N_("One step is given the wrong size or count.")
WRONG_ORDER = N_("One step is given the right things in the wrong order.")
WRONG_INDEX = N_("An index picks out other entries than the step needs.")

KINDS = {
    "wrong-axis": Words(
        N_("One step works along the wrong axis."),
        N_("The axis in `{within}` is not the one that this step needs. Write down the name of each axis there."),
    ),
    "axis-counted-from-front": Words(
        N_(
            "An axis is counted from the front, so it becomes another axis when the number of batch axes changes. "
            "Count axes from the end."
        ),
        N_("That happens in `{within}`."),
    ),
    "axis-not-given": Words(
        N_("A step that should work along one axis is not told which, so the default applies."),
        N_("`{code}` needs an axis."),
    ),
    "axis-dropped": Words(
        N_(
            "A sum, mean or maximum removes its axis, and broadcasting then lines the result up with the wrong one. "
            "The axis has to stay, with length 1."
        ),
        THERE,
    ),
    "transpose-reverses-all": Words(
        N_("A transpose reverses all the axes of an array, heads and batch included. Only two should trade places."),
        THERE,
    ),
    "wrong-axes-exchanged": Words(N_("One step moves the wrong axes."), THERE),
    "missing-transpose": Words(
        N_("An array has its rows where its columns should be. A transpose is missing, or it was made that way round."),
        N_("The last two axes of `{code}` are the wrong way round for this step."),
    ),
    "axes-in-wrong-order": Words(
        N_("Two axes are in the wrong order, such as the heads and the tokens."),
        N_("In `{code}`, the two axes before the last still have to trade places."),
    ),
    "reshape-moves-nothing": Words(
        N_(
            "A reshape is used where axes have to trade places. "
            "It keeps the numbers in their old order, so they land in the wrong rows and columns."
        ),
        THERE,
    ),
    "sizes-in-wrong-order": Words(
        N_(
            "A reshape lists its sizes in the wrong order. Of two axes that are cut from one, the later varies fastest."
        ),
        THERE,
    ),
    "error-not-raised": Words(N_("An error is made, and nothing raises it. The line needs `raise` in front.")),
    "axes-still-merged": Words(
        N_("A result has the right numbers in the right order, but some of its axes are merged into one."),
        N_("`{code}` has to be reshaped, so that it has all the axes of the result."),
        "not-reshaped",
    ),
    "batch-axes-left": Words(
        N_("A sum or a mean has to remove all the batch axes, however many there are, and no other."),
        N_("`{code}` does not."),
    ),
    "comma-for-colon": Words(
        WRONG_INDEX,
        N_("In `{within}`, a comma stands where a slice needs a colon, so two single positions are taken."),
        "wrong-index",
    ),
    "adds-instead-of-replacing": Words(
        WRONG_OPERATION, N_("`+=` keeps what `{other}` held, and that has to be replaced."), "wrong-operation"
    ),
    "record-not-kept": Words(
        N_("A value is compared with the best so far. When it wins, the best so far is never set to it.")
    ),
    "returns-too-soon": Words(N_("A return or a break under a condition stops the work before it is done.")),
    "check-misjudges": Words(
        N_("The condition of your check is not the one that the exercise asks for."),
        N_("For this input, `{code}` is {other}."),
    ),
    "if-for-while": Words(N_("An `if` does its step once at most, and this step has to be repeated while that holds.")),
    "mode-set-not-read": Words(N_("train() and eval() set the mode, and do not report it. self.training does."), THERE),
    "if-for-elif": Words(N_("A second `if` stands where `elif` belongs, so its `else` also runs after the first.")),
    "assigned-to-wrong-name": Words(
        N_("A value is given to a name that nothing reads, so the variable that needs it keeps its old one.")
    ),
    "missing-axis": Words(
        N_("An array lacks an axis of length 1, so its other axes are lined up with the wrong ones."),
        N_("`{code}` needs one more axis here. Shapes are matched from the right."),
    ),
    "new-axis-misplaced": Words(
        N_("Axes of length 1 are missing or misplaced, so the other axes are lined up with the wrong ones."),
        N_("That happens in `{within}`."),
    ),
    "extra-axis": Words(N_("An array has an axis of length 1 too many."), THERE),
    "missing-reduction": Words(
        N_("An axis that should be summed or averaged away is still there."),
        N_("`{code}` still needs a `{other}` over it."),
    ),
    "index-on-wrong-axis": Words(
        WRONG_INDEX,
        N_("In `{within}`, the positions are applied to the wrong axis."),
        "wrong-index",
    ),
    "index-pairs-lists": Words(
        WRONG_INDEX,
        N_("In `{within}`, the two lists are read in pairs. The step needs every row with every column."),
        "wrong-index",
    ),
    "index-not-paired": Words(
        WRONG_INDEX, N_("In `{within}`, each row should get its own position, and only that one."), "wrong-index"
    ),
    "wrong-subscripts": Words(
        N_("An einsum pairs the wrong axes, or puts them in the wrong order."),
        N_(
            "In {code}, `{other}` and the other terms do not fit together. "
            "Which axes should share a letter, and which are kept?"
        ),
    ),
    "written-for-one-item": Words(
        N_(
            "One step is written for a single item. With batch axes in front, it takes them for other axes, "
            "or mixes the items. Count axes from the end, and use operations that leave the leading ones alone."
        ),
        N_("Without a batch every case passes. With one, the fault first shows in `{code}`."),
    ),
    "steps-in-wrong-order": Words(
        N_("Two steps are done in the wrong order."), N_("In `{code}`, `{other}` comes too early.")
    ),
    "missing-index": Words(
        N_("A loop uses a whole array on every pass, where each pass needs its own part."),
        N_("`{code}` is not indexed by `{other}`."),
    ),
    "given-wrong-axes": Words(
        N_("An earlier function is given an array in another form than it takes. Is a step missing, or out of order?"),
        N_("`{other}` takes {facts[0]} there, and `{code}` is {facts[1]}."),
    ),
    "xor-as-power": Words(XOR, THERE),
    "index-for-slice": Words(
        WRONG_INDEX, N_("In `{within}`, one position is taken where everything up to it is needed."), "wrong-index"
    ),
    "product-reversed": Words(
        N_("A matrix product has its two sides the wrong way round, and one of them needs a transpose too."),
        THERE,
    ),
    "argument-out-of-place": Words(
        WRONG_ORDER, N_("In `{within}`, `{code}` is not in its place among the arguments."), "operands-swapped"
    ),
    "list-not-unpacked": Words(
        N_("A tuple or a list is passed as one argument, where its items should be passed one by one, with a *."),
        THERE,
    ),
    "results-nested": Words(
        N_("Several results come back as one item. Each needs its own place in the tuple, which a * gives it."),
        N_("In `{code}`, one item holds several results."),
    ),
    "append-returns-nothing": Words(
        N_("A list's append changes the list, and returns None. Call it on a line of its own, with no assignment.")
    ),
    "arguments-not-packed": Words(
        N_("Several things are passed as separate arguments, where the function takes them in one tuple or list."),
        THERE,
    ),
    "overwrites-sum": Words(
        N_("A value is overwritten where it should be built up, so only the last share is left."),
        N_("`{other}` is replaced by `{code}`."),
    ),
    "too-short": Words(
        N_("An array has one entry for each group, such as a head, where one for each of its members is needed."),
        N_("Each entry of `{code}` has to cover {other} positions."),
    ),
    "wrong-number-unpacked": Words(MISCOUNTED, N_("`{other}` returns {facts[0]} values, and you name {facts[1]}.")),
    "not-reset-in-loop": Words(
        N_("A running total or a list is started once, before a loop, and each pass needs a fresh one."),
    ),
    "reset-in-loop": Words(
        N_("A value is started afresh on every pass of a loop, so what the earlier passes found is lost."),
    ),
    "carried-over": Words(
        N_("A loop overwrites a value that every pass needs as it was, so each starts from the last one's result."),
    ),
    "changes-under-its-loop": Words(
        N_("A loop changes an array entry by entry, and on each pass works something out from the half-changed array."),
    ),
    "slice-end": Words(
        OFF_BY_ONE, N_("In `{within}`, a slice ends at the wrong place. It stops just before its end."), "off-by-one"
    ),
    "slice-at-wrong-end": Words(
        WRONG_INDEX, N_("In `{within}`, a slice takes its entries from the wrong end of the axis."), "wrong-index"
    ),
    "first-entry-only": Words(
        WRONG_INDEX, N_("`{code}` takes only the first entry, and the step needs them all."), "wrong-index"
    ),
    "not-cut-to-size": Words(
        WRONG_SIZE, N_("`{code}` is used whole, and has to be cut to the number of tokens."), "wrong-size"
    ),
    "needless-condition": Words(
        N_("A condition treats some inputs, or some entries, differently from the rest. All need the same steps."),
        N_("It is the `{code}` in `{within}`."),
    ),
    "needless-slice": Words(WRONG_INDEX, N_("In `{within}`, an axis is cut that the step needs whole."), "wrong-index"),
    "needless-write": Words(EXTRA, N_("That line overwrites entries that were right."), "extra-step"),
    "zero-times-infinity": Words(
        N_("Infinity is multiplied by 0, or by False, which gives NaN. Choose between values; do not multiply."),
        THERE,
    ),
    "needless-branch": Words(EXTRA, N_("What runs under this condition should never run."), "extra-step"),
    "one-array-reused": Words(
        N_("A list is given the same array again and again, so a later write changes all of its items."),
        N_("`{code}` needs to be a new array each time."),
    ),
    "iterator-spent": Words(
        N_("A generator, a zip or a map gives its items only once, and is empty the second time. Make a list of it."),
        THERE,
    ),
    "not-repeatable": Words(
        N_(
            "Called twice with the same input, your function gives two results. "
            "It draws random numbers, reads entries of np.empty that it never filled, or keeps something between calls."
        )
    ),
    "missing-layer": Words(LEFT_OUT, GO_THROUGH, "missing-step"),
    "booleans-become-numbers": Words(
        N_("Arithmetic turns True and False into 1 and 0, which an index reads as positions. ~ keeps them boolean."),
        THERE,
    ),
    "zero-counts-as-false": Words(
        N_("`any` asks whether some entry is not 0, and 0 is a position too. Ask how many entries there are."),
        THERE,
    ),
    "length-does-not-fit": Words(
        WRONG_SIZE,
        N_("In `{within}`, `{code}` is not the length of that axis in every array that gets this shape."),
        "wrong-size",
    ),
    "counts-fixed-axes": Words(
        WRONG_SIZE, N_("`{code}` expects a fixed number of axes. The step needs {other}."), "wrong-size"
    ),
    "outside-its-loop": Words(N_("A line stands after a loop, so it runs once, where every pass needs it.")),
    "inside-a-loop": Words(N_("A line stands inside a loop, so it runs on every pass, and it should run once.")),
    "outside-its-condition": Words(
        N_("A line stands after an `if`, so it always runs, and it belongs under that condition.")
    ),
    "under-a-condition": Words(N_("A line stands under an `if`, and it has to run whether or not that holds.")),
    "assignment-reversed": Words(
        N_("An assignment has its two sides the wrong way round. It is the name on the left that gets a new value.")
    ),
    "one-object-two-names": Words(
        N_("One list or array is given two names, so what is put in one is in the other too. Each needs its own."),
    ),
    "one-object-repeated": Words(
        N_("`[a] * n` holds one list or array n times, so what is written into one item is in all of them.")
    ),
    "tuple-multiplied": Words(N_("A tuple times a number is a longer tuple. Multiply each of its items instead.")),
    "lambda-binds-late": Words(
        N_("A lambda looks its variables up when it is called. By then the loop has ended, so all use its last value.")
    ),
    "dtype-is-not-bool": Words(N_("A tensor's dtype never equals Python's bool. Compare it with torch.bool.")),
    "loop-variable-rebound": Words(
        N_("Giving a loop's variable a new value changes nothing in the list that it came from. Keep the new values.")
    ),
    "comparison-as-assignment": Words(N_("== compares two things, and changes neither. An assignment has a single =.")),
    "identity-as-equality": Words(
        N_("NumPy's True and False are not Python's own, so `is` never finds them. Test the value itself."),
        THERE,
    ),
    "value-unused": Words(
        N_("A value is worked out rightly and then never used, so a later step goes on without it."),
        N_("Nothing reads `{code}`. Which step needs it?"),
    ),
    "wrong-start": Words(WRONG_INDEX, N_("`{code}` leaves out positions at its start."), "wrong-index"),
    "wrong-diagonal": Words(OFF_BY_ONE, N_("In `{code}`, the triangle ends at the wrong diagonal."), "off-by-one"),
    "argument-overwritten": Words(
        N_("A loop's variable has the name of an argument, so after the loop that argument is lost.")
    ),
    "left-over-from-a-loop": Words(
        N_("A loop uses a variable that only an earlier loop sets, so every pass gets that loop's last value."),
        N_("It is the `{code}` in `{within}`."),
    ),
    "kept-between-calls": Words(
        N_("The function adds to a list that is made outside it, so what earlier calls put there is still there."),
        THERE,
    ),
    "loops-not-paired": Words(
        N_("Two loops pair every item of one list with every item of the other. To take them side by side, use zip."),
        THERE,
    ),
    "column-major-order": Words(
        N_('With order="F", a reshape lets the first axis vary fastest. Here it is the last that should.')
    ),
    "sum-starts-wrong": Words(
        N_("A running sum starts from something other than zeros."), N_("It starts from `{code}`.")
    ),
    "made-with-wrong-shape": Words(N_("The array that is filled with the result is made with the wrong shape."), THERE),
    "starts-empty": Words(
        N_("The result starts empty and only a part of it is filled, so the rest of the input is lost."),
        N_("`{code}` should start as a copy of `{other}`."),
    ),
    "size-written-out": Words(
        N_("A number is written into the code, where the step needs one that follows the input."),
        N_("It is the `{code}` in `{within}`."),
    ),
    "wrong-expression": Words(
        N_("One expression works out something other than its step needs."),
        N_("It is `{code}`. Check each of its parts, and the default of any setting that you leave out."),
    ),
    "set-drops-repeats": Words(
        N_("Curly brackets make a set, which keeps only one of two equal values, and no order."), THERE
    ),
    "writes-into-a-copy": Words(
        N_("Indexing with a list or a mask makes a copy, so a write through a second index is lost. Use one index."),
        THERE,
    ),
    "inverts-integers": Words(
        N_("~ exchanges True and False only in a boolean array. It turns 0 and 1 into -1 and -2."), THERE
    ),
    "method-not-called": Words(N_("A method is named and not called. It needs its brackets."), THERE),
    "wrong-join": Words(
        WRONG_OPERATION,
        N_("`{code}` joins its pieces along the wrong axis. This step needs `{other}`, with an axis."),
        "wrong-operation",
    ),
    "wrong-operation": Words(WRONG_OPERATION, N_("In `{code}`, the step needs `{other}` instead.")),
    "wrong-value-used": Words(WRONG_VALUE, INSTEAD_OF),
    "value-forgotten": Words(
        WRONG_VALUE,
        N_("In `{within}`, `{code}` stands where `{other}` belongs, which nothing reads."),
        "wrong-value-used",
    ),
    "computed-afresh": Words(WRONG_VALUE, INSTEAD_OF, "wrong-value-used"),
    "values-exchanged": Words(
        WRONG_VALUE, N_("`{code}` and `{other}` are each used where the other belongs."), "wrong-value-used"
    ),
    "operands-swapped": Words(
        WRONG_ORDER,
        N_("In `{within}`, `{code}` and `{other}` have changed places."),
    ),
    "unpacked-in-wrong-order": Words(
        N_("Several values are unpacked in the wrong order, so a name holds what belongs to another."),
        N_("In which order does `{code}` give them?"),
    ),
    "wrong-result-taken": Words(
        N_("A function returns several results, and the wrong one is taken."), N_("That happens in `{within}`.")
    ),
    "results-not-unpacked": Words(
        N_("A function returns several results, and they are used as if they were one array."),
        N_("`{code}` returns {other} things, and only one of them belongs here."),
    ),
    "wrong-size": Words(
        WRONG_SIZE,
        N_("In `{within}`, `{code}` is {facts[0]} in this case. The step needs {facts[1]}, the input's {other}."),
    ),
    "stops-too-soon": Words(
        WRONG_SIZE,
        N_("In `{within}`, `{code}` is {facts[0]} in this case, and the loop has to go further."),
        "wrong-size",
    ),
    "wrong-constant": Words(
        N_("A number that is written in the code is not the one that the step needs."),
        N_("It is the `{code}` in `{within}`."),
    ),
    "off-by-one": Words(OFF_BY_ONE, N_("It is the `{code}` in `{within}`.")),
    "wrong-sign": Words(N_("One value has the wrong sign."), N_("It is the `{code}` in `{within}`.")),
    "true-and-false-swapped": Words(
        N_("True and False are the wrong way round."), N_("It is the `{code}` in `{within}`.")
    ),
    "wrong-brackets": Words(N_("Two operations are done in the wrong order. Check the brackets."), THERE),
    "extra-step": Words(
        EXTRA,
        N_("In `{code}`, the `{other}` does not belong."),
    ),
    "missing-step": Words(LEFT_OUT, GO_THROUGH),
    "missing-factor": Words(
        N_("A value is too large or too small by a simple factor."),
        N_("In `{within}`, `{code}` lacks the factor `{other}`."),
    ),
    "missing-term": Words(
        N_("A value is left out of a step that needs it."), N_("`{code}` leaves out `{other}`, which it needs.")
    ),
    "off-by-a-value": Words(
        N_("One value is off by another: a step brings that one in where it does not belong, or none takes it out."),
        N_("`{code}` is off by `{other}`."),
    ),
    "holds-integers": Words(
        N_("Numbers are stored in an array of integers or of booleans, which cannot hold them as they are."),
        THERE,
    ),
    "view-not-copy": Words(
        MODIFIES,
        N_("`{code}` is no copy, but a view: it shares its numbers with the argument, so a write changes both."),
        "argument-modified",
    ),
    "idle-transpose": Words(
        NUMPY_NOT_PYTORCH,
        N_(
            "In NumPy, `{code}` lists the axes in their new order, so it leaves a matrix as it is. "
            "It is swapaxes that exchanges two axes."
        ),
        "pytorch-spelling",
    ),
    "result-thrown-away": Words(
        N_("A new array is computed and then thrown away. The old one is not changed: keep the result."),
        THERE,
    ),
    "returns-inside-loop": Words(N_("The return is inside a loop, so the loop never gets past its first pass.")),
    "argument-unused": Words(
        UNUSED,
        N_("It never reads `{code}`. Which step needs it?"),
    ),
    "argument-only-measured": Words(
        UNUSED, N_("It reads only the size of `{code}`, and never what it holds."), "argument-unused"
    ),
    "first-wrong-step": Words(
        N_("The first value that is known to be wrong is named below. A step on the way to it is wrong, or missing."),
        N_("`{code}` should be {other}, and it is not."),
    ),
}

RELATIONS = {
    "transposed": N_("It is the transpose of what is due."),
    "permuted": N_("It has the right numbers, with its axes in another order."),
    "shape": N_("Its shape is {0}, and should be {1}."),
    "rearranged": N_("It has the right numbers in the wrong places, as after a reshape that should have moved axes."),
    "factor": N_("In this case it is {0} times what is due."),
    "offset": N_("Every row is off by the same vector, as when a bias is missing or wrong."),
}
