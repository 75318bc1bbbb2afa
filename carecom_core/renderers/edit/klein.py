"""FLUX.2 Klein 4B through diffusers: the `edit` renderer's model outside a graph."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from natsort import natsort_key
from PIL import Image

from carecom_core.imaging.pixels import Array
from carecom_core.renderers.contract import Identity
from carecom_core.renderers.edit.brief import GRID, Brief
from carecom_core.renderers.edit.renderer import EditModel
from carecom_core.renderers.edit.settings import KleinRecipe
from carecom_core.support.errors import UserError
from carecom_core.support.files import sampled_digest
from carecom_core.support.hub import cached

REPOSITORY = "black-forest-labs/FLUX.2-klein-4B"
GIGABYTES = 16
INDEX = "model_index.json"
FIRST_DIFFUSERS = "0.37"
VIEWS = 2
"""As in the template."""
ROOMY_CARD = 16e9
"""Bytes. With less free, the transformer and the VAE take turns on the card."""


class Klein(EditModel):
    """It checks its folder at once, and loads the model when that is first needed."""

    def __init__(
        self,
        folder: Path | None = None,
        recipe: KleinRecipe = KleinRecipe(),
        progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> None:
        """`folder` is a copy of the repository. Without one, it comes from Hugging Face."""
        if natsort_key(version("diffusers")) < natsort_key(FIRST_DIFFUSERS):
            raise UserError(
                f"the edit renderer needs diffusers {FIRST_DIFFUSERS} or later outside a graph: run "
                "`pip install .[edit]` in an environment of its own, and not in ComfyUI's"
            )
        if folder and not (folder / INDEX).is_file():
            raise UserError(f"{folder}: has no {INDEX}; name a copy of {REPOSITORY}")
        self.folder, self.recipe, self.progress = folder, recipe, progress

    @cached_property
    def identity(self) -> Identity:
        if not self.folder:
            return {"model": REPOSITORY} | asdict(self.recipe)
        weights = sorted(self.folder.glob("*/*.safetensors"))
        return {"model": [sampled_digest(path) for path in weights]} | asdict(self.recipe)

    def load(self) -> None:
        _ = self._loaded

    def draw(self, brief: Brief) -> Array:
        from carecom_core.renderers.carecom.model.schedule import starting_noise

        (pipeline, prompt), (width, height) = self._loaded, brief.window.size
        shape = pipeline.transformer.config.in_channels, height // GRID, width // GRID

        def on_step(_: Any, step: int, *__: Any) -> dict[str, Any]:
            self.progress(step + 1, self.recipe.steps)
            return {}

        drawn = pipeline(
            image=[Image.fromarray(each) for each in (brief.pixels, *brief.views(VIEWS))],
            prompt_embeds=prompt,
            latents=starting_noise(shape, [brief.order.seed]),
            width=width,
            height=height,
            num_inference_steps=self.recipe.steps,
            guidance_scale=1.0,
            output_type="np",
            callback_on_step_end=on_step,
        )
        return drawn.images[0]

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        """The pipeline, and the encoded prompt. The text encoder runs once, and is then let go."""
        import torch

        from carecom_core.support.hardware import best_device, wide_range_dtype

        device = best_device()
        pipeline = self._read(wide_range_dtype(device, self.recipe.precision))
        pipeline.set_progress_bar_config(disable=True)
        pipeline.text_encoder.to(device)
        with torch.no_grad():
            prompt, _ = pipeline.encode_prompt(self.recipe.prompt, device)
        pipeline.register_modules(text_encoder=None)
        torch.cuda.empty_cache()
        if device.type == "cuda" and torch.cuda.mem_get_info(device)[0] < ROOMY_CARD:
            pipeline.enable_model_cpu_offload(device=device)
        else:
            pipeline.to(device)
        return pipeline, prompt

    def _read(self, dtype: Any) -> Any:
        from diffusers import Flux2KleinPipeline
        from safetensors import SafetensorError

        if not (self.folder or cached(REPOSITORY, INDEX)):
            print(f"downloading FLUX.2 Klein 4B (about {GIGABYTES} GB)", file=sys.stderr)
        source = self.folder or REPOSITORY
        try:
            return Flux2KleinPipeline.from_pretrained(
                source, torch_dtype=dtype, use_safetensors=True
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise UserError(
                f"{source}: could not be loaded ({str(error).splitlines()[0]}). Run this again, or "
                f"download https://huggingface.co/{REPOSITORY} and name its folder with --checkpoint"
            ) from error
