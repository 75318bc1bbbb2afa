"""Masks, batches and lists, as users wire them."""

import re

import numpy as np
import pytest
from PIL import Image

from support.host import MINIATURE
from support.inputs import RED, catalogue, disc, flat_plate, noise_plate, save


def preview(host, wire):
    graph = host.graph()
    encoder = graph.CareComLoadModel(checkpoint=MINIATURE).out(2)
    shown = graph.show(graph.CareComEncodeReferences(encoder=encoder, **wire(graph)).out(1))
    return graph.run().image(shown)


def shows_the_disc(image):
    return (
        np.abs(image[24, 24] - RED).max() < 6 and image[0, 0].max() == 0 and image[24, 6, 0] > 150
    )


def test_load_images_own_mask_selects_the_product(host):
    def wire(graph):
        loaded = graph.image(disc())
        return {"views": loaded, "view_masks": loaded.out(1)}

    assert shows_the_disc(preview(host, wire))


@pytest.mark.parametrize(
    ("polarity", "selected"),
    [("auto", True), ("white is the product", True), ("white is the backdrop", False)],
)
def test_a_white_on_black_mask_and_polarity_by_hand(host, polarity, selected):
    def wire(graph):
        mask = graph.mask(disc().getchannel("A"))
        return {
            "views": graph.image(disc().convert("RGB")),
            "view_masks": mask,
            "polarity": polarity,
        }

    assert shows_the_disc(preview(host, wire)) == selected


def test_the_placeholder_mask_counts_as_none(host):
    def wire(graph):
        loaded = graph.image(disc((800, 600), hidden=(255, 255, 255)).convert("RGB"), "jpg")
        return {"views": loaded, "view_masks": loaded.out(1)}

    assert shows_the_disc(preview(host, wire))


def test_a_real_64_pixel_mask_is_honoured(host):
    def wire(graph):
        red = graph.image(Image.new("RGB", (64, 64), RED))
        return {"views": red, "view_masks": graph.mask(disc((64, 64)).getchannel("A"))}

    assert shows_the_disc(preview(host, wire))


def exact(graph, background, **place):
    loaded = graph.image(disc())
    return graph.CareComExact(
        background=background, views=loaded, view_masks=loaded.out(1), **place
    )


def rectangle(size, corners):
    mask = Image.new("L", size)
    mask.paste(255, corners)
    return mask


@pytest.mark.parametrize("size", [(64, 64), (200, 100)])
def test_an_empty_box_mask_fails_before_the_model_loads(host, size):
    graph = host.graph()
    (host.base / "models/checkpoints/broken.pth").write_bytes(b"would fail first if it were opened")
    model = graph.CareComLoadModel(checkpoint="broken.pth")
    references = graph.CareComEncodeReferences(encoder=model.out(2), views=graph.image(disc()))
    empty = graph.SolidMask(value=0, width=size[0], height=size[1])
    background = graph.image(flat_plate(200, 100))
    graph.show(
        graph.CareComSampler(
            model=model,
            vae=model.out(1),
            references=references,
            background=background,
            box_mask=empty,
        )
    )
    assert "box_mask: the mask is empty" in graph.fail().error


def test_a_mask_is_rescaled_only_in_proportion(host):
    graph = host.graph()
    plate = graph.image(flat_plate(1344, 756))
    scaled = graph.show(
        exact(graph, plate, box_mask=graph.mask(rectangle((2688, 1512), (200, 200, 400, 400))))
    )
    boxed = graph.show(exact(graph, plate, box=graph.box(100, 100, 200, 200)))
    result = graph.run()
    assert np.array_equal(result.image(scaled), result.image(boxed))

    graph.show(exact(graph, plate, box_mask=graph.mask(rectangle((500, 500), (20, 20, 90, 90)))))
    assert "500 x 500 and the picture is 1344 x 756" in graph.fail().error


@pytest.mark.parametrize(("pictures", "masks", "made"), [(3, 1, 3), (1, 3, 3), (3, 2, None)])
def test_batches_broadcast_or_are_refused(host, pictures, masks, made):
    graph = host.graph()
    plates = graph.RepeatImageBatch(image=graph.image(flat_plate(200, 100)), amount=pictures)
    boxes = graph.RepeatImageBatch(
        image=graph.image(rectangle((200, 100), (20, 20, 80, 80))), amount=masks
    )
    shown = graph.show(exact(graph, plates, box_mask=graph.ImageToMask(image=boxes, channel="red")))
    if made:
        assert len(graph.run().images(shown)) == made
    else:
        assert "background has 3 entries and box_mask has 2" in graph.fail().error


