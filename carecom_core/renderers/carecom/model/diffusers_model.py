"""CareCom on diffusers: references and a window in, a drawn window out."""

from __future__ import annotations

from collections.abc import Callable

import torch
from diffusers import DDIMScheduler, DPMSolverMultistepScheduler
from torch import Tensor

from carecom_core.renderers.carecom.model.adapter import Adapter, calibrators_of
from carecom_core.renderers.carecom.model.architecture import LATENT_CHANNELS
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.calibrated_unet import CalibratedUNet, load_unet
from carecom_core.renderers.carecom.model.calibration import Calibration
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.conditioning import scene_channels
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.model.naming import unet_name
from carecom_core.renderers.carecom.model.replay import Replay
from carecom_core.renderers.carecom.model.sampling_step import sampling_step
from carecom_core.renderers.carecom.model.schedule import BETAS, starting_noise, trailing_timesteps
from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.recipe import Recipe
from carecom_core.renderers.carecom.switches import Switches
from carecom_core.support.hardware import best_device, compute_dtype, wide_range_dtype

OnStep = Callable[[int, Tokens | None], None]
"""Called after each step with the number done and that step's calibrated tokens."""


class DiffusersModel:
    def __init__(
        self, checkpoint: Checkpoint, precision: str = "auto", device: torch.device | None = None
    ) -> None:
        self.checkpoint, self.device = checkpoint, device or best_device()
        dtype = compute_dtype(self.device, precision)
        self.encoder = ForegroundEncoder.load(checkpoint, dtype).to(self.device)
        self.denoiser = CalibratedUNet(load_unet(checkpoint, dtype)).to(self.device)
        self.autoencoder = Autoencoder.load(checkpoint, wide_range_dtype(self.device, precision))
        self.autoencoder.to(self.device)
        self.calibrators = checkpoint.calibrators()
        self.adapter: Adapter | None = None
        self._steps: dict[Switches, Replay] = {}

    @torch.no_grad()
    def use(self, adapter: Adapter | None) -> None:
        """Swap adapters. Changed layers are rebuilt from the file, so that no error builds up."""
        if adapter is self.adapter:
            return
        before, after = (each.lora if each else {} for each in (self.adapter, adapter))
        parameters = {
            unet_name(self.checkpoint.architecture, name): parameter
            for name, parameter in self.denoiser.unet.named_parameters()
        }
        for name, weight in self.checkpoint.stream(
            f"{layer}.weight" for layer in {*before, *after}
        ):
            pair = after.get(name.removesuffix(".weight"))
            parameters[name].copy_(weight.float() + pair[1] @ pair[0] if pair else weight)
        self.calibrators, self.adapter = calibrators_of(self.checkpoint, adapter), adapter
        self._steps.clear()

    @torch.no_grad()
    def draw(
        self,
        windows: Tensor,
        masks: Tensor,
        tokens: Tokens,
        seeds: list[int],
        recipe: Recipe = Recipe(),
        switches: Switches = Switches(),
        on_step: OnStep | None = None,
    ) -> Tensor:
        """Pictures (B, 3, H, W) in [0, 1], from such windows and (B, 1, H, W) box masks."""
        scene = scene_channels(windows, masks, self.autoencoder.encode)
        noise = starting_noise((LATENT_CHANNELS, *scene.shape[2:]), seeds)
        latent = self.sample(noise, scene, tokens, recipe, switches, on_step)
        return self.autoencoder.decode(latent).clamp(0, 1).cpu()

    @torch.no_grad()
    def sample(
        self,
        noise: Tensor,
        scene: Tensor,
        tokens: Tokens,
        recipe: Recipe = Recipe(),
        switches: Switches = Switches(),
        on_step: OnStep | None = None,
    ) -> Tensor:
        trained_as = self.adapter.switches if self.adapter else self.checkpoint.switches
        scheduler, predict = _scheduler(recipe), self._step_for(switches & trained_as)
        # A copy to the card inside the loop would make each step wait for the last.
        latent, scene, timesteps, *features = (
            tensor.to(self.device)
            for tensor in (noise, scene, scheduler.timesteps, tokens.global_, tokens.local)
        )
        branches = 1 if recipe.guidance == 1 else 2
        for step, timestep in enumerate(scheduler.timesteps):
            inputs = torch.cat([latent, scene], dim=1).repeat(branches, 1, 1, 1)
            predicted = predict(inputs, timesteps[step, None], *features)
            both = predicted.pop("noise")
            conditional, unconditional = both[: len(latent)], both[-len(latent) :]
            guided = unconditional + recipe.guidance * (conditional - unconditional)
            latent = scheduler.step(guided, timestep, latent).prev_sample
            if on_step:
                on_step(step + 1, Tokens(**predicted) if predicted else None)
        return latent

    def _step_for(self, switches: Switches) -> Replay:
        if switches not in self._steps:
            calibration = None  # Untrained calibrators would change nothing.
            if self.calibrators:
                calibrators = self.calibrators.to(self.device)
                calibration = Calibration(calibrators, self.encoder.proj_out, switches)
            self._steps[switches] = sampling_step(self.denoiser, self.encoder, calibration)
        return self._steps[switches]


def _scheduler(recipe: Recipe) -> DDIMScheduler | DPMSolverMultistepScheduler:
    if recipe.solver == "ddim":
        offset = int(recipe.steps < 1000)
        ddim = DDIMScheduler(
            **BETAS, clip_sample=False, set_alpha_to_one=False, steps_offset=offset
        )
        ddim.set_timesteps(recipe.steps)
        return ddim
    solver = DPMSolverMultistepScheduler(**BETAS, lower_order_final=False)
    solver.set_timesteps(timesteps=trailing_timesteps(recipe.steps))
    return solver
