"""The miniature's UNet and calibrators, each trained as its full-size counterpart was."""

from copy import deepcopy
from dataclasses import replace

from carecom_core.lab.miniature.muon import Muon
from carecom_core.lab.miniature.start import fresh_denoiser
from carecom_core.renderers.carecom.model.calibrated_unet import CalibratedUNet
from carecom_core.renderers.carecom.model.calibration import Calibration, Calibrators
from carecom_core.renderers.carecom.training.examples import Examples
from carecom_core.renderers.carecom.training.objective import Objective, Weights
from carecom_core.renderers.carecom.training.trainer import Plan, train
from carecom_core.support.hardware import wide_range_dtype
from carecom_core.support.loop import Run

BASE_RATE = 3e-3
BASE_BATCH = 24
BASE_WEIGHTS = Weights(context_dropout=0.1, noise_emphasis=30)
CALIBRATOR_RATE = 1e-2
CALIBRATOR_BATCH = 8
CALIBRATOR_WEIGHTS = replace(BASE_WEIGHTS, local=2, context_dropout=0)
"""At a local weight of 1, equation 1 pulls local tokens further from the truth than they began."""
MOST_REFERENCES = 5


def train_base(examples: Examples, steps: int, run: Run) -> CalibratedUNet:
    """As ObjectStitch: the one reference is a perturbed crop of the target itself.

    This also trains the encoder's projection and its unconditional token.
    """
    encoder, device = examples.encoder, run.team.device
    denoiser = fresh_denoiser(examples.architecture).to(device)
    trained = [*denoiser.parameters(), *encoder.proj_out.parameters(), encoder.learnable_vector]
    for parameter in trained:
        parameter.requires_grad_()
    objective = Objective(
        denoiser,
        encoder.proj_out,
        encoder.learnable_vector,
        None,
        BASE_WEIGHTS,
        wide_range_dtype(device),
    )
    train(
        objective,
        Muon(trained, BASE_RATE, run.team),
        examples,
        Plan(steps, BASE_BATCH, (1, 1)),
        run,
    )
    encoder.requires_grad_(False)
    return denoiser.requires_grad_(False)


def train_calibrators(
    denoiser: CalibratedUNet, examples: Examples, steps: int, run: Run
) -> Calibrators:
    """The paper's first stage: all else is frozen, and the references are an object's other views."""
    encoder, device = examples.encoder, run.team.device
    dtype = wide_range_dtype(device)
    calibrators = Calibrators(examples.architecture).to(device)
    objective = Objective(
        deepcopy(denoiser).to(dtype),
        encoder.proj_out,
        encoder.learnable_vector,
        Calibration(calibrators, encoder.proj_out),
        CALIBRATOR_WEIGHTS,
        dtype,
    )
    plan = Plan(steps, CALIBRATOR_BATCH, (1, MOST_REFERENCES), seed=2)
    train(objective, Muon(calibrators.parameters(), CALIBRATOR_RATE, run.team), examples, plan, run)
    return calibrators
