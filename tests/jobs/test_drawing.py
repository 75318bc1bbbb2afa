"""Jobs with a model, or a function in its place."""

import os
import weakref
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from carecom_core.api import Look, Recipe, load_placement
from carecom_core.jobs import runner
from carecom_core.jobs.job import Job, Placing
from carecom_core.jobs.plan import Sources, plan
from carecom_core.renderers.carecom.diffusers_backend import DiffusersBackend
from carecom_core.scene.scene import read_scene
from carecom_core.support import hardware
from support.inputs import catalogue, disc, pictures_under, pixels, save
from support.renderers import Drawing


def job_for(renderer, table, out, **options):
    placing = Placing(load_placement, "both")
    return Job(plan(Sources(table=table), out), out, renderer, placing, **options)


def generative_job(table, out, draw, batch_size=1, **options):
    renderer = Drawing(draw, batch_size=batch_size, look=Look(background_back=False))
    return job_for(renderer, table, out, **options)


def unchanged(canvases):
    return [canvas.pixels for canvas in canvases]


def test_cancelling_at_37_of_100_keeps_them_in_flat_memory(tmp_path, monkeypatch):
    """A plate that comes back unchanged is flagged, and does not stop the job."""
    table = catalogue(tmp_path, 10, 10, (1024, 1024))
    job = generative_job(table, tmp_path / "out", unchanged, format="jpg")
    alive, read, most = weakref.WeakSet(), [], []

    def tracked(path):
        scene = read_scene(path)
        alive.add(scene.plate)
        read.append(path)
        return scene

    def watch(done, total):
        most.append(len(alive))
        if done == 37 and total == 100:
            assert (tmp_path / "out/review.html").exists()  # So a killed first run has one.
            raise KeyboardInterrupt

    monkeypatch.setattr(runner, "read_scene", tracked)
    with pytest.raises(KeyboardInterrupt):
        runner.run(job, watch)
    saved = len(pictures_under(tmp_path / "out"))
    read.clear()
    report = runner.run(job, watch)
    assert 37 <= saved <= 48  # Those in flight are finished, not thrown away.
    assert (report.made, len(report.flagged), report.done_before) == (
        100 - saved,
        100 - saved,
        saved,
    )
    assert len(read) == len(set(read)) and max(most) <= 4


def test_a_batch_draws_what_single_pictures_would(miniature, tmp_path):
    table, sizes = catalogue(tmp_path, 3, 2), []
    for view in range(2):  # This product's tokens cannot be stacked with the others'.
        save(disc((90 + view, 90)), tmp_path / f"products/two/{view}.png")
    table.write_text(table.read_text().replace("p1.png", "two"))
    model = DiffusersBackend(miniature, recipe=Recipe(steps=3, precision="fp32"))

    def draw(canvases):
        sizes.append(len(canvases))
        return model.draw(canvases)

    runner.run(generative_job(table, tmp_path / "alone", model.draw))
    runner.run(generative_job(table, tmp_path / "together", draw, batch_size=3))
    assert sizes == [3, 1, 2]
    made = {name: pixels(tmp_path / "alone" / name) for name in pictures_under(tmp_path / "alone")}
    assert len({picture.tobytes() for picture in made.values()}) == 6
    for name, picture in made.items():
        assert np.abs(picture - pixels(tmp_path / "together" / name)).max() <= 1


def test_a_batch_that_fails_is_drawn_singly_and_only_the_bad_item_is_lost(tmp_path):
    table = catalogue(tmp_path, 1, 4)
    os.truncate(tmp_path / "backgrounds/b0.png", 9000)

    def draw(canvases):
        if len(canvases) > 1:
            raise MemoryError
        return unchanged(canvases)

    report = runner.run(generative_job(table, tmp_path / "out", draw, batch_size=2))
    assert (report.made, list(report.failed)) == (3, ["p0/b0.png"])


def test_a_tailored_renderers_pictures_are_drawn_in_one_run(tmp_path):
    table, used = catalogue(tmp_path, 2, 3), []

    class Tailor(Drawing):
        def tailoring(self, commission):
            return commission.product

        def tailored(self, file):
            return replace(self, function=lambda batch: used.append(file.stem) or unchanged(batch))

    runner.run(job_for(Tailor(unchanged), table, tmp_path / "out"))
    assert used == ["p0"] * 3 + ["p1"] * 3


def test_each_product_gets_its_own_adapter_and_order_does_not_matter(
    carecom, tmp_path, monkeypatch
):
    monkeypatch.setattr(hardware, "pictures_at_once", lambda _: 1)  # Batches round differently.
    table, out = catalogue(tmp_path, 2, 2), tmp_path / "out"
    model = {"renderer": "carecom", "checkpoint": "miniature", "steps": 2}
    batch = partial(carecom, "batch", table=table, out=out, no_finish=True, **model)
    batch()
    product, adapter = tmp_path / "products/p0.png", tmp_path / "products/p0.safetensors"
    carecom("finetune", product=product, checkpoint="miniature", out=adapter, steps=1)
    assert "2 already done" in batch().out
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *reversed(rows)]))
    batch(out=tmp_path / "reversed")
    assert pictures_under(tmp_path / "reversed") == pictures_under(out)

    assert "2 already done" in batch(finetune=1).out
    assert [path.name[:3] for path in (out / "_carecom/adapters").glob("*.safetensors")] == ["p1-"]
    os.truncate(adapter, 100)
    assert "p0.safetensors: is damaged" in batch(status=1).err


def test_other_steps_or_another_start_train_again_and_lose_no_adapter(carecom, tmp_path, world):
    table, out = catalogue(tmp_path, 1, 1), tmp_path / "out"
    model = {"renderer": "carecom", "checkpoint": "miniature", "steps": 2}
    batch = partial(carecom, "batch", table=table, out=out, no_finish=True, **model)
    start = tmp_path / "start.safetensors"
    carecom("finetune", product=world / "object", checkpoint="miniature", out=start, steps=1)
    for count, options in enumerate(
        [{"finetune": 1}, {"finetune": 2}, {"finetune": 2, "adapter": start}], 1
    ):
        assert "1 made" in batch(**options).out
        assert "1 already done" in batch(**options).out
        assert len(list(out.glob("_carecom/adapters/*.safetensors"))) == count
    assert "finetuning" not in batch(finetune=1).err
