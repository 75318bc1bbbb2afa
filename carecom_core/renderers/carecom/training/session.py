"""A checkpoint, loaded afresh for training. No model that samples is ever touched."""

from collections.abc import Sequence

import torch

from carecom_core.renderers.carecom.model.adapter import Adapter, calibrators_of
from carecom_core.renderers.carecom.model.autoencoder import Autoencoder
from carecom_core.renderers.carecom.model.calibrated_unet import CalibratedUNet, load_unet
from carecom_core.renderers.carecom.model.calibration import Calibration, Calibrators
from carecom_core.renderers.carecom.model.checkpoint import Checkpoint
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.training.augmentation import Augmentation
from carecom_core.renderers.carecom.training.examples import Examples, Sampling, Subject
from carecom_core.renderers.carecom.training.objective import Objective, Weights
from carecom_core.renderers.carecom.training.settings import Settings
from carecom_core.renderers.carecom.training.staging import set_in_a_scene
from carecom_core.support.hardware import wide_range_dtype


class Session:
    def __init__(
        self, base: Checkpoint, settings: Settings, start: Adapter | None, device: torch.device
    ) -> None:
        self.base, self.settings = base, settings
        dtype = wide_range_dtype(device, settings.precision)
        self.encoder = ForegroundEncoder.load(base, dtype).to(device)
        self.autoencoder = Autoencoder.load(base, dtype).to(device)
        self.denoiser = CalibratedUNet(
            load_unet(base, torch.float32 if settings.whole_unet else dtype)
        )
        self.denoiser.to(device)
        with torch.random.fork_rng([]):
            torch.manual_seed(settings.seed)
            given = calibrators_of(base, start)
            if given:  # A copy: the original may be in use, or made under inference mode.
                given = Calibrators.of(base.architecture, given.source, given.state_dict())
            self.calibrators = given or Calibrators(base.architecture, settings.source)
        self.calibrators.to(device).requires_grad_()
        calibration = Calibration(self.calibrators, self.encoder.proj_out, settings.switches)
        self.objective = Objective(
            self.denoiser,
            self.encoder.proj_out,
            self.encoder.learnable_vector,
            calibration if settings.calibrated else None,
            Weights(settings.global_weight, settings.local_weight),
            dtype,
        )

    def examples(
        self, subjects: Sequence[Subject], variants: int, *, with_target: bool
    ) -> Examples:
        augmentation = Augmentation(self.settings.augmentation, self.settings.mirror)
        sampling = Sampling(augmentation, variants, with_target, set_in_a_scene)
        return Examples(
            subjects, sampling, self.base.architecture, (self.encoder, self.autoencoder)
        )
