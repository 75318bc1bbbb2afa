"""`carecom finetune`, `carecom pretrain` and `carecom miniature`."""

from __future__ import annotations

import argparse
from dataclasses import astuple, fields
from pathlib import Path
from typing import TYPE_CHECKING

from carecom_core.commands import options
from carecom_core.renderers.carecom.switches import PURPOSES
from carecom_core.renderers.carecom.training.settings import MAX_RANK, Settings
from carecom_core.support.ownership import Ledger
from carecom_core.support.terminal import Bar, number_in, refuse_idle, whole_number

if TYPE_CHECKING:
    from carecom_core.support.loop import History

PLOT = ".loss.png"


def declare_finetune(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--product", type=Path, required=True, metavar="P", help=options.PRODUCT_HELP)
    add("--rank", type=whole_number(1, MAX_RANK), default=Settings.rank, help="the LoRA's")
    add("--whole-unet", action="store_true", help="as in the paper; writes a whole checkpoint")
    _add_training(parser, steps=Settings.steps, batch_size=1, local_weight=1)
    options.add_model(parser)
    add = parser.add_argument_group("Table 3's switches; the adapter remembers them").add_argument
    for name, purpose in PURPOSES.items():
        add(f"--{name}", action=argparse.BooleanOptionalAction, default=True, help=purpose)
    parser.set_defaults(run=_finetune)


def declare_pretrain(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--data", type=Path, required=True, metavar="DIR", help="MVImgNet, or folders of views")
    add("--masks", type=Path, metavar="DIR", help="MVImgNet's masks")
    _add_training(parser, steps=10_000, batch_size=4, local_weight=2)
    options.add_model(parser, adapter=False)
    parser.set_defaults(run=_pretrain)


def declare_miniature(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=".safetensors")
    parser.add_argument("--effort", type=number_in(0, 100), default=1, help="scales data and steps")
    parser.set_defaults(run=_miniature)


def _add_training(
    parser: argparse.ArgumentParser, steps: int, batch_size: int, local_weight: float
) -> None:
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help=".safetensors; a plot goes beside it",
    )
    add("--steps", type=whole_number(1), default=steps, help=f"default {steps}")
    add("--batch-size", type=whole_number(1), default=batch_size, help="for each process")
    add("--learning-rate", type=float)
    add("--augmentation", type=number_in(0, 2), default=1, help="1 is the authors' strength")
    add("--mirror", action="store_true", help="also flip views; this mirrors lettering")
    add("--global-weight", type=number_in(0, 1000), default=1, help="of equation 3")
    add("--local-weight", type=number_in(0, 1000), default=local_weight, help="of equation 5")
    add("--source", choices=("middle", "encoder"), default="middle", help="what calibrators read")
    options.add_seed(parser)
    options.add_local_models(parser)


def _settings(args: argparse.Namespace) -> Settings:
    given = {field.name: getattr(args, field.name, None) for field in fields(Settings)}
    return Settings(**{name: value for name, value in given.items() if value is not None})


def _finetune(args: argparse.Namespace) -> None:
    from carecom_core.products.folders import unused_in
    from carecom_core.products.reading import read_files

    if args.whole_unet:
        refuse_idle(args, ["rank"], "with --whole-unet")
    settings, files = _settings(args), read_files(args.product)
    base, start = options.open_model(args)
    if start:
        refuse_idle(args, ["source", *["rank"] * bool(start.lora)], "with --adapter, which sets it")
    _require_room_for_plot(args.out)
    options.say_notes(unused_in(args.product))
    product = files.product(options.cutter_of(args).views(files.sources))
    options.say_flags(args.product, product.flags)
    from carecom_core.renderers.carecom.training.finetune import finetune
    from carecom_core.support.loop import Run

    run = Run(progress=Bar("finetuning"))
    history = finetune(base, product, args.out, settings, start, run)
    if run.team.leads:
        _report(args.out, history)


def _pretrain(args: argparse.Namespace) -> None:
    base, _ = options.open_model(args)
    _require_room_for_plot(args.out)
    from carecom_core.renderers.carecom.training.pretrain import pretrain
    from carecom_core.renderers.carecom.training.subjects import find_subjects
    from carecom_core.support.loop import Run

    run = Run(progress=Bar("pretraining"), state_file=args.out.with_suffix(".state"))
    subjects, notes = find_subjects(args.data, args.masks, options.cutter_of(args))
    options.say_notes(notes)
    history = pretrain(base, subjects, args.out, _settings(args), run)
    if run.team.leads:
        _report(args.out, history)


def _miniature(args: argparse.Namespace) -> None:
    from carecom_core.lab.miniature.remake import Budget, remake
    from carecom_core.support.loop import Run

    budget = Budget(*(max(2, round(amount * args.effort)) for amount in astuple(Budget())))
    remake(args.out, args.out.with_suffix(".training"), budget, Run(progress=Bar("training")))
    print(args.out)


def _require_room_for_plot(out: Path) -> None:
    Ledger(out.parent).require_room([out.with_suffix(PLOT)])


def _report(out: Path, history: History) -> None:
    from carecom_core.imaging.files import write_pictures
    from carecom_core.imaging.picture import Picture
    from carecom_core.lab.evaluation.plots import loss_plot

    write_pictures(out.parent, {out.with_suffix(PLOT).name: Picture(loss_plot(history))})
    print(out)
