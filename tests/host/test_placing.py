"""Stages, depth maps and estimates, in the real host."""

import json

import numpy as np
from PIL import Image

from support.inputs import disc, flat_plate, save


def test_a_stage_follows_its_plate_through_pairing_to_the_box(host):
    save(flat_plate(400, 300), host.input / "staged/plate.png")
    save(disc(), host.input / "staged-disc.png")
    stage_file, graph = host.input / "staged/plate.stage.json", host.graph()
    pair = graph.CareComPair(
        product=graph.CareComLoadProducts(path="staged-disc.png", height="20 cm"),
        background=graph.CareComLoadPictures(path="staged/plate.png"),
    )
    boxes = graph.text(graph.CareComPredictPlacement(product=pair, background=pair.out(1)))
    for frame_height_cm, height in (100, 60), (50, 120):
        spot = {"at": [0.25, 0.8], "frame_height_cm": frame_height_cm}
        stage_file.write_text(json.dumps({"format_version": 1, "spots": [spot]}))
        ((box,),) = graph.run().json(boxes)
        assert (box["height"], box["y"] + box["height"]) == (height, 240)


def test_it_says_what_it_assumed_and_takes_a_depth_map(host):
    graph = host.graph()
    inputs = {
        "product": graph.CareComLoadProducts(path="@samples/products/bottle"),
        "background": graph.CareComLoadPictures(path="@samples/backgrounds/table.jpg"),
    }
    nearer_below = Image.fromarray(
        np.linspace(0, 255, 100).astype(np.uint8)[:, None].repeat(160, 1)
    )
    read = graph.CareComPredictPlacement(**inputs)
    given = graph.CareComPredictPlacement(**inputs, depth=graph.image(nearer_below))
    assumed, boxes = graph.text(read.out(5)), [graph.text(read), graph.text(given)]
    result = graph.run()
    assert "cm high and standing" in result.text(assumed)
    assert result.json(boxes[0]) != result.json(boxes[1])

    graph.text(graph.CareComPredictPlacement(**inputs, depth=graph.image(flat_plate(160, 100))))
    assert "empty or flat" in graph.fail().error


def test_moge_geometry_gives_the_true_size(host):
    """A wall 2 m away, through a lens that makes the picture span 1 m of it."""
    graph = host.graph()
    save(disc(), host.input / "clock.png")
    found = graph.CareComPredictPlacement(
        product=graph.CareComLoadProducts(path="clock.png", height="30 cm", stance="hanging"),
        background=graph.image(flat_plate(300, 300)),
        geometry=graph.ForeignGeometry(),
    )
    boxes = graph.text(found)
    ((box,),) = graph.run().json(boxes)
    assert 86 <= box["height"] <= 94
