"""What the loaders and savers refuse, say and carry through."""

import os

import pytest
from PIL import ExifTags, Image

from carecom_core.api import Box
from carecom_core.imaging.metadata import PARTLY_GENERATED
from support.inputs import catalogue, disc, files_under, noise_plate, save
from support.miniature import Scene


def test_a_folder_past_what_memory_holds_points_to_catalogue_run(host):
    first = save(Image.new("1", (12_000, 12_000)), host.input / "vast/0.png")
    for n in range(1, 2000):
        os.link(first, first.with_name(f"{n}.png"))
    graph = host.graph()
    graph.show(graph.CareComLoadPictures(path="vast"))
    assert "use Catalogue Run" in graph.fail().error


def test_a_speck_in_a_box_mask_is_ignored(host):
    graph, mask = host.graph(), Image.new("L", (300, 300))
    mask.paste(255, (20, 20, 80, 80))
    mask.putpixel((269, 269), 255)
    view = graph.image(disc())
    inputs = {
        "background": graph.image(noise_plate(300, 300)),
        "views": view,
        "view_masks": view.out(1),
    }
    made = graph.CareComExact(**inputs, box_mask=graph.mask(mask))
    shown = graph.show_mask(graph.CareComSplitLayers(layers=made.out(2)).out(1))
    assert Box.around(graph.run().image(shown)[..., 0] > 64) == Box(20, 20, 80, 80)


@pytest.mark.parametrize(
    ("node", "name"),
    [
        *(("CareComSavePicture", name) for name in ("", " ", "mug/", "..")),
        *(("CareComFinetune", name) for name in ("", "../stray")),
        ("CareComLoadPictures", ""),
        ("CareComLoadProducts", " "),
    ],
)
def test_an_empty_or_straying_name_is_refused(host, node, name):
    scene, before = Scene(host), set(files_under(host.output))
    if node == "CareComSavePicture":
        scene.graph.CareComSavePicture(image=scene.place["background"], name=name)
    elif node == "CareComFinetune":
        scene.graph.CareComFinetune(model=scene.model, product=scene.product, name=name, steps=1)
    else:
        scene.graph.text(getattr(scene.graph, node)(path=name).out(1))
    assert scene.graph.fail().error.startswith(("name: ", "path: "))
    assert set(files_under(host.output)) == before


def test_saved_pictures_keep_their_rights_and_say_what_a_model_drew(host):
    exif = Image.Exif()
    exif[ExifTags.Base.Copyright] = "The Agency"
    save(noise_plate(88, 88), host.input / "print.jpg", dpi=(300, 300), exif=exif)
    scene = Scene(host)
    graph = scene.graph
    scene.place["background"] = plate = graph.CareComLoadPictures(path="print.jpg")
    exact, drawn = graph.CareComExact(product=scene.product, **scene.place), scene.sample(steps=1)
    saved = [
        graph.CareComSavePicture(image=image, colour=plate.out(2))
        for image in (exact, graph.ImageInvert(image=drawn))
    ]
    result = graph.run()
    for link, is_generated in zip(saved, (False, True), strict=True):
        with Image.open(result.paths(link)[0]) as image:
            assert round(image.info["dpi"][0]) == 300 and b"The Agency" in image.info["xmp"]
            assert (PARTLY_GENERATED.encode() in image.info["xmp"]) == is_generated


def test_a_tables_own_names_are_found_while_the_folder_fields_are_filled(host):
    catalogue(host.input / "spring", 1, 2)
    graph = host.graph()
    job = graph.CareComCatalogue(table="spring/job.csv", out="spring")
    assert "2 made" in graph.run().text(job)


def test_the_loaders_say_what_they_pass_over(host):
    catalogue(host.input / "mixed", 1, 1)
    for name in ("backgrounds/layered.psd", "products/raw.cr3"):
        (host.input / "mixed" / name).touch()
    graph = host.graph()
    graph.show(graph.CareComLoadPictures(path="mixed/backgrounds"))
    graph.text(graph.CareComLoadProducts(path="mixed/products", many=True).out(1))
    graph.run()
    log = (host.base / "host.log").read_text()
    assert "layered.psd" in log and "raw.cr3" in log
