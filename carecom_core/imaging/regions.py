"""The connected regions of a mask, and a figure for each."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from carecom_core.imaging.pixels import Array


class Regions:
    """Each figure is an array with an entry for every region, after one for the rest."""

    def __init__(self, selected: Array) -> None:
        self.selected = selected
        self.labels, self.count = ndimage.label(selected, np.ones((3, 3)))

    def total(self, values: Array) -> Array:
        weights = values[self.selected]
        return np.bincount(self.labels[self.selected], weights, minlength=self.count + 1)

    def areas(self) -> Array:
        return self.total(self.selected)

    def mean(self, values: Array, where: Array | None = None) -> Array:
        where = self.selected if where is None else where
        return self.total(values * where) / np.maximum(self.total(where), 1)

    def maximum(self, values: Array) -> Array:
        highest = np.full(self.count + 1, -np.inf)
        np.maximum.at(highest, self.labels[self.selected], values[self.selected].astype(float))
        return highest

    def extents(self) -> tuple[Array, Array, Array, Array]:
        """The first column and row, and then the last."""
        rows, columns = np.mgrid[: len(self.labels), : self.labels.shape[1]]
        return (
            -self.maximum(-columns),
            -self.maximum(-rows),
            self.maximum(columns),
            self.maximum(rows),
        )

    def marks(self, ink: Array) -> Array:
        """How many separate islands with `ink` each region encloses, as a label does its letters."""
        islands = Regions(ndimage.binary_fill_holes(self.selected) & ~self.selected)
        around = islands.maximum(ndimage.maximum_filter(self.labels, 3))
        inked = islands.total(ink) > 0
        return np.bincount(around[inked].astype(int), minlength=self.count + 1)

    def painted(self, chosen: Array) -> Array:
        """The pixels of the chosen regions."""
        return np.asarray(chosen[self.labels] & self.selected)

    def without(self, points: Iterable[tuple[int, int]]) -> Array:
        """The pixels of the regions that hold none of these (x, y) points."""
        return self.selected & ~np.isin(self.labels, [self.labels[y, x] for x, y in points])
