"""Cutting out through each interface, against SAM's own pass in transformers."""

import argparse
import os
import tempfile
from pathlib import Path

import torch
from measure import carecom, enlarged, running_host, timed
from transformers import SamModel

from carecom_core.api import read_picture, read_product
from carecom_core.products.cutting.cutter import Cutter
from carecom_core.products.cutting.sam import SAM
from carecom_core.support.hardware import best_device, wide_range_dtype

LONGEST_SIDES = 1024, 6000


@torch.no_grad()
def stock_pass(dtype):
    """One box's mask, with no choosing and no matting."""
    device = best_device()
    model = SamModel.from_pretrained(SAM.locate(None)).to(device, dtype)
    pixels = torch.randn(1, 3, 1024, 1024).to(device, dtype)
    box = torch.tensor([[[200.0, 200, 800, 800]]], device=device)
    return min(timed(lambda: model(pixels, input_boxes=box).pred_masks.cpu()) for _ in range(2))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    source = parser.parse_args().photo
    width, height = read_picture(source).size
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["HF_ASSETS_CACHE"] = str(folder / "cache")

        def fresh(longest, seed):
            """Its grain is new, so no cache has it."""
            scale, path = longest / max(width, height), folder / f"input/{longest}-{seed}.jpg"
            enlarged(source, (round(width * scale), round(height * scale)), path, seed)
            return path

        for dtype in {torch.float32, wide_range_dtype(best_device())}:
            print(f"stock SAM, {dtype}: {stock_pass(dtype):.1f} s")
        cutter = Cutter(cache_folder=folder / "cache")
        read_product(fresh(512, 0), cutter=cutter)
        for side in LONGEST_SIDES:
            path = fresh(side, 1)
            new, again = (
                timed(lambda path=path: read_product(path, cutter=cutter)) for _ in range(2)
            )
            print(f"library, {side} px: {new:.1f} s; again {again:.2f} s")
            path = fresh(side, 2)
            for label in ("new", "again"):
                seconds, memory = carecom("cut", product=path, out=folder / "cut")
                print(f"command, {side} px, {label}: {seconds:.1f} s, {memory:.1f} GB")
        with running_host(folder) as host:
            for side in (512, *LONGEST_SIDES):
                graph = host.graph()
                graph.text(graph.CareComLoadProducts(path=fresh(side, 3).name).out(1))
                print(
                    f"node, {side} px{', with loading' * (side == 512)}: {timed(graph.run):.1f} s"
                )


if __name__ == "__main__":
    main()
