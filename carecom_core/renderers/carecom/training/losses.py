"""Equations 3 and 5. They are means, where the paper has sums that would swamp equation 1."""

from torch import Tensor
from torch.nn.functional import normalize

from carecom_core.renderers.carecom.model.tokens import Tokens


def calibration_targets(tokens: Tokens, truth: Tensor) -> Tokens:
    """What each token should become, given the ground truth's features (B, 1 + N, D).

    Global tokens aim at its global token. A local token aims at the ground truth's patch that is
    most like it, by cosine: the paper's delta(i).
    """
    patches = truth[:, 1:]
    nearest = (normalize(tokens.local, dim=-1) @ normalize(patches, dim=-1).mT).argmax(dim=-1)
    matched = patches.take_along_dim(nearest[..., None], dim=1)
    return Tokens(truth[:, :1].expand_as(tokens.global_), matched)


def calibration_losses(calibrated: Tokens, targets: Tokens) -> dict[str, Tensor]:
    return {
        "global": (calibrated.global_ - targets.global_).square().mean(),
        "local": (calibrated.local - targets.local).square().mean(),
    }
