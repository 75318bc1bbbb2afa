"""The demo's product and tabletop: a labelled bottle from several sides, and a lit table."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, ramp, to_depth, to_float, to_linear
from carecom_core.lab.studio.shapes import Block, Lathe, Paint, Solid, column
from carecom_core.lab.studio.tracer import Camera, Lamp, Stage, shoot

SIZE = (1280, 800)
BOX = Box(470, 170, 770, 700)
VIEW_ANGLES = (0, -35, 35, -80, 150)
_NOISE = np.random.default_rng(0).standard_normal((128, 128)).astype(np.float32)


def demo_inputs() -> dict[str, Picture]:
    """Five transparent views of a bottle, and a table, by their file names."""
    views = {f"products/bottle/{n}.png": bottle_view(angle) for n, angle in enumerate(VIEW_ANGLES)}
    return views | {"backgrounds/table.jpg": tabletop()}


def bottle_view(azimuth: float, height: int = 720) -> Picture:
    lamp = Lamp(azimuth - 48, 35, strength=0.75, ambient=0.42, gloss=0.55)
    camera = Camera(azimuth, 14, 7.0, 1.15, (0, 1.02, 0))
    shot = shoot(
        Stage(_wood, lamp, [(_bottle(), 0, 0)]), camera, (height // 2, height), table=False
    )
    return Picture(to_depth(shot.picture, np.uint8), to_depth(shot.cover, np.uint8))


def tabletop(size: tuple[int, int] = SIZE) -> Picture:
    lamp = Lamp(-58, 42, strength=0.85, ambient=0.42, gloss=0.12, radius=9, samples=10)
    vase = _curve([(0.26, 0), (0.5, 0.45), (0.42, 1.0), (0.19, 1.4), (0.22, 1.65)], 14)
    solids: list[tuple[Solid, float, float]] = [
        (Block((9, 4, 0.1), _wall), 0, -3.6),
        (Lathe(vase, _plain(0.72, 0.42, 0.31)), -2.0, -2.0),
        (Block((0.75, 0.1, 0.5), _book(0.22, 0.31, 0.42)), 2.2, -1.0),
        (
            Lathe(_curve([(0.3, 0), (0.33, 0.3), (0.33, 0.62)], 2), _plain(0.9, 0.88, 0.82)),
            1.25,
            -2.9,
        ),
    ]
    shot = shoot(Stage(_wood, lamp, solids), Camera(0, 14, 7.0, 5.2, (0, 1.05, 0)), size)
    return Picture(to_depth(shot.picture, np.uint8))


def _bottle() -> Lathe:
    shoulder = [(0.15 + 0.27 * np.cos(t), 1.32 + 0.32 * np.sin(t)) for t in np.linspace(0, 1.5, 24)]
    foot = [(0.38, 0), (0.405, 0.015), (0.42, 0.05)]
    cap = [(0.16, 1.72), (0.2, 1.721), (0.2, 2.03), (0.185, 2.05)]
    label = to_linear(to_float(np.asarray(_label())))

    def paint(points: Array, _: Array) -> Array:
        height, turn = (points[1] + 1) * 1.025, np.arctan2(points[0], points[2]) / (2 * np.pi) + 0.5
        at = [(1.2 - height) / 0.98 * len(label), turn * label.shape[1]]
        printed = [
            ndimage.map_coordinates(label[..., c], at, order=1, mode="nearest") for c in range(3)
        ]
        ridges = 1 + 0.25 * np.sin(turn * 2 * np.pi * 44)
        glass = np.where(
            height > 1.72, column(0.03, 0.03, 0.032) * ridges, column(0.015, 0.13, 0.11)
        )
        return np.where((height > 0.22) & (height < 1.2), np.stack(printed), glass)

    return Lathe(tuple((float(r), float(y)) for r, y in foot + shoulder + cap), paint)


def _label() -> Image.Image:
    label, green, orange = Image.new("RGB", (1620, 600), "#f4eee0"), "#14463e", "#e07a2d"
    draw = ImageDraw.Draw(label)
    draw.rectangle((0, 556, 1620, 600), orange)
    draw.ellipse((750, 50, 870, 170), orange)
    draw.ellipse((806, 30, 880, 70), green)
    for text, y, size in (("CITRUS", 262, 104), ("body wash", 360, 56), ("NET 250 ml", 480, 42)):
        draw.text(
            (810, y),
            text,
            green,
            ImageFont.load_default(size),
            anchor="mm",
            stroke_width=size // 50,
        )
    draw.line((730, 422, 890, 422), green, 3)
    notes = "Orange peel\nand cedar.\n\nLather, rinse,\nbegin the day."
    draw.multiline_text((1300, 130), notes, green, ImageFont.load_default(40))
    for index, x in enumerate(range(150, 370, 11)):
        draw.rectangle((x, 330, x + 2 + index * 7 % 5, 480), green)
    return label


def _curve(knots: list[tuple[float, float]], count: int) -> tuple[tuple[float, float], ...]:
    radii, heights = np.array(knots).T
    levels = np.linspace(0, heights[-1], 3 * count)
    smooth = ndimage.gaussian_filter1d(np.interp(levels, heights, radii), count / 5, mode="nearest")
    return tuple(zip(smooth.tolist(), levels.tolist(), strict=True))


def _noise(u: Array, v: Array) -> Array:
    return ndimage.map_coordinates(_NOISE, [u, v], order=1, mode="grid-wrap")


def _wood(points: Array) -> Array:
    x, _, z = points
    plank, across = np.divmod(x / 0.95 + 0.2, 1)
    drift = x * 9 + 0.5 * _noise(x * 2 + 31 * plank, z * 0.8)
    grain = 0.06 * _noise(drift, z * 0.4 + 17 * plank) + 0.05 * _noise(drift * 7, z * 2.5)
    seam = 0.45 + 0.55 * ramp(np.abs(across - 0.5), 0.499, 0.488)
    return (
        column(0.58, 0.37, 0.2) * (1 + grain + 0.06 * np.sin(plank * 2.3)) * seam * (1 - 0.04 * x)
    )


def _wall(points: Array, _: Array) -> Array:
    plaster = 1 + 0.012 * _noise(points[0] * 400, points[1] * 200)
    return column(0.83, 0.8, 0.74) * plaster * (1 - 0.35 * points[0])


def _plain(*colour: float) -> Paint:
    return lambda points, _: np.zeros_like(points) + to_linear(column(*colour))


def _book(*colour: float) -> Paint:
    def paint(points: Array, _: Array) -> Array:
        pages = column(0.8, 0.76, 0.66) * (0.93 + 0.07 * np.sin(points[1] * 30))
        return np.where(np.abs(points[1]) < 0.72, pages, to_linear(column(*colour)))

    return paint
