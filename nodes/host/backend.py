"""The `carecom` renderer's model in a graph: the host's own MODEL, VAE and samplers."""

from collections.abc import Callable
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path

import comfy.sd
from comfy.model_patcher import ModelPatcher
from torch import Tensor

from carecom_core.imaging.pixels import Array
from carecom_core.products.product import Product
from carecom_core.renderers.carecom.backend import Backend
from carecom_core.renderers.carecom.model.adapter import Adapter
from carecom_core.renderers.carecom.model.schedule import starting_noise
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.support.errors import UserError
from carecom_core.support.hardware import pictures_at_once

from .binding import binding_of, with_adapter
from .references import Encoded
from .sampling import NOISELESS, Sampler
from .training import finetune_model


class HostBackend(Backend[Encoded]):
    def __init__(
        self,
        model: ModelPatcher,
        vae: comfy.sd.VAE,
        encode: Callable[[Product], Encoded],
        sampler: Sampler,
        graph: str | None = None,
    ) -> None:
        """`graph` is a digest of the nodes that made `model`."""
        batches = sampler.sampler_name in NOISELESS
        super().__init__(
            binding_of(model).base,
            binding_of(model).adapter,
            asdict(sampler) | {"graph": graph},
            pictures_at_once(model.load_device) if batches else 1,
        )
        self.model, self.vae, self.sampler, self._encode = model, vae, sampler, encode
        self._adapted = lru_cache(2)(partial(with_adapter, model))

    def encode(self, product: Product) -> Encoded:
        return self._encode(product)

    def sample(
        self,
        windows: Tensor,
        masks: Tensor,
        features: list[Encoded],
        seeds: list[int],
        adapter: Adapter | None,
    ) -> list[Array]:
        encoded, architecture = Encoded.joined(features), self.base.architecture
        widths = encoded.context.shape[-1], self.vae.downscale_ratio
        if widths != (architecture.context_width, architecture.downscale):
            raise UserError("the MODEL, the VAE and the references must come from one checkpoint")
        model = self._adapted(adapter) if adapter else self.model
        positive, negative, empty = encoded.conditioning(self.vae, windows, masks)
        noise = starting_noise(empty.shape[1:], seeds)
        latent = self.sampler.denoise(model, noise, positive, negative, seeds[0])
        return list(self.vae.decode(latent).float().cpu().numpy())

    def finetune(self, product: Product, out: Path, settings: Settings) -> None:
        finetune_model(self.model, product, out, settings)
