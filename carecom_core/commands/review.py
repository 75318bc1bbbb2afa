"""`carecom review`."""

import argparse
from functools import cache, lru_cache, partial
from pathlib import Path

from carecom_core.commands import options
from carecom_core.support.errors import UserError
from carecom_core.support.terminal import whole_number

PORT = 8189


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("out", type=Path, metavar="OUT", help="a job's output folder")
    add("--listen", default="127.0.0.1", metavar="ADDRESS", help="default: this machine alone")
    add("--port", type=whole_number(0, 65535), help=f"default {PORT}, or any free one")
    add("--placement-weights", type=Path, metavar="DIR", help="if the job had them")
    options.add_model(parser)
    options.add_sampling(parser)
    options.add_local_models(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from carecom_core.api import load_placement
    from carecom_core.finishing.look import Look
    from carecom_core.jobs.job import Placing
    from carecom_core.jobs.remaking import Tools
    from carecom_core.jobs.store import Store
    from carecom_core.renderers.contract import Identity, Renderer
    from carecom_core.renderers.edit.renderer import Edit
    from carecom_core.renderers.edit.settings import KleinRecipe
    from carecom_core.web.server import serve
    from ftopnet_core.methods import Method

    if not Store(args.out).own.is_dir():
        raise UserError(f"{args.out}: is not the output folder of `carecom batch`")

    @cache
    def placing(method: Method) -> Placing:
        folders = args.placement_weights, options.dinov2_of(args), options.clip_of(args)
        return Placing(cache(partial(load_placement, method, *folders)), method, folders[0])

    backend = cache(partial(options.backend_of, args))

    klein = lru_cache(1)(partial(options.klein_of, args))

    def generative(look: Look, settings: Identity) -> Renderer:
        if settings["renderer"] == "edit":
            if "prompt" not in settings:
                raise UserError("these pictures were drawn by a graph; remake them from ComfyUI")
            recipe = KleinRecipe(settings["prompt"], settings["steps"], settings["precision"])
            return Edit(look, model=klein(recipe), resolution=settings["resolution"])
        from carecom_core.renderers.carecom.renderer import CareCom

        return CareCom(backend(), look=look)

    ports = [PORT, 0] if args.port is None else [args.port]
    serve(args.out, Tools(options.cutter_of(args), placing, generative), args.listen, ports)
