"""Loading, encoding and calibrating."""

from typing import Any

import numpy as np
from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io

from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.calibration import UNTRAINED
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.switches import Switches

from . import sockets
from .base import RowNode, list_schema, previews, schema
from .convert import to_tensor
from .host import folders
from .host.binding import binding_of, with_adapter, with_switches
from .host.loading import load_all
from .host.progress import tell
from .host.references import Encoder, References

MODELS_OWN = "(the model's own)"


class LoadModel(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "LoadModel",
            "Load CareCom Model",
            "Loads ObjectStitch, a whole-UNet finetune of it, or the miniature.",
            inputs=[
                io.Combo.Input("checkpoint", folders.checkpoint_names()),
                io.Combo.Input(
                    "precision",
                    ["auto", "fp32", "bf16", "fp16"],
                    tooltip="Auto is the fastest that the hardware has natively.",
                ),
            ],
            outputs=[
                io.Model.Output("model"),
                io.Vae.Output("vae"),
                sockets.ENCODER.Output("encoder"),
            ],
        )

    @classmethod
    def execute(cls, checkpoint: str, precision: str) -> io.NodeOutput:
        return io.NodeOutput(
            *load_all(Checkpoint.open(folders.model_file("checkpoints", checkpoint)), precision)
        )


class LoadAdapter(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "LoadAdapter",
            "Load CareCom Adapter",
            "Applies a finetune's LoRA and calibrators, or pretrained calibrators.",
            inputs=[io.Model.Input("model"), io.Combo.Input("adapter", folders.adapter_names())],
            outputs=[io.Model.Output("model")],
        )

    @classmethod
    def execute(cls, model: ModelPatcher, adapter: str) -> io.NodeOutput:
        return io.NodeOutput(_adapted(model, adapter))


class EncodeReferences(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "EncodeReferences",
            "Encode References (CLIP global/local)",
            "Turns 1 to 32 views of a product into one global and 256 local tokens each.",
            inputs=[
                sockets.ENCODER.Input("encoder"),
                io.Boolean.Input(
                    "use_global", default=True, tooltip="The class token of each view."
                ),
                io.Boolean.Input(
                    "use_local", default=True, tooltip="The patch tokens of each view."
                ),
                *sockets.product_inputs(),
            ],
            outputs=[sockets.REFERENCES.Output("references"), io.Image.Output("preview")],
        )

    @classmethod
    def each(cls, encoder: Encoder, product: Product, **kinds: bool) -> tuple[Any, ...]:
        prepared = encoder.prepare(product)
        references = References(product, encoder.encode(prepared, **kinds), encoder)
        return references, to_tensor(np.hstack(prepared))

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> dict[str, Any]:
        return previews(outputs["preview"])


class Calibrate(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return schema(
            "Calibrate",
            "Calibrate Features",
            "Sets how reference features are calibrated at each step: the columns of Table 3.",
            inputs=[
                io.Model.Input("model"),
                *sockets.switch_inputs(),
                io.Combo.Input("adapter", [MODELS_OWN, *folders.adapter_names()], optional=True),
            ],
            outputs=[io.Model.Output("model"), io.String.Output("report")],
        )

    @classmethod
    def execute(
        cls, model: ModelPatcher, adapter: str = MODELS_OWN, **switches: bool
    ) -> io.NodeOutput:
        model = with_switches(
            model if adapter == MODELS_OWN else _adapted(model, adapter), Switches(**switches)
        )
        calibrators = binding_of(model).calibrators()
        report = "trained calibrators" if calibrators and calibrators.trained else UNTRAINED
        return io.NodeOutput(model, report, ui=tell(report))


def _adapted(model: ModelPatcher, name: str) -> ModelPatcher:
    return with_adapter(
        model, Adapter.load(folders.model_file(folders.ADAPTERS, name), binding_of(model).base)
    )
