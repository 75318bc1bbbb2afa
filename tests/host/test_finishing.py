"""The finishing nodes in the real host."""

import numpy as np
import pytest
from PIL import Image, ImageFilter

from support.inputs import ROOT, labelled_box, pixels

TABLE = pixels(ROOT / "samples/backgrounds/table.jpg")


@pytest.mark.parametrize("through_a_window", [False, True])
def test_a_finished_exact_picture_comes_through_the_chain(host, through_a_window):
    """With the window, this is template 7 with a model that changes nothing."""
    graph, (height, width) = host.graph(), TABLE.shape[:2]
    product = graph.CareComLoadProducts(path="@samples/products/bottle")
    background = graph.CareComLoadPictures(path="@samples/backgrounds/table.jpg")
    box = graph.box(width * 2 // 5, height // 3, width * 3 // 5, height * 6 // 7)
    image = exact = graph.CareComExact(background=background, product=product, box=box)
    if through_a_window:
        window = graph.CareComWindow(background=exact, box=box)
        image = graph.CareComStitch(window=window.out(2), drawn=window)
    back = graph.CareComBackgroundBack(image=image, background=background, product=product, box=box)
    sharp = graph.CareComDetailBack(image=back, product_mask=back.out(4), product=product)
    locked = graph.CareComColourLock(image=sharp, product_mask=back.out(4), product=product)
    parts = graph.CareComSplitLayers(layers=back.out(2))
    shown = [graph.show(each) for each in (exact, locked, background, parts)]
    shown += [graph.show_mask(each) for each in (parts.out(1), parts.out(2), back.out(1))]
    right, result, plate, colour, alpha, shadow, edited = map(graph.run().image, shown)

    moved = np.abs(result - right)
    assert moved.max() <= 12
    assert moved[(right != plate).any(axis=2)].mean() <= 1
    assert np.array_equal(result[edited == 0], plate[edited == 0])
    rebuilt = plate * (1 - shadow / 255) * (1 - alpha / 255) + colour * alpha / 255
    assert np.abs(rebuilt - right).max() <= 12
    assert (shadow > 25).mean() > 0.002


@pytest.mark.parametrize("node", ["CareComDetailBack", "CareComColourLock"])
@pytest.mark.parametrize("found", [True, False])
def test_retouching_keeps_alpha(host, node, found):
    label, graph = labelled_box(), host.graph()
    spoilt = np.array(label.filter(ImageFilter.GaussianBlur(2))) * [1, 0.9, 0.75, 1]
    spoilt = spoilt.astype(np.uint8)
    loaded, view = graph.image(Image.fromarray(spoilt)), graph.image(label)
    retouched = getattr(graph, node)(
        image=graph.JoinImageWithAlpha(image=loaded, alpha=loaded.out(1)),
        product_mask=graph.mask(label.getchannel("A") if found else Image.new("L", label.size)),
        views=view,
        view_masks=view.out(1),
    )
    shown = graph.show(retouched)
    (path,) = graph.run().paths(shown)
    with Image.open(path) as image:
        assert image.mode == "RGBA"
        change = np.abs(np.array(image, int) - spoilt)
    assert change[..., 3].max() <= 1
    assert (change[..., :3].max() > 10) == found
