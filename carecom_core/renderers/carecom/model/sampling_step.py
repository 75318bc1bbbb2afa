"""One sampling step's work, as a function of tensors that a card can record."""

from functools import lru_cache

from torch import Tensor

from carecom_core.renderers.carecom.model.attention import Context
from carecom_core.renderers.carecom.model.calibrated_unet import CalibratedUNet
from carecom_core.renderers.carecom.model.calibration import Calibration
from carecom_core.renderers.carecom.model.encoder import ForegroundEncoder
from carecom_core.renderers.carecom.model.replay import Outputs, Replay
from carecom_core.renderers.carecom.model.tokens import Tokens


def context_of(encoder: ForegroundEncoder, tokens: Tokens) -> Context:
    return Context(encoder.project(tokens), encoder.learnable_vector)


def sampling_step(
    denoiser: CalibratedUNet, encoder: ForegroundEncoder, calibration: Calibration | None
) -> Replay:
    """From inputs, a timestep and the two kinds of tokens, to "noise" and any calibrated tokens."""

    @lru_cache(1)  # By the tensors' identity, so that a picture's steps share keys and values.
    def context(*features: Tensor) -> Context:
        return context_of(encoder, Tokens(*features))

    def predict(inputs: Tensor, timestep: Tensor, *features: Tensor) -> Outputs:
        predicted = denoiser(inputs, timestep, context(*features), Tokens(*features), calibration)
        calibrated = vars(predicted.calibrated) if predicted.calibrated else {}
        return {"noise": predicted.noise} | calibrated

    return Replay(predict)
