"""One product on one plate, small enough to be drawn again at every touch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from carecom_core.editing.edit import Edit, Shares
from carecom_core.imaging.box import Box, Size
from carecom_core.imaging.files import encode_picture
from carecom_core.imaging.flags import Flag
from carecom_core.imaging.picture import Picture
from carecom_core.imaging.pixels import Array, resize, spread, to_depth
from carecom_core.products.product import Product, View
from carecom_core.renderers.contract import Order
from carecom_core.renderers.exact.renderer import Exact
from carecom_core.scene.arranging import Wish, arrange
from carecom_core.scene.light import light_of
from carecom_core.scene.placement import Placement
from carecom_core.scene.profiles import in_srgb
from carecom_core.scene.scene import Scene
from carecom_core.scene.stage import Point, Polygon, StageLight
from carecom_core.support.errors import UserError
from ftopnet_core.profile import Profile
from ftopnet_core.reading.surfaces import Surface

if TYPE_CHECKING:
    from carecom_core.products.cutting.models import CuttingModels
    from carecom_core.products.cutting.prompts import Ask

PLATE_SIZE, VIEW_SIZE = 1400, 900
SPAN_CELLS, SPAN_BLUR = 32, 3.0
FALLBACK = 0.3, 0.4, 0.7, 0.85
"""Where the editor opens if nothing can place the product."""


@dataclass(frozen=True, eq=False)
class Sitting:
    title: str
    order: Order
    """The picture as it is without an edit."""
    renderer: Exact
    profile: Profile
    box: Shares
    """Where the product is until it is moved."""
    spans: list[list[float]] | None
    """A grid of how much the plate's height spans, by which a product shrinks with distance."""
    notes: tuple[str, ...]
    view_names: Sequence[str] = ()
    plate_file: Path | None = None
    _embedding: list[Ask] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        title: str,
        product: Product,
        scene: Scene,
        placement: Placement,
        renderer: Exact = Exact(),
        box: Shares | None = None,
        **more: Any,
    ) -> Sitting:
        """Reads the small `product` and `scene`, so call it where models may run."""
        size = scene.plate.size
        order = _first_order(product, scene, box and Box.of_shares(box, size), renderer, placement)
        profile, assumed = placement.profile(order.product, needs_home=False)
        notes = (*(flag.message for flag in order.flags), *assumed)
        box, spans = box or shares_of(order.box, size), _spans(placement, scene, profile)
        return cls(title, order, renderer, profile, box, spans, notes, **more)

    @property
    def product(self) -> Product:
        return self.order.product

    @property
    def scene(self) -> Scene:
        return self.order.scene

    def opening(self, edit: Edit) -> dict[str, Any]:
        """What the page needs, besides the pictures."""
        stage, light = self.scene.stage, light_of(self.scene, self.renderer.light)
        names = self.view_names or [f"view {n + 1}" for n in range(len(self.product.views))]
        views = zip(names, self.product.views, strict=True)
        base = Edit(box=self.box, view=self.product.hero_index).model_dump()
        return {
            "title": self.title,
            "size": self.scene.plate.size,
            "views": [{"name": name, "aspect": view.aspect} for name, view in views],
            "spans": self.spans,
            "notes": self.notes,
            "base": base
            | stage.model_dump(include={"keep_out", "in_front"})
            | {"light": {"shadow_direction": light.direction, "shadow_softness": light.softness}},
            "edit": edit.model_dump(exclude_none=True),
        }

    @cached_property
    def plate_jpeg(self) -> bytes:
        return encode_picture(self.scene.plate, "jpg")

    def view_png(self, index: int) -> bytes:
        return encode_picture(with_hero(self.product, index).hero.picture(), "png")

    def preview(self, edit: Edit) -> bytes:
        scene = replace(self.scene, stage=edit.over(self.scene.stage))
        box = Box.of_shares(edit.box or self.box, scene.plate.size)
        order = replace(self.order, scene=scene, box=box, light=edit.light or StageLight())
        if edit.view not in {None, self.product.hero_index}:
            order = replace(order, product=with_hero(self.product, edit.view), tallness=None)
        return encode_picture(self.renderer.render(order).onto(scene.plate), "jpg")

    def thing_at(self, at: Point, models: Callable[[], CuttingModels]) -> list[Polygon]:
        from carecom_core.editing.things import thing_at

        sam = models().sam  # Even with an embedding: a host may have moved the model away.
        if not self._embedding:
            self._embedding.append(sam.embed(self.scene.plate.pixels))
        return thing_at(self._embedding[0], at, self.scene.plate.size)


def with_hero(product: Product, index: int | None) -> Product:
    return product if index is None else replace(product, hero_index=index)


def small_plate(plate: Picture) -> Picture:
    """In sRGB, as are the small views."""
    return Picture(to_depth(in_srgb(plate.thumbnail(PLATE_SIZE), plate.profile), np.uint8))


def small_product(product: Product) -> Product:
    def small(view: View) -> View:
        rgba = view.cutout.thumbnail(VIEW_SIZE)
        pixels = to_depth(in_srgb(rgba[..., :3], view.profile), np.uint8)
        whole = Picture(pixels).frame
        return View(pixels, to_depth(rgba[..., 3], np.uint8), whole, transparent=True)

    return replace(product, views=tuple(map(small, product.views)))


def _first_order(
    product: Product, scene: Scene, box: Box | None, renderer: Exact, placement: Placement
) -> Order:
    """An artist can still drag where placement finds nothing."""
    arranged = partial(arrange, product, scene, mode=renderer.read_plate, models=placement)
    try:
        return arranged(Wish(box))
    except UserError as error:
        order = arranged(Wish(Box.of_shares(FALLBACK, scene.plate.size)))
        box = order.box.fitted(order.product.hero.aspect)
        return replace(order, box=box, flags=(Flag("place", str(error)),))


def shares_of(box: Box, frame: Size) -> Shares:
    width, height = frame
    return box.x1 / width, box.y1 / height, box.x2 / width, box.y2 / height


def _spans(placement: Placement, scene: Scene, profile: Profile) -> list[list[float]] | None:
    """The scale of the level surfaces, carried over what stands on them. None if it does not vary."""
    with suppress(UserError):
        reading = placement.reading(scene) if profile.stance != "hanging" else None
        if reading and reading.has_cue:
            level: Array = reading.surfaces[..., Surface.TABLE : Surface.WALL].sum(dim=-1).numpy()
            smooth = spread(reading.spans.log().numpy(), level**2 + 0.02, SPAN_BLUR)
            return np.exp(resize(smooth, (SPAN_CELLS, SPAN_CELLS))).astype(float).round(3).tolist()
    return None
