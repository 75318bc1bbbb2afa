"""The miniature, as the tests use it."""

from carecom_core.lab.studio.world import photograph
from carecom_core.renderers.carecom.model.checkpoint import save_checkpoint
from support.host import MINIATURE
from support.inputs import pixels

BOX = photograph("demo/0", 5).view.bounds


def drawn_by_the_command(carecom, world, out, **options):
    """What `Scene.sample` draws in fp32 and without finishing, from `carecom compose`."""
    inputs = {"product": world / "object", "background": world / "table.png", "box": BOX}
    model = {"renderer": "carecom", "checkpoint": "miniature", "precision": "fp32", "steps": 4}
    carecom("compose", **inputs | model | options, no_finish=True, out=out)
    return pixels(out)


def untrained_copy(miniature, path):
    tensors = miniature.read("")
    for name in ("grfc", "lrfc"):
        tensors[f"calibrators.{name}.value.weight"].zero_()
    save_checkpoint(path, tensors, miniature.architecture.stated, "middle")
    return path


class Scene:
    """A graph with a model, references, a background and a box."""

    def __init__(self, host, checkpoint=MINIATURE, precision="auto", **kinds):
        self.graph = graph = host.graph()
        self.model = graph.CareComLoadModel(checkpoint=checkpoint, precision=precision)
        self.vae, self.encoder = self.model.out(1), self.model.out(2)
        self.product = graph.CareComLoadProducts(path="miniature/object")
        self.references = graph.CareComEncodeReferences(
            encoder=self.encoder, product=self.product, **kinds
        )
        self.place = {
            "background": graph.CareComLoadPictures(path="miniature/table.png"),
            "box": graph.box(*BOX.corners),
        }
        self.window = graph.CareComWindow(**self.place, resolution=64, context=1.5)

    def inputs(self):
        return {
            "model": self.model,
            "vae": self.vae,
            "references": self.references,
            "steps": 4,
        } | self.place

    def sample(self, **options):
        return self.graph.CareComSampler(**self.inputs() | options)

    def latent(self, **options):
        given = self.graph.CareComConditioning(
            references=self.references, vae=self.vae, image=self.window, mask=self.window.out(1)
        )
        settings = {
            "model": self.model,
            "steps": 4,
            "cfg": 5,
            "sampler_name": "dpmpp_2m",
            "scheduler": "simple",
        }
        return self.graph.KSampler(
            positive=given, negative=given.out(1), latent_image=given.out(2), **settings | options
        )

    def stock(self, **options):
        drawn = self.graph.VAEDecode(samples=self.latent(**options), vae=self.vae)
        return self.graph.CareComStitch(window=self.window.out(2), drawn=drawn)
