"""Several places, groups, crops and previews, in the real host."""

import json

import numpy as np
from PIL import Image

from support.inputs import catalogue, disc, flat_plate, save


def test_three_places_on_each_of_three_plates_give_nine_pictures(host):
    catalogue(folder := host.input / "nine", 1, 3)
    spots = [{"at": [x, 0.8], "frame_height_cm": 100} for x in (0.2, 0.5, 0.8)]
    for n in range(3):
        (folder / f"backgrounds/b{n}.stage.json").write_text(json.dumps({"spots": spots}))
    graph = host.graph()
    plates = graph.CareComLoadPictures(path="nine/backgrounds")
    inputs = {
        "product": graph.CareComLoadProducts(path="nine/products/p0.png", height="20 cm"),
        "background": plates,
    }
    found = graph.CareComPredictPlacement(**inputs, count=4)
    flags = graph.text(found.out(4))
    assert "only 3 of the 4 places" in str(graph.run().outputs[flags[0]])
    for place in {"box": found}, {"box_mask": found.out(1)}:
        made = graph.CareComExact(**inputs, **place, colour=plates.out(2))
        saved = graph.CareComSavePicture(
            image=made, layers=made.out(2), colour=plates.out(2), name=plates.out(3), folder="nine"
        )
        result = graph.run()
        assert [path.stem[:2] for path in result.paths(saved)] == sorted(["b0", "b1", "b2"] * 3)
        assert len({picture.tobytes() for picture in result.images(saved)}) == 9

    graph.show(graph.CareComExact(**inputs, box=found, box_mask=found.out(1)))
    assert "box and box_mask are both connected" in graph.fail().error


def test_a_group_is_saved_in_layers_and_cropped_with_a_preview_of_its_tiff(host):
    for name in "ab":
        save(disc(), host.input / f"pair/{name}.png")
    (host.input / "pair/products.csv").write_text("product,height_cm\na,20\nb,10")
    graph = host.graph()
    made = graph.CareComGroup(
        products=graph.CareComLoadProducts(path="pair", many=True),
        background=graph.image(flat_plate(400, 200)),
        box=graph.box(250, 60, 390, 180),
    )
    graph.CareComSavePicture(image=made, layers=made.out(2), folder="group")
    square = graph.CareComCrop(image=made, layers=made.out(2), shape="1:1")
    shown = graph.CareComSavePicture(image=square, folder="group", format="tif")
    (preview,) = graph.run().paths(shown)
    assert (Image.open(preview).format, Image.open(preview).size) == ("JPEG", (200, 200))
    layers = [Image.open(host.output / f"group/composite.product{n}.png") for n in (1, 2)]
    tall, short = (np.ptp(layer.getbbox()[1::2]) for layer in layers)
    assert abs(tall - 2 * short) <= 2
