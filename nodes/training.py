"""Few-Shot Finetune."""

from typing import Any

from comfy.model_patcher import ModelPatcher
from comfy_api.latest import io

from carecom_core.products.product import Product
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.training.settings import MAX_RANK, Settings

from . import sockets
from .base import RowNode, list_schema, previews
from .convert import to_tensor
from .host import folders
from .host.binding import binding_of, with_adapter
from .host.loading import load_model
from .host.training import finetune_model


class Finetune(RowNode):
    @classmethod
    def define_schema(cls) -> io.Schema:
        return list_schema(
            "Finetune",
            "Few-Shot Finetune",
            "Trains a LoRA and the calibrators on 1 to 32 photos of a product, and saves them.",
            inputs=[
                io.Model.Input("model", tooltip="Training starts from its adapter, if it has one."),
                io.String.Input(
                    "name", default="product", tooltip="Numbered if the name is taken."
                ),
                io.Int.Input("steps", default=Settings.steps, min=1, max=100_000),
                io.Float.Input(
                    "learning_rate",
                    default=0,
                    min=0,
                    max=1e9,
                    step=1e-7,  # The front end rounds what is typed to this.
                    tooltip="0 is 3e-4 for a LoRA, and 1e-5 for the whole UNet.",
                ),
                io.Int.Input("rank", default=Settings.rank, min=1, max=MAX_RANK),
                io.Boolean.Input(
                    "whole_unet",
                    default=False,
                    tooltip="As in the paper. Saves a whole checkpoint.",
                ),
                io.Boolean.Input(
                    "mirror", default=False, tooltip="Also flip views. This mirrors lettering."
                ),
                sockets.seed_input(),
                *sockets.product_inputs(),
                *sockets.advanced(sockets.switch_inputs()),
            ],
            outputs=[
                io.Model.Output("model"),
                io.Image.Output("loss_plot"),
                io.String.Output("report"),
            ],
            is_output_node=True,
        )

    @classmethod
    def each(
        cls, model: ModelPatcher, product: Product, name: str, learning_rate: float, **options: Any
    ) -> tuple[Any, ...]:
        from carecom_core.lab.evaluation.plots import loss_plot

        base, settings = (
            binding_of(model).base,
            Settings(learning_rate=learning_rate or None, **options),
        )
        folder = (
            folders.trained_checkpoints() if settings.whole_unet else folders.trained_adapters()
        )
        out = folders.fresh_file(folder / folders.file_stem(name), ".safetensors")
        history = finetune_model(model, product, out, settings)
        if settings.whole_unet:
            trained = load_model(Checkpoint.open(out), binding_of(model).precision)
        else:
            trained = with_adapter(model, Adapter.load(out, base))
        return (
            trained,
            to_tensor(loss_plot(history)),
            "\n".join(
                [f"saved {folder.name}/{out.name}", *(flag.message for flag in product.flags)]
            ),
        )

    @classmethod
    def display(cls, outputs: dict[str, list[Any]]) -> dict[str, Any]:
        return super().display(outputs) | previews(outputs["loss_plot"])
