"""Collecting a scene's parts, each with what it is for."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.pixels import Array
from carecom_core.lab.rooms.materials import Assets, Material, Palette
from carecom_core.lab.rooms.meshes import Mesh, motion
from ftopnet_core.reading.surfaces import Surface


@dataclass(frozen=True)
class Part:
    mesh: Mesh
    material: Material
    offers: Surface
    """What its top, or a wall's face, is."""


@dataclass(frozen=True)
class Scan:
    """One of the studio's scanned products."""

    row: dict[str, str]
    matrix: Array


@dataclass(frozen=True)
class Top:
    """A table-top that a camera may come close to."""

    matrix: Array
    width: float
    depth: float


class Stagehand:
    def __init__(self, assets: Assets, rng: random.Random) -> None:
        self.assets, self.rng, self.palette = assets, rng, Palette(assets, rng)
        self.parts: list[Part] = []
        self.scans: list[Scan] = []
        self.tops: list[Top] = []
        self.matrix = np.eye(4)

    @contextmanager
    def at(self, x: float = 0, y: float = 0, z: float = 0, **angles: float) -> Iterator[None]:
        outer, self.matrix = self.matrix, self.matrix @ motion(x, y, z, **angles)
        yield
        self.matrix = outer

    def add(
        self,
        mesh: Mesh,
        material: Material,
        at: tuple[float, float, float] = (0, 0, 0),
        offers: Surface = Surface.OCCUPIED,
        **angles: float,
    ) -> None:
        self.parts.append(Part(mesh.moved(self.matrix @ motion(*at, **angles)), material, offers))

    def between(self, low: float, high: float) -> float:
        return self.rng.uniform(low, high)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability
