"""The figures of lesson 09: the model's plan, its guesses, and the heads with which it copies."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from manyheads.figures.canvas import FAINT, GREY, INK, head_colour, picture, shades
from manyheads.figures.maps import head_name, require_shape
from manyheads.language import _

Head = tuple[int, int]


@picture
def block_plan() -> tuple[Figure, str]:
    """The residual stream, with one block's two steps reading from it and adding to it."""
    figure = Figure(figsize=(9, 2.7))
    ax = figure.subplots()

    def box(x: float, y: float, text: str, shape: str = "round,pad=0.45") -> None:
        ax.text(x, y, text, ha="center", va="center", bbox={"boxstyle": shape, "fc": "white", "ec": INK}, zorder=3)

    def arrow(start: tuple[float, float], end: tuple[float, float], width: float = 1.2) -> None:
        ax.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "color": INK, "lw": width, "shrinkA": 0})

    ax.fill([2.5, 14.7, 14.7, 2.5], [-0.75, -0.75, 2.5, 2.5], color=FAINT, alpha=0.5, lw=0)
    ax.text(8.6, 2.2, _("a block: there are 30, one after another"), ha="center", va="center", color=GREY)
    ax.text(5.3, -0.4, _("the residual stream"), ha="center", va="center", color=GREY)
    arrow((1, 0), (17.3, 0), 2.6)
    box(1, 0, _("embed\nthe ids"))
    for left, step in [(3, _("attention")), (9, "MLP")]:
        ax.plot([left, left, left + 5.1], [0, 1.3, 1.3], color=INK, lw=1.2)
        arrow((left + 5.1, 1.3), (left + 5.1, 0.22))
        box(left + 1.35, 1.3, "RMSNorm")
        box(left + 3.7, 1.3, step)
        box(left + 5.1, 0, "+", "circle,pad=0.2")
    box(15.9, 0, "RMSNorm")
    box(18.3, 0, _("score every\nnext token"))
    ax.set(xlim=(0, 19.5), ylim=(-0.9, 2.6))
    ax.axis("off")
    return figure, _("Embeddings enter a stream. In each block, attention and then an MLP read it and add to it.")


@picture
def guesses(tokens: Sequence[str], chances: np.ndarray) -> tuple[Figure, str]:
    """The likeliest next tokens. Quotes show the space that most of them start with."""
    figure = Figure(figsize=(6.4, 0.27 * len(tokens) + 0.8))
    ax = figure.subplots()
    bars = ax.barh(range(len(tokens)), require_shape(chances, 1, "(tokens,)"), color=GREY)
    ax.bar_label(bars, [f"{chance:.2f}" for chance in chances], padding=3)
    ax.set_yticks(range(len(tokens)), map(repr, tokens), parse_math=False)
    ax.tick_params(axis="y", length=0)
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set_xlabel(_("probability of coming next"))
    return figure, _("Bars show the probabilities of the likeliest next tokens, led by {token!r}.").format(
        token=tokens[0]
    )


@picture
def loss_by_token(losses: np.ndarray) -> tuple[Figure, str]:
    """The loss on each token of a sequence that is written twice."""
    half = len(losses := require_shape(losses, 1, "(n,)")) // 2
    figure = Figure(figsize=(7.4, 2.7))
    ax = figure.subplots()
    ax.bar(np.arange(len(losses)) + 1, losses, color=[GREY] * half + [INK] * (len(losses) - half))
    for centre, text in [(0.5 * half, _("first time")), (1.5 * half, _("second time"))]:
        ax.text(centre + 0.5, 1.03, text, ha="center", transform=ax.get_xaxis_transform())
    ax.axvline(half + 0.5, color=GREY, ls=":", lw=1)
    ax.set(xlabel=_("position"), ylabel=_("loss"), xlim=(0, len(losses) + 1))
    return figure, _("Bars show the loss on each token of a random sequence, and then of its repeat.")


@picture
def score_grid(scores: np.ndarray, marked: Sequence[Head]) -> tuple[Figure, str]:
    """Every head's induction score, from (layers, h). The `marked` heads are ringed."""
    layers, h = (scores := require_shape(scores, 2, "(layers, h)")).shape
    figure = Figure(figsize=(8.6, 2.9))
    ax = figure.subplots()
    image = ax.imshow(scores.T, cmap=shades(INK), vmin=0, vmax=1)
    for layer, head in marked:
        for colour, width in [("white", 4), (head_colour(head), 2)]:  # a dark ring would vanish on a dark square
            ax.plot(layer, head, "o", ms=13, mfc="none", mec=colour, mew=width, clip_on=False)
    ax.set(xticks=range(0, layers, 2), yticks=range(h), xlabel=_("layer"), ylabel=_("head"))
    ax.tick_params(length=0, labelsize=8.5)
    ax.spines[:].set(visible=True, color=FAINT)
    figure.colorbar(image, shrink=0.8, pad=0.02, label=_("induction score"))
    return figure, _("A square for each head, darker where its induction score is higher. The best are ringed.")


@picture
def long_maps(maps: np.ndarray, heads: Sequence[Head]) -> tuple[Figure, str]:
    """Some heads' maps, out of (layers, h, n, n), for a text with too many tokens to label."""
    maps = require_shape(maps, 4, "(layers, h, n, n)")
    figure = Figure(figsize=(3.9 * len(heads) + 0.4, 3.6))
    for ax, (layer, head) in zip(figure.subplots(1, len(heads), squeeze=False)[0], heads, strict=True):
        image = ax.imshow(maps[layer, head], cmap=shades(head_colour(head)), vmin=0, vmax=1)
        ticks = range(0, maps.shape[-1], 12)
        ax.set(xticks=ticks, yticks=ticks, xlabel=_("key's position"), ylabel=_("query's position"))
        ax.set_title(head_name((layer, head)), color=head_colour(head))
        ax.spines[:].set(visible=True, color=FAINT)
        figure.colorbar(image, shrink=0.7, ticks=[0, 1]).set_label(_("weight"), labelpad=-6)
    return figure, _("Attention maps side by side. {names}.").format(names="; ".join(map(head_name, heads)))


@picture
def ablations(losses: Mapping[str, Sequence[float]]) -> tuple[Figure, str]:
    """For each set of heads that is switched off, a dot for the loss on each sequence."""
    figure = Figure(figsize=(7.4, 0.5 * len(losses) + 0.8))
    ax = figure.subplots()
    for row, values in enumerate(losses.values()):
        ax.plot(values, row + np.linspace(-0.2, 0.2, len(values)), "o", ms=6, color=INK, alpha=0.75)
    ax.set_yticks(range(len(losses)), list(losses))
    ax.hlines(np.arange(len(losses) - 1) + 0.5, 0, 1, color=FAINT, lw=0.8, transform=ax.get_yaxis_transform())
    ax.tick_params(axis="y", length=0)
    ax.set(
        xlim=(0, None), ylim=(len(losses) - 0.5, -0.5), xlabel=_("loss on the second half (a dot for each sequence)")
    )
    return figure, _("Dots show the loss on each repeated sequence, for: {names}.").format(names="; ".join(losses))
