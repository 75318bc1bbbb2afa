"""Options that several subcommands share, and what they turn into."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from carecom_core.finishing.look import Look, ReadPlate, hex_colour
from carecom_core.imaging.flags import Flag
from carecom_core.products.facts import Facts, parse_height
from carecom_core.renderers.carecom.recipe import RECIPES, Recipe
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.edit.settings import LEAST_RESOLUTION, RESOLUTION, KleinRecipe
from carecom_core.support.limits import MAX_SEED, MAX_STEPS
from carecom_core.support.terminal import Bar, number_in, refuse_idle, whole_number
from ftopnet_core.methods import DEFAULT_METHOD, METHODS
from ftopnet_core.models import CLIP, DINOV2
from ftopnet_core.profile import STANCES

if TYPE_CHECKING:
    from carecom_core.products.cutting.cutter import Cutter
    from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
    from carecom_core.renderers.carecom.model.adapter import Adapter
    from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
    from carecom_core.renderers.contract import Renderer
    from carecom_core.renderers.edit.klein import Klein
    from carecom_core.scene.placement import Placement

PRODUCT_HELP = "a picture, or a folder of views"
EXACT_ONLY = (
    "match",
    "contact_shadow",
    "cast_shadow",
    "shadow_softness",
    "shadow_direction",
    "reflection",
    *("shadow_strength", "light_height", "light_colour", "ambient_colour", "read_plate"),
)
CARECOM_ONLY = "adapter", "finetune", "recipe", "guidance"
EDIT_ONLY = "prompt", "resolution"
GENERATIVE_ONLY = "checkpoint", "precision", "steps", "detail_back", "background_back"


def say(message: str) -> None:
    print(message, file=sys.stderr)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=whole_number(0, MAX_SEED), default=0)


def add_view(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--view", metavar="NAME", help="the hero view's file name or stem")


def add_model(parser: argparse.ArgumentParser, *, adapter: bool = True) -> None:
    add = parser.add_argument_group("model").add_argument
    add("--checkpoint", metavar="FILE", help="or `miniature`; default: what `download` fetched")
    add("--precision", choices=("auto", "fp32", "bf16", "fp16"))
    if adapter:
        add("--adapter", type=Path, metavar="FILE", help="from `finetune` or `pretrain`")


def add_sampling(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sampling").add_argument
    add("--recipe", choices=RECIPES, default="tuned", help="authors: fp32 and 50 DDIM steps")
    add("--steps", type=whole_number(1, MAX_STEPS), help=f"default {Recipe.steps}")
    add("--guidance", type=number_in(0, 30), help=f"default {Recipe.guidance:g}")


def add_placement(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("placement").add_argument
    add("--method", choices=METHODS, default=DEFAULT_METHOD)
    add("--placement-weights", type=Path, metavar="DIR", help="from `ftopnet train`")
    add_local_models(parser)


def add_local_models(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("without a network").add_argument
    add("--models", type=Path, metavar="DIR", help="holds a folder for each small model")
    add("--dinov2", type=Path, metavar="DIR", help="a local copy of facebook/dinov2-small")


def add_crops(parser: argparse.ArgumentParser) -> None:
    summary = "also save these shapes or sizes, such as 1:1 4:5 1920x1080"
    parser.add_argument("--crop", nargs="+", default=[], metavar="SHAPE", help=summary)


def add_facts(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the product; default: from products.csv").add_argument
    add("--height-cm", metavar="N", help="its true height; 120mm and 4.7in work too")
    add("--stance", type=str.lower, choices=STANCES)


def add_rendering(parser: argparse.ArgumentParser) -> None:
    """Everything that `compose` and `batch` have in common."""
    parser.add_argument("--renderer", choices=("exact", "carecom", "edit"), default="exact")
    parser.add_argument("--layers", choices=("png", "psd"), help="also save the layers")
    add_view(parser)
    add_seed(parser)
    add_model(parser)
    add_sampling(parser)
    add_placement(parser)
    add = parser.add_argument_group(
        "edit", "FLUX.2 Klein 4B, in 4 steps. --checkpoint may name a folder that holds a copy."
    ).add_argument
    add("--prompt", metavar="TEXT", help="image 1 is the rough picture, and 2 and 3 are views")
    add(
        "--resolution",
        type=whole_number(LEAST_RESOLUTION, RESOLUTION),
        default=RESOLUTION,
        help="the side of a square as large as the window",
    )
    add = parser.add_argument_group("finishing; strengths run from 0 to 1").add_argument
    for name, summary in (
        ("match", "exact: match exposure, shading, white balance, softness and grain"),
        ("contact_shadow", "exact"),
        ("cast_shadow", "exact"),
        ("shadow_softness", "exact; default: estimated"),
        ("shadow_strength", "exact: the key's share of the light; default: estimated"),
        ("reflection", "exact; default: estimated"),
        ("colour_lock", "hold the product's own colours"),
        ("detail_back", "carecom and edit: restore real lettering and detail"),
    ):
        option = "--" + name.replace("_", "-")
        add(option, type=number_in(0, 1), default=getattr(Look, name), metavar="X", help=summary)
    add(
        "--shadow-direction",
        type=number_in(-180, 180),
        metavar="DEGREES",
        help="exact: 0 is away from the camera, 90 to the right; default: estimated",
    )
    add(
        "--light-height",
        type=number_in(5, 90),
        metavar="DEGREES",
        help="exact: of the key light, above the horizon; default: estimated",
    )
    for name in ("--light-colour", "--ambient-colour"):
        add(name, type=hex_colour, metavar="RRGGBB", help="exact; --colour-lock limits it")
    add(
        "--read-plate",
        choices=get_args(ReadPlate),
        default=Look.read_plate,
        help="exact: read its light and surfaces; auto downloads nothing for a box",
    )
    add(
        "--no-finish",
        dest="background_back",
        nargs=0,
        const=False,
        default=True,
        help="carecom and edit: keep the box as the model drew it",
    )


def require_no_idle_options(args: argparse.Namespace) -> None:
    where = f"on the {args.renderer} renderer"
    if args.renderer == "exact":
        refuse_idle(args, GENERATIVE_ONLY, f"{where}; add --renderer carecom, or edit")
    if args.renderer == "carecom":
        refuse_idle(args, EXACT_ONLY, where)
    else:
        refuse_idle(args, CARECOM_ONLY, f"{where}; add --renderer carecom")
    if args.renderer != "edit":
        refuse_idle(args, EDIT_ONLY, f"{where}; add --renderer edit")
    if not args.background_back:
        refuse_idle(args, ("detail_back", "colour_lock"), "with --no-finish")


def renderer_of(
    args: argparse.Namespace,
    progress: Callable[[int, int], None] = lambda done, total: None,
    untrained_when: str = "",
) -> Renderer:
    """Its files are checked. No model is built yet."""
    if args.renderer == "exact":
        from carecom_core.renderers.exact.renderer import Exact

        return Exact(look_of(args))
    if args.renderer == "edit":
        from carecom_core.renderers.edit.renderer import Edit

        given = {name: getattr(args, name) for name in ("prompt", "steps", "precision")}
        recipe = KleinRecipe(**{name: value for name, value in given.items() if value is not None})
        return Edit(
            look_of(args), model=klein_of(args, recipe, progress), resolution=args.resolution
        )
    backend = backend_of(args, progress)
    from carecom_core.renderers.carecom.renderer import CareCom

    steps = getattr(args, "finetune", None)
    if not steps:
        say_if_untrained(backend.base, backend.adapter, untrained_when)
    return CareCom(backend, Settings(steps) if steps else None, look=look_of(args))


def backend_of(
    args: argparse.Namespace, progress: Callable[[int, int], None] = lambda done, total: None
) -> DiffusersBackend:
    path = checkpoint_path(args)  # A missing file is reported before torch is imported.
    from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
    from carecom_core.renderers.carecom.model.checkpoint import Checkpoint

    return DiffusersBackend(Checkpoint.open(path), args.adapter, recipe_of(args), progress)


def klein_of(
    args: argparse.Namespace,
    recipe: KleinRecipe,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Klein:
    from carecom_core.renderers.edit.klein import Klein

    return Klein(Path(args.checkpoint) if args.checkpoint else None, recipe, progress)


def facts_of(args: argparse.Namespace) -> Facts:
    height = None if args.height_cm is None else parse_height(args.height_cm, "cm")
    return Facts(height, args.stance)


def dinov2_of(args: argparse.Namespace) -> Path | None:
    return args.dinov2 or (args.models and args.models / DINOV2.folder_name)


def clip_of(args: argparse.Namespace) -> Path | None:
    return args.models and args.models / CLIP.folder_name


def cutter_of(args: argparse.Namespace) -> Cutter:
    from carecom_core.products.cutting.cutter import Cutter, loader

    return Cutter(loader(args.models, args.dinov2), Bar("cutting out"))


def placement_of(args: argparse.Namespace) -> Placement:
    from carecom_core.api import load_placement

    return load_placement(args.method, args.placement_weights, dinov2_of(args), clip_of(args))


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"note: {note}")


def say_flags(subject: object, flags: Iterable[Flag]) -> None:
    for flag in flags:
        say(f"flagged: {subject}: {flag.message}")


def look_of(args: argparse.Namespace) -> Look:
    return Look(**{field.name: getattr(args, field.name) for field in fields(Look)})


def recipe_of(args: argparse.Namespace) -> Recipe:
    given = {name: getattr(args, name) for name in ("steps", "guidance", "precision")}
    return replace(RECIPES[args.recipe], **{k: v for k, v in given.items() if v is not None})


def checkpoint_path(args: argparse.Namespace) -> Path:
    from carecom_core.lab.miniature import CHECKPOINT
    from carecom_core.renderers.carecom.download import downloaded
    from carecom_core.support.files import require_file

    if args.checkpoint == "miniature":
        return CHECKPOINT
    path = Path(args.checkpoint) if args.checkpoint else downloaded()
    require_file(path)
    return path


def open_model(args: argparse.Namespace) -> tuple[Checkpoint, Adapter | None]:
    """Check the checkpoint and the adapter. No model is built yet."""
    path = checkpoint_path(args)
    from carecom_core.renderers.carecom.model.adapter import Adapter
    from carecom_core.renderers.carecom.model.checkpoint import Checkpoint

    base = Checkpoint.open(path)
    return base, Adapter.load(args.adapter, base) if getattr(args, "adapter", None) else None


def say_if_untrained(base: Checkpoint, adapter: Adapter | None, when: str = "") -> None:
    from carecom_core.renderers.carecom.model.adapter import calibrators_of
    from carecom_core.renderers.carecom.model.calibration import UNTRAINED

    calibrators = calibrators_of(base, adapter)
    if not (calibrators and calibrators.trained):
        say(f"note: {when}{UNTRAINED}")
