"""How a background was exposed and developed. Every figure is a cautious estimate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, blur, luminance, ramp, to_linear

SAMPLE = 128
"""Half the side of the full-resolution patch that softness and grain are read from."""
MOST_HAZE = 0.012
MOST_GRAIN = 0.012
"""More than this, all over a picture, is likelier carpet or gravel than noise."""


@dataclass(frozen=True)
class Tone:
    exposure: float
    """The gain, in linear light, for a product that was photographed well exposed."""
    tint: Array
    """The light's colour, at luminance 1."""
    haze: float
    """The linear level of the scene's blacks."""
    softness: float
    """The blur of the sharpest edges near the product, in pixels."""
    grain: float
    """The standard deviation of the noise, in encoded levels."""


@dataclass(frozen=True, eq=False)
class Tones:
    """What the whole plate says, from which the tone at any place follows."""

    plate: Picture
    darkest: float
    """The linear luminance of its deepest shadows."""
    white: float
    evidence: float
    """0 for a plain backdrop, which shows its own colour and tells nothing of the light."""
    tint: Array
    grains: list[float]
    """One for each quarter of the plate."""

    @property
    def blacks(self) -> float:
        """The linear level that its shadows do not go below."""
        return min(MOST_HAZE, 0.7 * self.darkest) * self.evidence

    @classmethod
    def of(cls, plate: Picture) -> Tones:
        linear = to_linear(plate.thumbnail(64))
        level = luminance(linear)
        finer = plate.thumbnail(384)
        width, height = plate.size
        quarters = [
            _patch(plate, width * x // 4, height * y // 4, SAMPLE // 2)
            for x, y in ((1, 1), (3, 1), (1, 3), (3, 3))
        ]
        return cls(
            plate,
            darkest=float(np.percentile(to_linear(luminance(finer)), 0.1)),
            white=np.percentile(linear.max(axis=2), 98),
            evidence=float(ramp(np.sqrt(level).std(), 0.02, 0.12)),
            tint=_tint(linear),
            grains=list(map(_grain, quarters)),
        )

    def at(self, box: Box) -> Tone:
        plate, evidence = self.plate, self.evidence
        near = to_linear(plate.thumbnail(48, box.grown(max(box.size) // 2, plate.size)))
        white = (self.white + np.percentile(near.max(axis=2), 95)) / 2
        foot = _patch(plate, (box.x1 + box.x2) // 2, box.y2 - 1, SAMPLE)
        return Tone(
            exposure=float(np.clip((white / 0.8) ** 0.45, 0.5, 1.03)) ** evidence,
            tint=self.tint**evidence,
            haze=self.blacks,
            softness=_softness(foot),
            grain=min(MOST_GRAIN, sorted([_grain(foot), *self.grains])[1]),
        )


def _patch(background: Picture, x: int, y: int, reach: int) -> Array:
    return luminance(background.crop(Box(x, y, x + 1, y + 1).grown(reach, background.size)))


def _tint(linear: Array) -> Array:
    """The colour of the bright, unclipped and nearly neutral surfaces."""
    colours = linear.reshape(-1, 3) + 1e-4
    neutrality = colours.min(axis=1) / colours.max(axis=1)
    weight = luminance(colours) * neutrality**2 * (1.02 - ramp(colours.min(axis=1), 0.85, 0.97))
    tint = np.clip((weight @ colours) / (weight @ luminance(colours)), 0.6, 1.5)
    return tint / luminance(tint)


def _softness(patch: Array) -> float:
    """A further blur flattens a sharp edge by more than a soft one; the ratio gives its width."""
    fine, coarse = (ndimage.gaussian_gradient_magnitude(patch, sigma) for sigma in (1.0, 2.5))
    edges = coarse > max(0.006, float(np.percentile(coarse, 95)))
    if edges.sum() < 50:
        return 0.0
    ratio = max(1.02, float(np.percentile(fine[edges] / coarse[edges], 90))) ** 2
    return float(np.sqrt(max(0.0, (2.5**2 - ratio) / (ratio - 1))))


def _grain(patch: Array) -> float:
    """The fine variation of the smoothest tiles; elsewhere it would be texture."""
    height, width = (side // 16 * 16 for side in patch.shape)
    if not height or not width:
        return 0.0
    tiles = (patch - blur(patch, 1.0))[:height, :width].reshape(height // 16, 16, width // 16, 16)
    return 1.2 * float(np.percentile(tiles.std(axis=(1, 3)), 15))
