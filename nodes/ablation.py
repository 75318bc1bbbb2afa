"""Scores, traces and grids, for researchers."""

import json
from functools import cache
from typing import Any

import comfy.sd
from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io

from carecom_core.finishing.look import Look
from carecom_core.imaging.box import Box
from carecom_core.imaging.picture import Picture
from carecom_core.lab.evaluation.scores import ClipIdentity, DinoIdentity, background_ssim
from carecom_core.lab.evaluation.trace import Trace
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.calibration import UNTRAINED
from carecom_core.renderers.carecom.renderer import CareCom
from carecom_core.renderers.contract import Order
from carecom_core.scene.scene import Scene
from carecom_core.support.errors import UserError

from . import sockets
from .base import RowNode, list_schema, schema
from .convert import to_pictures, to_tensor
from .host import folders, memory
from .host.backend import HostBackend
from .host.binding import binding_of, with_trace
from .host.references import References
from .host.sampling import Sampler


class Score(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Score",
            "Score Composite",
            "Scores the product's identity against its nearest view, and the background's SSIM.",
            inputs=[
                io.Image.Input("image"),
                io.Image.Input("background"),
                io.Combo.Input("identity", ["DINO", "CLIP"]),
                io.String.Input(
                    "label", default="", tooltip="Put before the scores in the report."
                ),
                *sockets.product_inputs(),
                *sockets.place_inputs(),
            ],
            outputs=[
                io.Float.Output("identity"),
                io.Float.Output("ssim"),
                io.String.Output("report"),
            ],
        )

    @classmethod
    def each(
        cls,
        image: Picture,
        background: Picture,
        product: Product,
        identity: str,
        label: str,
        box: Box,
    ) -> tuple[Any, ...]:
        ssim = background_ssim(image.pixels, background.pixels, box)
        memory.load(scorer := _identity(identity))
        likeness = scorer.model.score(image.pixels, box, product.views)
        return likeness, ssim, f"{label}\n{identity} {likeness:.1f}, SSIM {ssim:.3f}".strip()


class TraceCalibration(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Trace",
            "Trace Calibration",
            "Samples once, and plots calibration's distance by step and its share of attention.",
            inputs=[
                io.Model.Input("model"),
                io.Vae.Input("vae"),
                sockets.REFERENCES.Input("references"),
                sockets.PRODUCT.Input(
                    "truth", tooltip="Its hero view is the ground truth's foreground."
                ),
                io.Image.Input("background"),
                sockets.seed_input(),
                *sockets.sampler_inputs(),
                *sockets.place_inputs(),
            ],
            outputs=[
                io.Image.Output("distances", tooltip="Figure 5."),
                io.Image.Output("attention", tooltip="Figure 6."),
                io.String.Output("figures", tooltip="The same numbers, as JSON."),
            ],
        )

    @classmethod
    def each(
        cls,
        model: ModelPatcher,
        vae: comfy.sd.VAE,
        references: References,
        truth: Product,
        background: Picture,
        seed: int,
        box: Box,
        **sampler: Any,
    ) -> tuple[Any, ...]:
        from carecom_core.lab.evaluation.plots import distance_plot, shares_plot

        binding, encoder = binding_of(model), references.encoder
        if binding.calibrators() is None:
            raise UserError(f"there is nothing to trace: {UNTRAINED}")
        target = encoder.features(encoder.prepare(Product((truth.hero,))))
        trace = Trace(references.encoded.tokens, target, binding.switches)
        traced = with_trace(model, trace)
        backend = HostBackend(traced, vae, lambda _: references.encoded, Sampler(**sampler))
        renderer = CareCom(backend, look=Look(background_back=False), fit_box=False)
        renderer.render(Order(references.product, Scene(background), box, seed))
        distances, shares = trace.distances(), trace.shares()
        return (
            to_tensor(distance_plot(distances)),
            to_tensor(shares_plot(shares)),
            json.dumps({"distances": distances, "attention": shares}),
        )


class Grid(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        def growing(name: str, socket: Any, least: int) -> Any:
            template = io.Autogrow.TemplatePrefix(socket.Input(name), name, min=least, max=32)
            return io.Autogrow.Input(f"{name}s", template, optional=not least)

        return schema(
            "Grid",
            "Comparison Grid",
            "Lays pictures out side by side, each under its label.",
            inputs=[
                growing("image", io.Image, 1),
                growing("label", io.String, 0),
                io.Int.Input("columns", default=5, min=1, max=32),
            ],
            outputs=[io.Image.Output("grid")],
            is_input_list=True,
        )

    @classmethod
    def execute(
        cls,
        images: dict[str, list[Any]],
        columns: list[int],
        labels: dict[str, list[str]] | None = None,
    ) -> io.NodeOutput:
        from carecom_core.lab.evaluation.plots import labelled_grid

        pictures = [
            p.crop(p.frame) for batches in images.values() for b in batches for p in to_pictures(b)
        ]
        texts = [text for each in (labels or {}).values() for text in each]
        return io.NodeOutput(to_tensor(labelled_grid(pictures, texts, columns[0])))


@cache
def _identity(kind: str) -> ModelPatcher:
    return memory.patcher_for(DinoIdentity(folders.dinov2()) if kind == "DINO" else ClipIdentity())
