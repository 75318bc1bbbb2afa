"""Putting a view under the light of a drawing that it has been aligned with."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.pixels import Array, quadratic_terms, resize, size_of, spread

SMOOTHING = 1 / 22
"""As a share of the product's size: a blur that leaves no trace of lost or scrambled detail."""
LIFT = 0.05
"""Added before taking ratios, which near black would be noise."""
GAINS = 0.3, 3
CLIPPED = 0.99
RIDGE, HAZE_RIDGE = 1e-5, 1e-3
"""The second is larger, because the contrast that a blur took would otherwise pass for haze."""


@dataclass(frozen=True)
class Relighting:
    """Multiply by `gain`, and add `offset`. Both are smooth, so they are kept small."""

    gain: Array
    offset: Array

    @classmethod
    def between(cls, view: Array, drawn: Array, shared: Array, reach: float) -> Relighting:
        """The overall light by least squares, and then local light down to `reach` of the size."""
        longest = max(shared.shape)
        overall = cls._overall(view, drawn, shared, max(1.0, SMOOTHING * longest))
        wanted, present = (
            spread(each, shared, max(1.0, reach * longest)) + LIFT
            for each in (drawn, overall(view))
        )
        local = (wanted / present).clip(*GAINS)
        return cls(overall.gain * local, (overall.offset + LIFT) * local - LIFT)

    @classmethod
    def _overall(cls, view: Array, drawn: Array, shared: Array, sigma: float) -> Relighting:
        """For each channel, a gain that is quadratic across the product, and a constant haze."""
        terms = quadratic_terms(size_of(view))
        samples = shared > 0.5
        samples[1::2] = False
        own, wanted = (spread(each, shared, sigma)[samples] for each in (view, drawn))
        weights = np.zeros((7, 3), np.float32)
        for channel in range(3):
            tone = own[:, channel, None]
            design = np.hstack([terms[samples] * tone, np.ones_like(tone)]).astype(float)
            design *= wanted[:, channel, None] < CLIPPED
            ridge = (len(design) + 1) * np.diag([RIDGE] * 6 + [HAZE_RIDGE])
            change = wanted[:, channel] - own[:, channel]
            weights[:, channel] = np.linalg.solve(design.T @ design + ridge, design.T @ change)
        return cls((1 + terms @ weights[:6]).clip(0, GAINS[1]), weights[6][None, None])

    def __call__(self, view: Array) -> Array:
        gain, size = self.gain, size_of(view)
        offset = self.offset if self.offset.size == 3 else resize(self.offset, size)
        return (view * resize(gain, size) + offset).clip(0, 1)
