"""`carecom batch`."""

from __future__ import annotations

import argparse
import os
from dataclasses import asdict, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.commands import options
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support.terminal import Bar, whole_number

if TYPE_CHECKING:
    from carecom_core.jobs.job import Tools


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--products", type=Path, metavar="DIR", help="pictures, and folders of views")
    add("--backgrounds", type=Path, metavar="DIR")
    add("--table", "--csv", type=Path, metavar="CSV", help="rows of product, background and more")
    add("--out", type=Path, required=True, metavar="DIR")
    add(
        "--format",
        type=str.lower,
        choices=("png", "jpg", "jpeg", "tif", "tiff", "webp"),
        default="png",
    )
    add("--variants", type=whole_number(1, 100), default=1, help="pictures for each pair")
    add("--dry-run", action="store_true", help="list the work and every bad input; write nothing")
    add(
        "--finetune",
        type=whole_number(1),
        nargs="?",
        const=Settings.steps,
        metavar="STEPS",
        help="train an adapter for each product that lacks one",
    )
    options.add_rendering(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> int:
    from carecom_core.jobs import runner
    from carecom_core.jobs.job import Job
    from carecom_core.jobs.plan import Sources, plan
    from carecom_core.jobs.review import review_path
    from carecom_core.jobs.store import Store
    from carecom_core.jobs.survey import dry_run

    generative = options.uses_model(args)
    sources = Sources(
        args.products, args.backgrounds, args.table, args.seed, args.view, args.variants
    )
    items = plan(sources, args.out)
    tools = _with_model(_tools(args), args) if generative else _tools(args)
    job = Job(items, args.out, tools, args.format, args.layers)
    report = dry_run(job) if args.dry_run else runner.run(job, Bar("pictures"), _share())
    for line in report.lines():
        (options.say if line.startswith(("failed", "flagged", "note", "kept")) else print)(line)
    if not args.dry_run:
        print(review_path(Store(args.out)))
    return 1 if report.failed else 0


def _share() -> tuple[int, int]:
    if "WORLD_SIZE" not in os.environ:  # A lone exact job with boxes has no need of torch.
        return 0, 1
    from carecom_core.support.team import Team

    team = Team.launched()
    return team.rank, team.size


def _tools(args: argparse.Namespace) -> Tools:
    from carecom_core import api
    from carecom_core.jobs.job import exact_tools

    load = partial(api.load_placement, args.method, args.placement_weights, args.dinov2)
    return exact_tools(options.look_of(args), cache(load), args.method, args.placement_weights)


def _with_model(tools: Tools, args: argparse.Namespace) -> Tools:
    base, common = options.open_model(args)
    from carecom_core.jobs.record import digest_of
    from carecom_core.products.folders import read_product
    from carecom_core.renderers.carecom.diffusers_backend import Painter
    from carecom_core.renderers.carecom.model.adapter import Adapter
    from carecom_core.support.hardware import best_device, pictures_at_once
    from carecom_core.support.loop import Run
    from carecom_core.support.team import Team

    recipe, look = options.recipe_of(args), options.look_of(args)
    painter = cache(partial(Painter, base, recipe))
    adapter = lru_cache(2)(partial(Adapter.load, base=base))

    def train(product: Path, out: Path) -> None:
        from carecom_core.renderers.carecom.training.finetune import finetune

        alone = Run(Team(best_device()), Bar(f"finetuning {product.name}"))
        finetune(base, read_product(product), out, Settings(args.finetune), common, alone)

    if not args.finetune:
        options.say_if_untrained(base, common, "where a product has no adapter, ")
    model = {"base": base.fingerprint, "adapter": digest_of(args.adapter) if common else None}
    return replace(
        tools,
        renderer=lambda path: painter().renderer(adapter(path) if path else common, look),
        settings=tools.settings | {"renderer": "carecom"} | model | asdict(recipe),
        generative=True,
        batch_size=pictures_at_once(best_device()),
        check_adapter=lambda path: bool(adapter(path)),
        finetune=train if args.finetune else None,
    )