def test_a_box_outside_the_picture_is_named(host):
    graph = host.graph()
    graph.show(exact(graph, graph.image(flat_plate(200, 100)), box=graph.box(150, 20, 260, 80)))
    assert "150,20,260,80 reaches outside the 200 x 100 picture" in graph.fail().error


def test_lists_of_products_and_backgrounds_never_mix(host):
    colours = {"blue": (20, 30, 200), "red": RED}
    for (name, colour), count in zip(colours.items(), (3, 5), strict=True):
        for view in range(count):
            save(
                disc((80 + 9 * view, 70 + 5 * view), colour),
                host.input / f"lists/products/{name}/{view}.png",
            )
    for n in range(3):
        save(flat_plate(150 + 10 * n, 120, 200), host.input / f"lists/backgrounds/b{n}.png")
    graph = host.graph()
    products = graph.CareComLoadProducts(path="lists/products", many=True)
    plates = graph.CareComLoadPictures(path="lists/backgrounds")
    pair = graph.CareComPair(
        product=products,
        product_name=products.out(1),
        background=plates,
        background_name=plates.out(3),
    )
    made = graph.CareComExact(
        product=pair, background=pair.out(1), box=graph.box(30, 30, 90, 90), match=0
    )
    saved = graph.CareComSavePicture(image=made, folder="lists", name=pair.out(3))
    encoder = graph.CareComLoadModel(checkpoint=MINIATURE).out(2)
    encoded = graph.show(graph.CareComEncodeReferences(encoder=encoder, product=products).out(1))
    result = graph.run()

    names = [f"{path.parent.name}/{path.name}" for path in result.paths(saved)]
    assert names == [f"{name}/b{n}.png" for name in colours for n in range(3)]
    for name, image in zip(names, result.images(saved), strict=True):
        assert np.abs(image[60, 60] - colours[name.split("/")[0]]).max() <= 1
    for strip, colour, count in zip(result.images(encoded), colours.values(), (3, 5), strict=True):
        assert np.array_equal(strip[24, 24::48], [colour] * count)


ESCAPES = "../outside", "{base}/outside", "a/../../outside", "link"


@pytest.fixture(scope="module")
def outside(host):
    catalogue(host.base / "outside")
    catalogue(host.input / "inside")
    for folder in (host.input, host.output):
        (folder / "link").symlink_to(host.base / "outside")
    return host.base / "outside"


@pytest.mark.parametrize("escape", ESCAPES)
@pytest.mark.parametrize(
    "use",
    [
        "pictures",
        "products",
        "save",
        "folder",
        "job input",
        "job output",
        "row",
        "weights",
        "adapter name",
    ],
)
def test_a_workflow_stays_in_the_hosts_folders(host, outside, escape, use):
    graph, path, before = host.graph(), escape.format(base=host.base), sorted(outside.rglob("*"))
    inside = {"products": "inside/products", "backgrounds": "inside/backgrounds"}
    plate = graph.image(noise_plate(32, 32))
    product = graph.CareComLoadProducts(path="inside/products/p0.png")
    if use == "pictures":
        graph.show(graph.CareComLoadPictures(path=f"{path}/backgrounds/b0.png"))
    elif use == "products":
        graph.text(graph.CareComLoadProducts(path=f"{path}/products").out(1))
    elif use == "save":
        graph.CareComSavePicture(image=plate, folder="", name=f"{path}/stolen")
    elif use == "folder":
        graph.CareComSavePicture(image=plate, folder=path)
    elif use == "job input":
        graph.CareComCatalogue(**inside | {"backgrounds": f"{path}/backgrounds"})
    elif use == "job output":
        graph.CareComCatalogue(**inside, out=path)
    elif use == "row":
        (host.input / "escape.csv").write_text(
            f"product,background\ninside/products/p0.png,{path}/backgrounds/b0.png"
        )
        graph.CareComCatalogue(products="", backgrounds="", table="escape.csv")
    elif use == "weights":
        graph.text(graph.CareComPredictPlacement(product=product, background=plate, weights=path))
    else:
        name = path if path.startswith("/") else f"../{path}"
        model = graph.CareComLoadModel(checkpoint=MINIATURE)
        graph.CareComFinetune(model=model, product=product, name=f"{name}/stolen", steps=1)
    assert re.search("outside the folders that a workflow|not a plain name", graph.fail().error)
    assert sorted(outside.rglob("*")) == before
