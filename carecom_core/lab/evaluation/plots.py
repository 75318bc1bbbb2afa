"""Plots and labelled grids, as uint8 pictures."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from carecom_core.imaging.pixels import Array, thumbnail, to_depth
from carecom_core.support.loop import History


def loss_plot(history: History) -> Array:
    """A panel for each term, with a running mean over it."""
    names = list(dict.fromkeys(name for figures in history for name in figures))
    figure = Figure((3.4 * len(names), 3), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        steps, values = np.array(
            [(n, f[name]) for n, f in enumerate(history, start=1) if name in f]
        ).T
        span = np.ones(max(1, len(values) // 20))
        axes.plot(steps, values, ".", alpha=0.3 if len(span) > 1 else 1)
        axes.plot(steps[len(span) - 1 :], np.convolve(values, span / len(span), "valid"), "C0")
        axes.set(title=name, xlabel="step")
    return _pixels(figure)


def distance_plot(distances: Mapping[str, tuple[float, Sequence[float]]]) -> Array:
    """Figure 5. For each kind of token: the originals' distance, and the calibrated ones' by step."""
    figure = Figure((4 * len(distances), 3.2), layout="constrained")
    panels = figure.subplots(1, len(distances), squeeze=False)[0]
    for axes, (kind, (original, by_step)) in zip(panels, distances.items(), strict=True):
        axes.axhline(original, color="C3", label="original")
        axes.plot(range(1, len(by_step) + 1), by_step, "C2.-", label="calibrated")
        axes.set(title=kind, xlabel="denoising step", ylabel="L2 distance to the ground truth")
        axes.legend()
    return _pixels(figure)


def shares_plot(shares: Mapping[str, Mapping[str, float]]) -> Array:
    """Figure 6. For each decoder block, the share of cross-attention that each group of tokens gets."""
    figure = Figure((7, 3.4), layout="constrained")
    axes, below = figure.subplots(), np.zeros(len(shares))
    for group in next(iter(shares.values())):
        heights = [block[group] for block in shares.values()]
        axes.bar(list(shares), heights, bottom=below, label=group)
        below = below + heights
    axes.set(xlabel="decoder block", ylabel="share of cross-attention")
    figure.legend(loc="outside right center")
    return _pixels(figure)


def labelled_grid(pictures: Sequence[Array], labels: Sequence[str], columns: int) -> Array:
    columns = min(columns, len(pictures))
    rows = math.ceil(len(pictures) / columns)
    figure = Figure((3 * columns, 3.3 * rows), layout="constrained")
    for index, picture in enumerate(pictures):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.imshow(to_depth(thumbnail(picture, 512), np.uint8))
        axes.set_title(labels[index] if index < len(labels) else "", parse_math=False)
        axes.set_axis_off()
    return _pixels(figure)


def strip(rows: Mapping[str, Sequence[Array]]) -> Array:
    """Rows of small pictures of one size, each row beside its name."""
    pictures = np.vstack([np.hstack(list(row)) for row in rows.values()])
    height, width = pictures.shape[:2]
    figure = Figure((11.5, 10 * height / width))
    axes = figure.add_axes((1.5 / 11.5, 0, 10 / 11.5, 1))  # The names take 1.5 inches.
    axes.imshow(to_depth(pictures, np.uint8))
    axes.set_yticks((np.arange(len(rows)) + 0.5) * height / len(rows), list(rows))
    axes.set_xticks([])
    return _pixels(figure)


def _pixels(figure: Figure) -> Array:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3]
