"""`carecom compose`."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.commands import options
from carecom_core.support.errors import UserError, about
from carecom_core.support.ownership import Ledger, refuse_inputs
from carecom_core.support.terminal import Bar, refuse_idle

if TYPE_CHECKING:
    from carecom_core import api


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--product",
        type=Path,
        nargs="+",
        required=True,
        metavar="P",
        help=f"{options.PRODUCT_HELP}; two to five make a group",
    )
    add("--background", type=Path, required=True, metavar="FILE")
    add("--out", type=Path, required=True, metavar="FILE", help=".png, .jpg, .tif or .webp")
    add("--box", metavar="X1,Y1,X2,Y2", help="in pixels; without one, placement chooses")
    add("--in-front", type=Path, metavar="MASK", help="white on things that hide the product")
    options.add_crops(parser)
    options.add_facts(parser)
    options.add_rendering(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core import api
    from carecom_core.imaging.crops import parse_crops
    from carecom_core.imaging.export import layers_beside
    from carecom_core.imaging.files import encode_picture
    from carecom_core.imaging.formats import format_of
    from carecom_core.imaging.masks import fit_mask
    from carecom_core.products.folders import unused_in
    from carecom_core.products.mask_files import read_mask

    options.require_no_idle_options(args)
    if args.box is not None:
        reads = args.renderer != "carecom" and args.read_plate != "never"
        refuse_idle(args, ["method"] if reads else ["method", "placement_weights"], "with --box")
    if len(args.product) > 1:
        refuse_idle(args, ("view", "height_cm", "stance"), "on a group; use products.csv")
    crops = {_beside(args.out, crop): crop for crop in parse_crops(args.crop)}
    scene = api.read_scene(args.background)
    background = scene.plate
    box = api.Box.parse(args.box) if args.box is not None else None
    with about(args.background):
        box = box and box.inside(background.size)
    if (in_front := read_mask(args.in_front) if args.in_front else None) is not None:
        with about(args.in_front):
            scene = replace(scene, mask_in_front=fit_mask(in_front, background.size))
    _require_room(args, list(crops), ledger := Ledger(args.out.parent))
    options.say_notes(note for path in args.product for note in unused_in(path))

    composite = _drawn(args, scene, box)
    if args.layers:
        ledger.write(layers_beside(args.out, composite.layers, background, args.layers))
    api.write_picture(args.out, composite.picture)
    for path, crop in crops.items():
        try:
            content = encode_picture(composite.cropped(crop), format_of(path))
        except UserError as error:
            options.say(f"flagged: {path}: is not written, because {error}")
        else:
            ledger.write({path: content})
    options.say_notes(f"{args.background}: {note}" for note in background.notes)
    subject = args.product[0] if len(args.product) == 1 else "the group"
    options.say_notes(f"{subject}: {note}" for note in composite.notes)
    options.say_flags(args.out, composite.flags)
    print(args.out)


def _drawn(args: argparse.Namespace, scene: api.Scene, box: api.Box | None) -> api.Composite:
    from carecom_core import api
    from carecom_core.scene.arranging import may_read

    renderer, placement = options.renderer_of(args, Bar("drawing")), options.placement_of(args)
    facts, cutter = options.facts_of(args), options.cutter_of(args)
    chooses_view = args.view is None and may_read(renderer.read_plate, scene.stage)
    hero_only = renderer.views == "hero" and not chooses_view
    products = [
        api.read_product(path, args.view, hero_only=hero_only, facts=facts, cutter=cutter)
        for path in args.product
    ]
    if len(products) > 1:
        return api.compose_group(products, scene, box, placement, renderer, args.seed)
    return api.compose(products[0], scene, box, renderer, args.seed, models=placement)


def _beside(out: Path, crop: api.Crop) -> Path:
    return out.with_name(f"{out.stem}.{crop.name}{out.suffix}")


def _require_room(args: argparse.Namespace, crops: list[Path], ledger: Ledger) -> None:
    from carecom_core.imaging.export import layer_paths
    from carecom_core.imaging.files import require_room
    from carecom_core.products.folders import files_of

    extras = [*layer_paths(args.out, args.layers, len(args.product)), *crops]
    photos = [file for path in args.product for file in files_of(path)]
    refuse_inputs([args.out, *extras], [args.background, args.in_front, *photos])
    ledger.require_room(extras)
    require_room(args.out)
