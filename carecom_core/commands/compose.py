"""`carecom compose`."""

from __future__ import annotations

import argparse
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.errors import about
from carecom_core.support.ownership import Ledger, refuse_inputs
from carecom_core.support.terminal import Bar, refuse_idle


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--product", type=Path, required=True, metavar="P", help=options.PRODUCT_HELP)
    add("--background", type=Path, required=True, metavar="FILE")
    add("--out", type=Path, required=True, metavar="FILE", help=".png, .jpg, .tif or .webp")
    add("--box", metavar="X1,Y1,X2,Y2", help="in pixels; without one, placement chooses")
    add("--in-front", type=Path, metavar="MASK", help="white on things that hide the product")
    options.add_facts(parser)
    options.add_rendering(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core import api
    from carecom_core.imaging.export import layers_beside
    from carecom_core.imaging.masks import fit_mask
    from carecom_core.products.folders import unused_in
    from carecom_core.products.mask_files import read_mask

    options.require_no_idle_options(args)
    if args.box is not None:
        refuse_idle(args, ("method", "placement_weights"), "with --box")
    scene = api.read_scene(args.background)
    background = scene.plate
    box = api.Box.parse(args.box) if args.box is not None else None
    with about(args.background):
        box = box and box.inside(background.size)
    if (in_front := read_mask(args.in_front) if args.in_front else None) is not None:
        with about(args.in_front):
            in_front = fit_mask(in_front, background.size)
    _require_room(args, ledger := Ledger(args.out.parent))
    options.say_notes(unused_in(args.product))

    renderer = options.renderer_of(args, Bar("drawing"))
    product = api.read_product(
        args.product,
        args.view,
        hero_only=renderer.views == "hero",
        facts=options.facts_of(args),
        cutter=options.cutter_of(args),
    )
    where = box or options.placement_of(args)
    composite = api.compose(product, scene, where, renderer, args.seed, in_front)
    if args.layers:
        ledger.write(layers_beside(args.out, composite.layers, background, args.layers))
    api.write_picture(args.out, composite.picture)
    options.say_notes(f"{args.background}: {note}" for note in background.notes)
    options.say_notes(f"{args.product}: {note}" for note in composite.notes)
    options.say_flags(args.out, composite.flags)
    print(args.out)


def _require_room(args: argparse.Namespace, ledger: Ledger) -> None:
    from carecom_core.imaging.export import layer_paths
    from carecom_core.imaging.files import require_room
    from carecom_core.products.folders import files_of

    layers = layer_paths(args.out, args.layers)
    refuse_inputs([args.out, *layers], [args.background, args.in_front, *files_of(args.product)])
    ledger.require_room(layers)
    require_room(args.out)
