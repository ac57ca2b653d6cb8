"""The figures of lesson 07: what decoding repeats, what the heads share, and what a cache costs."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from manyheads.figures.canvas import FAINT, GREY, INK, head_colour, listed, picture
from manyheads.figures.maps import draw_map, require_shape
from manyheads.language import _
from manyheads.sentence import TOKENS

FEATURES_SHOWN = 16


@picture
def growing_maps(maps: Sequence[np.ndarray]) -> tuple[Figure, str]:
    """Head 0's (n, n) weights on ever longer beginnings of the sentence, with the newest row outlined."""
    maps = [require_shape(weights, 2, "(n, n)") for weights in maps]
    longest = max(map(len, maps))
    figure = Figure(figsize=(8.6, 3.6))
    axes = figure.subplots(1, len(maps), squeeze=False, width_ratios=[len(weights) for weights in maps])[0]
    for ax, weights in zip(axes, maps, strict=True):
        n = len(weights)
        draw_map(ax, weights, head_colour(0), TOKENS[:longest] if ax is axes[0] else (), TOKENS[:n])
        for (row, column), weight in np.ndenumerate(weights):
            if weight > 0:
                colour = "white" if weight > 0.7 else INK
                ax.text(column, row, f"{weight:.2f}", ha="center", va="center", fontsize=8.5, color=colour)
        ax.add_patch(Rectangle((-0.5, n - 1.5), n, 1, fill=False, ec=INK, lw=1.6, zorder=5, clip_on=False))
        ax.set(ylim=(longest - 0.5, -0.5), title=_("after {n} tokens").format(n=n))
    figure.suptitle(_("head {i}").format(i=0), color=head_colour(0))
    figure.supxlabel(_("key: the token looked at"))
    axes[0].set_ylabel(_("query: the token that looks"))
    return figure, _("One head's causal map as the sentence grows. Each step adds a row and leaves the rest unchanged.")


@picture
def sharing(owners: Mapping[str, np.ndarray]) -> tuple[Figure, str]:
    """For each design, the number of the key-value head that each query head reads."""
    figure = Figure(figsize=(8.6, 2.1))
    axes = figure.subplots(1, len(owners), squeeze=False)[0]
    for ax, (name, owned) in zip(axes, owners.items(), strict=True):
        owned = require_shape(owned, 1, "(h,)").astype(int)
        places = {owner: np.flatnonzero(owned == owner).mean() for owner in np.unique(owned)}
        for head, owner in enumerate(owned):
            ax.plot([head, places[owner]], [1, 0], color=head_colour(head), lw=1.4, zorder=1)
            ax.scatter(head, 1, s=290, color=head_colour(head))
            ax.text(head, 1, str(head), ha="center", va="center_baseline", color="white", weight="bold")
        for owner, place in places.items():
            ax.scatter(place, 0, s=270, marker="s", color=FAINT, edgecolor=GREY)
            ax.text(place, 0, str(owner), ha="center", va="center_baseline")
        ax.set(xlim=(-0.9, len(owned) - 0.1), ylim=(-0.25, 1.25), xticks=[], yticks=[])
        ax.set_title(f"{name}\ng = {len(places)}")
        ax.spines[:].set_visible(False)
    axes[0].set_yticks([0, 1], [_("key-value heads\n(cached)"), _("query heads")])
    axes[0].tick_params(length=0)
    alt = _("Lines join each query head to the key-value head that it reads, for: {names}.")
    return figure, alt.format(names=listed(owners))


@picture
def keys_by_head(keys: Mapping[str, np.ndarray], cached: Mapping[str, int]) -> tuple[Figure, str]:
    """For each design, one token's (h, d_head) keys, and how many numbers it leaves in the cache."""
    shown = {name: require_shape(key, 2, "(h, d_head)")[:, :FEATURES_SHOWN] for name, key in keys.items()}
    figure = Figure(figsize=(8.6, 2.5))
    axes = figure.subplots(1, len(keys), squeeze=False, sharey=True, gridspec_kw={"wspace": 0.08})[0]
    for ax, (name, key) in zip(axes, shown.items(), strict=True):
        image = ax.imshow(key, cmap="PuOr_r", vmin=-2.5, vmax=2.5, aspect="auto")
        ax.hlines(np.arange(len(key) - 1) + 0.5, -0.5, key.shape[1] - 0.5, color="white", lw=2)
        title = _("{name}\ncaches {count} numbers").format(name=name, count=cached[name])
        ax.set(title=title, xticks=range(0, key.shape[1], 5), yticks=range(len(key)))
        ax.tick_params(length=0)
        ax.spines[:].set_visible(True)
    for head, label in enumerate(axes[0].get_yticklabels()):
        label.set(color=head_colour(head), weight="bold")
    axes[0].set_ylabel(_("head"))
    figure.supxlabel(_("feature of the key (the first {count})").format(count=FEATURES_SHOWN))
    figure.colorbar(image, ax=axes, ticks=[-2, 0, 2], pad=0.02, aspect=14, extend="both")
    return figure, _("One token's key in each head, a row for each head, for: {names}.").format(names=listed(keys))


@picture
def cache_bars(built: Mapping[str, int], plain: Mapping[str, int]) -> tuple[Figure, str]:
    """Each model's bytes per token as it is built, and with a key and a value for every query head."""
    figure = Figure(figsize=(7.6, 0.7 * len(built) + 0.9))
    ax = figure.subplots()
    rows = np.arange(len(built))
    series = [
        (plain, -0.19, FAINT, _("if every head cached its own keys and values")),
        (built, 0.19, INK, _("as built")),
    ]
    for sizes, shift, colour, label in series:
        kib = require_shape(np.array([sizes[name] for name in built]), 1, "(models,)") / 1024
        bars = ax.barh(rows + shift, kib, height=0.36, color=colour, label=label)
        ax.bar_label(bars, [f"{size:,g}" for size in kib], padding=3)
    ax.set_yticks(rows, list(built))
    ax.tick_params(axis="y", length=0)
    ax.invert_yaxis()
    ax.margins(x=0.1)
    ax.set_xlabel(_("cache for one token, in KiB"))
    ax.legend(loc="upper right")
    alt = _("Bars compare each model's cache per token with that of plain multi-head attention, for: {names}.")
    return figure, alt.format(names=listed(built))
