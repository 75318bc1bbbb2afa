"""A catalogue with `exact` and automatic placement, against merely decoding and encoding it."""

import argparse
import io
import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import carecom, make_inputs, peak_memory, running_host, timed
from PIL import Image

from carecom_core.api import read_picture
from carecom_core.imaging.files import encode_picture


def floor(folder, out, suffix):
    """Each input decoded once, and each output encoded and written, with the job's own codecs."""
    out.mkdir()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        products = len(
            list(pool.map(lambda path: read_picture(path).size, (folder / "products").iterdir()))
        )
        for path in (folder / "backgrounds").iterdir():

            def write(n, picture=read_picture(path), name=path.stem):
                (out / f"{name}-{n}.{suffix}").write_bytes(encode_picture(picture, suffix))

            list(pool.map(write, range(products)))


def pillow_floor(folder, args):
    """The same with Pillow's PNG encoder at level 1: one background's share, times their number."""
    with (
        Image.open(folder / "backgrounds/0.jpg") as image,
        ThreadPoolExecutor(os.cpu_count()) as pool,
    ):
        image.load()

        def write(_):
            image.copy().save(io.BytesIO(), "png", compress_level=1)

        return args.backgrounds * timed(lambda: list(pool.map(write, range(args.products))))


def as_a_node(folder, suffix):
    with running_host(folder.parent) as host:
        graph = host.graph()
        graph.CareComCatalogue(format=suffix)
        return timed(graph.run), peak_memory(host.process.pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=int, default=40)
    parser.add_argument("--backgrounds", type=int, default=25)
    parser.add_argument("--size", type=int, nargs=2, default=(3840, 2160))
    parser.add_argument("--photos", type=Path, help="JPEGs to enlarge into backgrounds")
    parser.add_argument("--formats", nargs="+", default=("png", "jpg"))
    parser.add_argument(
        "--node", action="store_true", help="also time the node, in the first format"
    )
    args = parser.parse_args()
    args.size = tuple(args.size)
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name, "input"), Path(name, "out")
        inputs = make_inputs(folder, args.products, args.backgrounds, args.size, args.photos)
        for suffix in args.formats:
            least = timed(lambda suffix=suffix: floor(folder, out, suffix))
            shutil.rmtree(out)
            seconds, memory = carecom("batch", **inputs, out=out, format=suffix)
            shutil.rmtree(out)
            print(
                f"{suffix}: command {seconds:.1f} s, {memory:.2f} GB; "
                f"codecs {least:.1f} s; {seconds / least:.2f}x",
                flush=True,
            )
        print(f"png with Pillow's codecs, extrapolated: {pillow_floor(folder, args):.0f} s")
        if args.node:
            print(
                "{}: node {:.1f} s, {:.2f} GB".format(
                    args.formats[0], *as_a_node(folder, args.formats[0])
                )
            )


if __name__ == "__main__":
    main()
