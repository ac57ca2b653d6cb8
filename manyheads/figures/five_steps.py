"""One token and one head through the five steps of a small layer, with every number shown.

The numbers are handed in. They are laid out once, as tables of text and colours, for the still and the live picture.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.colors import to_hex, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from manyheads.figures.canvas import FAINT, GREY, INK, Picture, head_colour, labels, picture, titled
from manyheads.figures.explorers import live
from manyheads.figures.maps import require_shape
from manyheads.language import _
from manyheads.notebook import NotYet
from manyheads.shapes import Steps

LARGEST = 8
CLEAR, PALE = "#00000000", "#80808026"


class Cell(NamedTuple):
    text: str
    ground: str = CLEAR
    dimmed: bool = False


class Table(NamedTuple):
    title: str
    rows: list[list[Cell]]


class Step(NamedTuple):
    title: str
    remark: str
    tables: list[Table]


def explore_layer(steps: Steps, token: int = 1, head: int = -1) -> Picture:
    """Pick a token and a head, and follow their numbers from the input to the output."""
    for array in (steps.x, steps.joined, steps.output):
        require_shape(array, 2, "(n, d_model)")
    for array in (steps.scores, steps.weights):
        require_shape(array, 3, "(h, n, n)")
    (n, d_model), h = steps.x.shape, len(steps.weights)
    if max(n, d_model) > LARGEST or len(steps.tokens) != n:
        message = _(
            "This picture shows every number. It needs at most {most} tokens and columns, and a name for each token."
        )
        raise NotYet(message.format(most=LARGEST))
    views = [[_view(steps, t, i) for i in range(h)] for t in range(n)]
    token, head = token % n, head % h
    tokens, heads = labels(steps.tokens), [_("head {i}").format(i=i) for i in range(h)]
    data = {"views": views, "tokens": tokens, "heads": heads, "token": token, "head": head}
    prompts = {"pickToken": _("Pick the token that looks:"), "pickHead": _("Pick a head:")}
    title = _("The five steps for {token}, through {head}").format(token=tokens[token], head=heads[head])
    return live(_still(views[token][head], title), "steps", data | prompts)


def _view(steps: Steps, token: int, head: int) -> list[Step]:
    names, own, colour = labels(steps.tokens), steps.owners == head, head_colour(head)
    by_head = [_wash(head_colour(i), 0.4 if i == head else 0.1) for i in steps.owners]
    plain, in_head = [PALE] * len(own), [_wash(colour, 0.4)] * own.sum()

    def cells(row: np.ndarray, grounds: Sequence[str]) -> list[Cell]:
        return [Cell(_number(a), ground) for a, ground in zip(row, grounds, strict=True)]

    def dimmed(row: np.ndarray) -> list[Cell]:
        return [Cell(_number(a), dimmed=True) for a in row]

    def table(title: str, array: np.ndarray, grounds: Sequence[str], only: int | None = None) -> Table:
        """With `only`, the other rows are dimmed."""
        rows = enumerate(np.atleast_2d(array))
        return Table(
            title,
            [cells(row, grounds) if only in (None, i) else dimmed(row) for i, row in rows],
        )

    def column(title: str, texts: Sequence[str], grounds: Sequence[str] = ()) -> Table:
        return Table(title, [[Cell(text, grounds[i] if grounds else CLEAR)] for i, text in enumerate(texts)])

    (w_q, w_k, w_v, w_o), tokens = steps.matrices, column("", names)
    query, keys, values, weights = steps.q[token, own], steps.k[:, own], steps.v[:, own], steps.weights[head, token]
    products = [" + ".join(f"{_number(a)}×{_number(b)}" for a, b in zip(query, key, strict=True)) for key in keys]
    scores = [
        f"({text}) ÷ √{len(query)} = {_number(s)}" for text, s in zip(products, steps.scores[head, token], strict=True)
    ]
    shares = [f"{w:.2f} × [{' '.join(map(_number, v))}]" for w, v in zip(weights, values, strict=True)]
    blank = [Cell("")] * len(query)
    return [
        Step(_("Input"), _("A row of x for each token."), [tokens, table("x", steps.x, plain, token)]),
        Step(
            _("Matrices"),
            _("A model learns them. Each has\na row for each column of x."),
            [table("W_Q", w_q, by_head), table("W_K", w_k, by_head), table("W_V", w_v, by_head)],
        ),
        Step(
            _("1. Project"),
            _("We follow one query. It needs\nevery token's key and value."),
            [
                tokens,
                table("Q = x @ W_Q", steps.q, by_head, token),
                table("K = x @ W_K", steps.k, by_head),
                table("V = x @ W_V", steps.v, by_head),
            ],
        ),
        Step(
            _("2. Split"),
            _("The head keeps only the\ncolumns of its own colour."),
            [
                tokens,
                table(_("query"), steps.q[:, own], in_head, token),
                table(_("key"), keys, in_head),
                table(_("value"), values, in_head),
            ],
        ),
        Step(
            _("3. Attend"),
            _("Score each key. The softmax\nturns the scores into weights,\nwhich blend the values."),
            [
                tokens,
                column(_("score"), scores),
                column(_("weight × value"), shares, [_wash(colour, 0.6 * w) for w in np.nan_to_num(weights)]),
                Table(
                    _("head's output"),
                    [cells(steps.joined[token, own], in_head) if i == token else blank for i in range(len(names))],
                ),
            ],
        ),
        Step(
            _("4. Concatenate"),
            _("The heads' outputs for this\ntoken go side by side."),
            [column("", [names[token]]), table(_("joined"), steps.joined[token], by_head)],
        ),
        Step(
            _("5. Project"),
            _("One more matrix mixes what\nthe heads found."),
            [
                Table(
                    "W_O",
                    [cells(row, [ground] * len(row)) for row, ground in zip(w_o, by_head, strict=True)],
                ),
                table(_("output = joined @ W_O"), steps.output[token], plain),
            ],
        ),
    ]


def _wash(colour: str, strength: float) -> str:
    """See-through, so that a stronger one stands out more on a dark ground too."""
    return to_hex(to_rgba(colour, float(np.clip(strength, 0, 1))), keep_alpha=True)


def _number(value: float) -> str:
    return f"{value:z.2f}".removesuffix(".00").replace("-", "−")


@picture
def _still(view: list[Step], title: str) -> tuple[Figure, str]:
    """Measured in characters across and in lines down."""
    figure = Figure()
    ax, top, right = figure.subplots(), 0.0, 0.0
    for step in view:
        ax.axhline(top, color=FAINT, lw=0.8)
        ax.text(0, top + 0.9, step.title, weight="bold", va="center")
        ax.text(0, top + 1.5, step.remark, color=GREY, size=8.5, va="top")
        left = 27.0
        for table in step.tables:
            widest = max(_width(cell.text) for row in table.rows for cell in row)
            width = max(widest + 2, _width(table.title) / len(table.rows[0]))
            ax.text(
                left + width * len(table.rows[0]) / 2,
                top + 0.9,
                table.title,
                color=GREY,
                size=8.5,
                ha="center",
                va="center",
            )
            for i, row in enumerate(table.rows):
                for j, cell in enumerate(row):
                    x, y = left + j * width, top + 1.4 + i
                    ax.add_patch(Rectangle((x, y), width, 1, fc=cell.ground, ec="white"))
                    ax.text(
                        x + width / 2,
                        y + 0.55,
                        cell.text,
                        color=GREY if cell.dimmed else INK,
                        size=8.5,
                        ha="center",
                        va="center",
                        parse_math=False,
                    )
            left += width * len(table.rows[0]) + 2
        right = max(right, left)
        top += 1.9 + max(2, *(len(table.rows) for table in step.tables))
    ax.set(xlim=(0, right), ylim=(top, -0.2))
    ax.set_title(title, parse_math=False)
    ax.axis("off")
    figure.set_size_inches(0.075 * right, 0.21 * top + 0.3)
    last = view[-1].tables[-1]
    return figure, titled(title, f"{last.title} = [{' '.join(cell.text for cell in last.rows[0])}]")


def _width(text: str) -> int:
    return sum(2 if character >= "\u3000" else 1 for character in text)
