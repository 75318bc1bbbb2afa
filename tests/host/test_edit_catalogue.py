"""Catalogue Run around an artist's own nodes."""

import shutil

import numpy as np
import psutil
import pytest

from carecom_core.jobs.store import Store
from carecom_core.web.review_routes import page_address
from support.edit_graphs import SEED, WINDOW
from support.host import until
from support.inputs import catalogue, disc, pictures_under, pixels
from support.jobs import sheet


class Job:
    """A catalogue of boxed discs, and a graph that begins with Edit Source."""

    def __init__(self, host, name, products=2, backgrounds=2, resolution=128):
        self.host, self.name, self.out = host, name, host.output / name
        catalogue(host.input / name, products, backgrounds)
        self.graph = host.graph()
        self.source = self.graph.CareComEditSource(resolution=resolution)

    def counted(self, image, what):
        return self.graph.Counted(image=image, name=f"{self.name}-{what}")

    def count(self, what):
        path = self.host.output / f"{self.name}-{what}.count"
        return int(path.read_text()) if path.exists() else 0

    def stamped(self, image, opacity=0.5):
        """A "model" that needs a loader: it lays a loaded picture over the window."""
        self.loaded = getattr(self, "loaded", None) or self.counted(
            self.graph.image(disc().convert("RGB")), "loader"
        )
        return self.graph.ImageBlend(image1=image, image2=self.loaded, blend_factor=opacity)

    def finish(self, drawn, **options):
        table = {
            "products": "",
            "backgrounds": "",
            "table": f"{self.name}/job.csv",
            "out": self.name,
        }
        self.node = self.graph.CareComCatalogue(**table, renderer="edit", drawn=drawn, **options)
        self.report = self.graph.text(self.node)

    def run(self):
        return self.graph.run().text(self.report)


def test_it_equals_single_runs_resumes_and_follows_the_graph(host):
    job = Job(host, "edited")
    model = job.stamped(job.source)
    job.finish(job.counted(model, "model"))
    assert "4 made" in job.run()
    assert "4 already done" in job.run()
    assert (job.count("loader"), job.count("model")) == (1, 4)

    single = host.graph()
    source = single.CareComEditSource(
        resolution=128,
        background=single.CareComLoadPictures(path="edited/backgrounds/b1.png"),
        product=single.CareComLoadProducts(path="edited/products/p1.png"),
        box=single.box(30, 30, 90, 100),
        seed=Store(job.out).record("p1/b1").request.seed,
    )
    stamp = single.image(disc().convert("RGB"))
    drawn = single.ImageBlend(image1=source, image2=stamp, blend_factor=0.5)
    stitched = single.CareComStitch(window=source.out(WINDOW), drawn=drawn)
    saved = single.CareComSavePicture(image=stitched)
    alone = single.run().image(saved)
    assert np.abs(alone - pixels(job.out / "p1/b1.png").astype(int)).max() <= 1

    before = pictures_under(job.out)
    job.graph.nodes[model[0]]["inputs"]["blend_factor"] = 0.8
    assert "4 made" in job.run()
    assert pictures_under(job.out) != before


def test_a_pass_through_gives_the_exact_catalogue(host, carecom, tmp_path):
    job = Job(host, "untouched")
    job.finish(job.source)
    job.run()
    carecom("batch", table=host.input / "untouched/job.csv", out=tmp_path)
    for name in pictures_under(tmp_path):
        assert np.array_equal(pixels(tmp_path / name), pixels(job.out / name))


def test_a_branch_that_is_switched_off_does_not_run(host):
    job = Job(host, "switched")
    unused = job.counted(job.graph.image(disc()), "unused loader")
    off = job.counted(job.graph.ImageBlend(image1=job.source, image2=unused), "off")
    on = job.counted(job.stamped(job.source), "on")
    job.finish(job.graph.ComfySwitchNode(switch=True, on_true=on, on_false=off))
    assert "4 made" in job.run()
    assert [job.count(each) for each in ("on", "loader", "off", "unused loader")] == [4, 1, 0, 0]


def test_the_review_page_remakes_through_the_graph(host):
    job = Job(host, "remade", 1, 1)
    job.finish(
        job.counted(
            job.graph.ImageAddNoise(image=job.stamped(job.source), seed=job.source.out(SEED)),
            "model",
        )
    )
    job.run()
    before = Store(job.out).record("p0/b0").request
    verdict = {"picture": "p0/b0", "shown": sheet(job.out)["p0/b0"]["drawing"], "verdict": "reject"}
    assert host.post(page_address("remade") + "_carecom/api/verdict", verdict).ok
    assert (
        host.post(page_address("remade") + "_carecom/api/remake", {"pictures": ["p0/b0"]}).json()
        == {}
    )
    after = Store(job.out).record("p0/b0").request
    assert after.seed != before.seed and after.settings == before.settings
    assert (job.count("loader"), job.count("model")) == (1, 2)


def test_a_cancelled_run_resumes_in_flat_memory(host):
    job, process = Job(host, "long", 8, 10, resolution=768), psutil.Process(host.process.pid)
    job.finish(
        job.counted(job.graph.ImageInvert(image=job.graph.ImageInvert(image=job.source)), "model")
    )
    prompt = host.queue(job.graph.nodes)
    until(lambda: len(list(job.out.glob("p*/b*.png"))) >= 10, 60)
    host.post("/interrupt", {})
    assert host.wait(prompt).interrupted
    done, settled, peaks = len(pictures_under(job.out)), process.memory_info().rss, []

    prompt = host.queue(job.graph.nodes)
    until(lambda: peaks.append(process.memory_info().rss) or host.get(f"/history/{prompt}").json())
    assert f"{80 - done} made, {done} already done" in host.wait(prompt).text(job.report)
    # Each picture's tensors take 45 MB, so keeping them would take 3 GB.
    assert max(peaks) - settled < 500e6


@pytest.mark.parametrize(
    ("wiring", "message"),
    [
        (lambda job: None, "needs Catalogue Run's drawn input"),
        (lambda job: job.graph.image(disc()), "must come from one Edit Source"),
        (lambda job: job.graph.Asynchronous(image=job.source, name=""), "it is asynchronous"),
        (lambda job: job.graph.Expanding(image=job.source, name=""), "expands into other nodes"),
        (lambda job: job.graph.RepeatImageBatch(image=job.source, amount=2), "must be one picture"),
        (
            lambda job: job.graph.CareComStitch(window=job.source.out(WINDOW), drawn=job.source),
            "stitches by itself",
        ),
    ],
)
def test_what_cannot_run_is_refused_with_nothing_written(host, wiring, message):
    shutil.rmtree(host.output / "refused", ignore_errors=True)
    job = Job(host, "refused")
    job.finish(drawn := wiring(job))
    if drawn is None:
        del job.graph.nodes[job.node[0]]["inputs"]["drawn"]
    assert message in job.graph.fail().error
    assert not pictures_under(job.out)


def test_the_source_alone_asks_for_a_background(host):
    graph = host.graph()
    graph.show(graph.CareComEditSource())
    assert "connect a background" in graph.fail().error
