"""`carecom download`."""

import argparse
from pathlib import Path

from carecom_core.renderers.carecom.download import download


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--to",
        type=Path,
        metavar="DIR",
        help="such as ComfyUI's models/checkpoints; default: Hugging Face's cache",
    )
    parser.set_defaults(run=lambda args: print(download(args.to)))
