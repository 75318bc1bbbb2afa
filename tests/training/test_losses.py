"""Equations 3 and 5, on examples small enough to work by hand."""

import pytest
import torch

from carecom_core.renderers.carecom.model.tokens import Tokens
from carecom_core.renderers.carecom.training.losses import calibration_losses, calibration_targets

TRUTH = torch.tensor([[[1.0, 2.0], [10.0, 0.0], [0.0, 1.0]]])
"""A global token, and two patches."""
REFERENCES = Tokens(
    global_=torch.tensor([[[5.0, 5.0], [7.0, 7.0]]]),
    local=torch.tensor([[[1.0, 0.5], [1.0, 3.0], [-1.0, 0.0]]]),
)


def test_equation_3_is_the_mean_square_distance_of_every_view_to_the_one_global_token():
    calibrated = Tokens(torch.tensor([[[2.0, 2.0], [1.0, 5.0]]]), REFERENCES.local)
    losses = calibration_losses(calibrated, calibration_targets(REFERENCES, TRUTH))
    assert losses["global"].item() == pytest.approx((1**2 + 0 + 0 + 3**2) / 4)


def test_delta_is_the_patch_with_the_greatest_cosine():
    # By distance the first token would go to (0, 1), and by dot product the second to (10, 0).
    assert calibration_targets(REFERENCES, TRUTH).local.tolist() == [[[10, 0], [0, 1], [0, 1]]]


def test_equation_5_holds_each_calibrated_token_to_the_patch_that_its_original_matched():
    # The first has moved nearer to the other patch, and is still held to (10, 0).
    calibrated = Tokens(REFERENCES.global_, torch.tensor([[[0.0, 2.0], [0.0, 1.0], [3.0, 1.0]]]))
    losses = calibration_losses(calibrated, calibration_targets(REFERENCES, TRUTH))
    assert losses["local"].item() == pytest.approx((10**2 + 2**2 + 0 + 0 + 3**2 + 0) / 6)
