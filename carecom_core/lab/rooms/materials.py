"""A studio's assets, and random materials made from them."""

import colorsys
import csv
import random
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from carecom_core.imaging.files import read_picture
from carecom_core.imaging.pixels import Array, luminance, resize, to_linear
from carecom_core.support.files import require_file

TEXTURE_SIZE = 256


@dataclass(frozen=True, eq=False)
class Material:
    colour: Array
    """Linear: (3,), or a texture (H, W, 3)."""
    roughness: float = 1.0
    """1 is matt, and takes the least time."""
    span: tuple[float, float] = (1.0, 1.0)
    """The metres that a texture covers."""


class Assets:
    """`index.csv` lists scanned products, environments and textures. One split is used."""

    def __init__(self, folder: Path, split: str = "train") -> None:
        require_file(folder / "index.csv")
        with (folder / "index.csv").open(encoding="utf-8") as file:
            self._rows = [row for row in csv.DictReader(file) if row["split"] == split]
        self.folder, self.texture = folder, cache(self._texture)

    def pick(self, rng: random.Random, kind: str, **traits: tuple[str, ...]) -> dict[str, str]:
        rows = [row for row in self._rows if row["kind"] == kind]
        fitting = [row for row in rows if all(row[name] in traits[name] for name in traits)]
        return rng.choice(fitting or rows)

    def _texture(self, name: str) -> Array:
        picture = read_picture(self.folder / name)
        return to_linear(resize(picture.pixels, (TEXTURE_SIZE, TEXTURE_SIZE)).clip(0, 1))


class Palette:
    """One scene's materials. Marketing pictures favour white, wood and an accent or two."""

    def __init__(self, assets: Assets, rng: random.Random) -> None:
        self.assets, self.rng = assets, rng
        self._hue, self._is_dark = rng.random(), rng.random() < 0.15

    def neutral(self) -> Array:
        rng = self.rng
        level = (
            rng.uniform(0.12, 0.5)
            if rng.random() < 0.15 + 0.6 * self._is_dark
            else rng.uniform(0.7, 0.95)
        )
        return _colour(rng.choice([0.08, 0.11, 0.6]), rng.uniform(0, 0.14), level)

    def accent(self) -> Array:
        hue = self._hue + self.rng.choice([0, 0, 0.08, 0.5, self.rng.random()])
        return _colour(hue, self.rng.triangular(0.1, 0.9, 0.3), self.rng.uniform(0.35, 0.95))

    def paint(self, accents: float = 0.3) -> Material:
        colour = self.accent() if self.rng.random() < accents else self.neutral()
        return Material(colour, self.rng.choice([1, 1, 0.35, 0.15]))

    def wood(self, planks: float = 0.0) -> Material:
        rng = self.rng
        tone = _colour(rng.uniform(0.05, 0.1), rng.uniform(0.12, 0.65), rng.uniform(0.3, 0.92))
        pattern = self._pattern(("wood",))
        if rng.random() < planks:
            pattern = pattern * self._planks()
        return Material(
            _tinted(pattern, tone), rng.choice([1, 0.4, 0.2]), (rng.uniform(0.6, 1.6),) * 2
        )

    def textured(self, *kinds: str, span: float = 1.0) -> Material:
        rng, pattern = self.rng, self._pattern(kinds)
        own_colour = "cloth" not in kinds and rng.random() < 0.4
        colour = (
            pattern
            if own_colour or "grass" in kinds
            else _tinted(pattern, self.paint(0.35).colour, rng.uniform(0.05, 1) ** 2)
        )
        return Material(
            colour,
            1 if "cloth" in kinds else rng.choice([1, 0.2]),
            (span * rng.uniform(0.6, 1.5),) * 2,
        )

    def cloth(self) -> Material:
        return self.textured("cloth", span=0.4)

    def top(self) -> Material:
        """For a table or a counter."""
        choice = self.rng.random()
        if choice < 0.45:
            return self.wood(planks=0.35)
        if choice < 0.72:
            return self.paint(0.25)
        return self.textured("marble", "stone", "concrete", "plaster", "cloth", "asphalt", span=0.7)

    def flooring(self) -> Material:
        choice = self.rng.random()
        if choice < 0.45:
            return self.wood(planks=0.9)
        return (
            self.paint(0.2)
            if choice < 0.6
            else self.textured("tile", "concrete", "cloth", "marble", span=1.8)
        )

    def wall(self) -> Material:
        if self.rng.random() < 0.75:
            return Material(self.paint(0.25).colour)
        return self.textured("plaster", "concrete", "brick", "tile", span=1.8)

    def metal(self) -> Material:
        return Material(
            _colour(0.1, self.rng.choice([0, 0, 0.5]), self.rng.choice([0.12, 0.2, 0.7])), 0.2
        )

    def green(self) -> Material:
        rng = self.rng
        return Material(
            _colour(rng.uniform(0.2, 0.38), rng.uniform(0.4, 0.8), rng.uniform(0.25, 0.6)), 0.35
        )

    def print(self, width: float, height: float) -> Material:
        """For a picture or a cover."""
        name = self.assets.pick(self.rng, "product")["texture"]
        left, top = (self.rng.randrange(TEXTURE_SIZE // 2) for _ in range(2))
        crop = self.assets.texture(name)[
            top : top + TEXTURE_SIZE // 3, left : left + TEXTURE_SIZE // 3
        ]
        return Material(0.7 * crop + 0.3 * self.neutral(), span=(width, height))

    def _pattern(self, kinds: tuple[str, ...]) -> Array:
        pattern = self.assets.texture(self.assets.pick(self.rng, "texture", material=kinds)["file"])
        return np.rot90(pattern, self.rng.randrange(4))

    def _planks(self) -> Array:
        count = self.rng.choice([4, 8, 8, 16])
        shades = np.repeat(
            [self.rng.uniform(0.7, 1.2) for _ in range(count)], TEXTURE_SIZE // count
        )
        shades[:: TEXTURE_SIZE // count] *= 0.4
        return shades[:, None, None] if self.rng.random() < 0.5 else shades[None, :, None]


def _colour(hue: float, saturation: float, value: float) -> Array:
    return to_linear(np.array(colorsys.hsv_to_rgb(hue % 1, saturation, value)))


def _tinted(pattern: Array, colour: Array, contrast: float = 0.8) -> Array:
    level = luminance(pattern) + 1e-3
    return (((level / level.mean()) ** contrast)[..., None] * colour).clip(0, 0.92)
