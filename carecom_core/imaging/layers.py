"""What every renderer returns: a shadow and a product to lay over the background."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, to_depth, to_float


@dataclass(frozen=True, eq=False)
class Layer:
    """Blended normally, on encoded values, as picture editors do."""

    box: Box
    colour: Array
    """(H, W, 3), or (1, 1, 3) for a plain colour."""
    alpha: Array
    unhidden: tuple[Array, Array] | None = None
    """If things in front hide some of it: the alpha of the whole, and the mask of what shows."""

    @classmethod
    def black(cls, box: Box, alpha: Array) -> Layer:
        return cls(box, np.zeros((1, 1, 3), np.float32), alpha)

    def behind(self, in_front: Array) -> Layer:
        showing = 1 - in_front[self.box.slices]
        return replace(self, alpha=self.alpha * showing, unhidden=(self.alpha, showing))

    def alpha_over(self, box: Box) -> Array:
        """Its alpha in any box, with 0 where it does not reach."""
        alpha = np.zeros(box.size[::-1], np.float32)
        if common := self.box.common(box):
            alpha[common.within(box).slices] = self.alpha[common.within(self.box).slices]
        return alpha

    def under(self, above: Layer) -> Layer:
        """The two as one layer."""
        box = self.box.joined(above.box)
        low, high = self.alpha_over(box), above.alpha_over(box)
        alpha = high + low * (1 - high)
        colour = self.box.within(box).placed(self.colours(), box.size)
        part = above.box.within(box).slices
        share = above.alpha / np.maximum(alpha[part], 1e-6)
        colour[part] += (above.colour - colour[part]) * share[..., None]
        return Layer(box, colour, alpha)

    def colours(self) -> Array:
        """(H, W, 3), black wherever the layer is clear."""
        return self.colour * (self.alpha > 0)[..., None]

    def picture(self, background: Picture) -> Picture:
        """The layer alone, at the background's size, depth and profile."""
        colour, alpha = (
            self.box.placed(to_depth(plane, background.pixels.dtype), background.size)
            for plane in (self.colours(), self.alpha)
        )
        return replace(background, pixels=colour, alpha=alpha)

    def paint(self, canvas: Picture) -> None:
        """Blend into `canvas`. Where alpha is 0, its pixels keep every bit."""
        dtype, pixels = canvas.pixels.dtype, canvas.pixels[self.box.slices]
        # Rounded as it would be in a file, so that saved layers recombine to the composite.
        colour, weight = to_depth(self.colour, dtype), to_float(to_depth(self.alpha, dtype))
        if canvas.alpha is not None:
            below = to_float(canvas.alpha[self.box.slices])
            opacity = below + weight * (1 - below)
            canvas.alpha[self.box.slices] = to_depth(opacity, dtype)
            weight = weight / np.maximum(opacity, 1e-6)
        rounding = 0.5 if dtype.kind == "u" else 0
        for channel, plane in enumerate(np.moveaxis(pixels, 2, 0)):
            old = plane.astype(np.float32)
            plane[:] = old + (colour[..., channel] - old) * weight + rounding


NO_SHADOW = Layer.black(Box(0, 0, 1, 1), np.zeros((1, 1), np.float32))


def layer_names(products: int) -> list[str]:
    numbers = [str(n + 1) for n in range(products)] if products > 1 else [""]
    return [kind + number for kind in ("shadow", "product") for number in numbers]


@dataclass(frozen=True, eq=False)
class Layers:
    box: Box
    """Where the product was put."""
    product: Layer
    shadow: Layer = NO_SHADOW
    enlargement: float = 1.0
    flags: tuple[Flag, ...] = ()
    generated: bool = False
    """Whether a generative model drew the product, which the picture's metadata then says."""
    further_back: tuple[Layers, ...] = ()
    """In a group, the other products, from the back. `box` then holds them all."""

    @classmethod
    def of_group(cls, members: Sequence[Layers]) -> Layers:
        """From the back to the front."""
        return replace(
            members[-1],
            box=reduce(Box.joined, (each.box for each in members)),
            enlargement=max(each.enlargement for each in members),
            flags=tuple(dict.fromkeys(flag for each in members for flag in each.flags)),
            further_back=tuple(members[:-1]),
        )

    @property
    def members(self) -> tuple[Layers, ...]:
        return (*self.further_back, self)

    @property
    def stack(self) -> tuple[Layer, ...]:
        """From the bottom up, as `layer_names` names them."""
        return (*(each.shadow for each in self.members), *(each.product for each in self.members))

    def with_black_shadow(self) -> Layers:
        """The same picture, with any colour of the shadow as a translucent part of the product."""
        shadow, product = self.stack
        if not (peak := float(shadow.colour.max())):
            return self
        tinted = Layer(shadow.box, shadow.colour / peak, peak * shadow.alpha).under(product)
        black = 1 - (1 - shadow.alpha) / (1 - peak * shadow.alpha)
        return replace(self, product=tinted, shadow=Layer.black(shadow.box, black))

    def flagged(self, *flags: Flag) -> Layers:
        return replace(self, flags=(*self.flags, *flags))

    def behind(self, in_front: Array) -> Layers:
        """Hidden where `in_front`, a mask of the background's size, is white."""
        return replace(
            self, product=self.product.behind(in_front), shadow=self.shadow.behind(in_front)
        )

    def marked(self, background: Picture) -> Picture:
        """The background, with the metadata that files of these layers carry."""
        metadata = background.metadata
        return replace(background, metadata=metadata.generated() if self.generated else metadata)

    def onto(self, background: Picture) -> Picture:
        alpha = None if background.alpha is None else background.alpha.copy()
        canvas = replace(self.marked(background), pixels=background.pixels.copy(), alpha=alpha)
        for layer in self.stack:
            layer.paint(canvas)
        return canvas

    def edit_mask(self, size: Size) -> Array:
        """True wherever the composite may differ from the background."""
        mask = np.zeros(size[::-1], bool)
        for layer in self.stack:
            mask[layer.box.slices] |= layer.alpha > 0
        return mask
