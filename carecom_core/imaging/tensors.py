"""Between the imaging code's arrays and the models' tensors."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from carecom_core.imaging.pixels import Array, to_float


def to_batch(arrays: Sequence[Array]) -> Tensor:
    """Pictures (H, W, C) or masks (H, W), of any depth, as floats (B, C, H, W)."""
    return torch.from_numpy(np.stack([np.atleast_3d(to_float(a)) for a in arrays])).movedim(-1, 1)


def to_arrays(batch: Tensor) -> list[Array]:
    return list(batch.detach().float().cpu().movedim(1, -1).contiguous().numpy())
