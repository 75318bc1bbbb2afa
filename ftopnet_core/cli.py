"""The `ftopnet` command. Models are imported only once a command runs."""

import argparse
import json
import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, get_args

from ftopnet_core.ftopnet.config import Background, Config, Losses, Output
from ftopnet_core.methods import METHODS, Method
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.terminal import Bar, Parser, refuse_idle, run_command, whole_number

PAPER_STEPS = 46_560
"""Twelve epochs of OPA in batches of 16."""


FROM_PICTURES = [name for name in get_args(Background) if name != "dinov2"]
"""`carecom train-placement` trains the one that starts from the reader's features."""


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(prog="ftopnet", description="Train and measure placement.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_train(commands.add_parser("train", help="train on OPA, or on COCO-format data"))
    _add_evaluate(commands.add_parser("evaluate", help="measure weights on plates, MureCom or OPA"))
    return run_command(parser, argv)


def _add_train(parser: argparse.ArgumentParser) -> None:
    data = parser.add_mutually_exclusive_group(required=True)
    data.add_argument("--opa", type=Path, metavar="DIR", help="train FTOPNet as the paper does")
    data.add_argument(
        "--coco",
        type=Path,
        nargs="+",
        metavar="JSON",
        help="train the scorer, and then FTOPNet from it",
    )
    add = parser.add_argument
    add("--images", type=Path, metavar="DIR", help="default: images/ beside each JSON file")
    add("--out", type=Path, required=True, metavar="DIR", help="run again to resume")
    add("--steps", type=whole_number(1), help=f"FTOPNet's; {PAPER_STEPS} on OPA, else 2000")
    add("--scorer-steps", type=whole_number(0), default=1600, help="0 keeps the shipped scorer")
    add("--batch-size", type=whole_number(2), default=16)
    add("--learning-rate", type=float, help="1e-4 on OPA, else 4e-4")
    add("--size", type=int, choices=(32, 64, 128, 256), help="in pixels; 256 on OPA, else 128")
    add("--seed", type=int, default=0)
    add("--dinov2", type=Path, metavar="DIR", help="a local copy of facebook/dinov2-small")
    add = parser.add_argument_group("the paper's ablations").add_argument
    add("--background-encoder", choices=FROM_PICTURES, default="bfem", help="Table 2")
    add("--draws", type=whole_number(2), default=Losses.draws, help="Z, Table 3")
    add("--no-real-fusion", action="store_true", help="Table 5")
    add("--no-fake-fusion", action="store_true", help="Table 5")
    add("--diversity", type=float, default=Losses.diversity, help="lambda, Tables 5 and 6")
    add("--output", choices=get_args(Output), default="add", help="Table 7")
    parser.set_defaults(run=_train)


def _train(args: argparse.Namespace) -> None:
    from ftopnet_core.data.coco import read_coco
    from ftopnet_core.data.opa import read_opa
    from ftopnet_core.data.pairs import PairSource
    from ftopnet_core.ftopnet.training import Schedule
    from ftopnet_core.retrain import fit_ftopnet, fit_teacher
    from ftopnet_core.storage import require_room
    from ftopnet_core.support.loop import Run

    if args.opa:
        refuse_idle(args, ("images", "scorer_steps", "dinov2"), "with --opa, which has no scorer")
    losses = Losses(
        args.draws, not args.no_real_fusion, not args.no_fake_fusion, diversity=args.diversity
    )
    run = Run(progress=Bar("training"))
    require_room(args.out)
    source: PairSource
    if args.opa:
        source = opa = read_opa(args.opa, "train")
        print(
            f"{len(opa.rows)} rows; {opa.left_out} left out for missing pictures", file=sys.stderr
        )
        size, schedule = 256, Schedule(PAPER_STEPS)
    else:
        scenes = [scene for path in args.coco for scene in read_coco(path, args.images)]
        source = fit_teacher(scenes, args.out, args.scorer_steps, args.seed, args.dinov2, run)
        size, schedule = 128, Schedule(2000, learning_rate=4e-4, freeze_resnet=True)
        losses = replace(losses, matching=20)
    schedule = replace(
        schedule,
        steps=args.steps or schedule.steps,
        learning_rate=args.learning_rate or schedule.learning_rate,
        batch_size=args.batch_size,
        seed=args.seed,
    )
    config = Config(args.size or size, background=args.background_encoder, output=args.output)
    fit_ftopnet(source, args.out, config, losses, schedule, run)


def _add_evaluate(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--plates", type=Path, metavar="DIR", help="right surface, true size and flags")
    add(
        "--products",
        type=Path,
        metavar="DIR",
        help="of known height; default: shop/ beside the plates",
    )
    add("--murecom", type=Path, metavar="DIR", help="first, of five and size, for each method")
    add("--opa", type=Path, metavar="DIR", help="FTOPNet's FID and LPIPS on the test set")
    add("--classifier", type=Path, metavar="FILE", help="TorchScript; adds the paper's accuracy")
    add("--method", choices=METHODS, nargs="+", default=METHODS)
    add("--weights", type=Path, metavar="DIR", help="default: the shipped ones")
    add("--dinov2", type=Path, metavar="DIR", help="a local copy of facebook/dinov2-small")
    parser.set_defaults(run=_evaluate)


def _evaluate(args: argparse.Namespace) -> None:
    if not (args.plates or args.murecom or args.opa):
        raise UserError("give one or more of --plates DIR, --murecom DIR and --opa DIR")
    if not args.opa:
        refuse_idle(args, ["classifier"], "without --opa")
    if not args.plates:
        refuse_idle(args, ["products"], "without --plates")
    if not (args.plates or args.murecom):
        refuse_idle(args, ["method"], "on OPA, which measures FTOPNet alone")
    from ftopnet_core import evaluation, plate_evaluation
    from ftopnet_core.data.murecom import read_murecom
    from ftopnet_core.data.opa import read_opa
    from ftopnet_core.data.plates import read_items, read_plates
    from ftopnet_core.models import SHIPPED
    from ftopnet_core.placer import Placer
    from ftopnet_core.recogniser import Recogniser
    from ftopnet_core.storage import load_kinds

    weights = args.weights or SHIPPED
    recogniser = cache(lambda: Recogniser(load_kinds(weights)).fastest())

    def recognise(cutout: Any) -> Any:
        return recogniser()(cutout)

    def placer(method: Method) -> Placer:
        return Placer(method, weights, args.dinov2).fastest()

    if args.plates:
        plates, products = (
            read_plates(args.plates),
            args.products or args.plates.absolute().parent / "shop",
        )
        items = {item: recognise(item.cutout) for item in read_items(products)}
        _report("products", "estimates", plate_evaluation.estimates(items))
        for method in args.method:
            trials = plate_evaluation.trials(placer(method), args.plates, plates, items)
            _report("plates", method, plate_evaluation.summary(list(trials)))
    if args.murecom:
        categories = read_murecom(args.murecom)
        for method in args.method:
            _report("MureCom", method, evaluation.agreement(placer(method), categories, recognise))
    if args.opa:
        classifier = evaluation.load_classifier(args.classifier) if args.classifier else None
        opa = read_opa(args.opa, "test")
        _report(
            "OPA",
            "ftopnet",
            evaluation.paper_metrics(placer("ftopnet"), opa, classifier, recognise),
        )


def _report(data: str, method: str, figures: dict[str, float]) -> None:
    rounded = {name: round(value, 1) for name, value in figures.items()}
    print(json.dumps({"data": data, "method": method} | rounded), flush=True)
