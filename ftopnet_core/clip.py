"""OpenAI's CLIP ViT-B/32, through open_clip."""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import normalize
from torchvision.transforms.v2.functional import normalize as standardise

from ftopnet_core.models import CLIP
from ftopnet_core.support.weights import load_strictly

ARCHITECTURE, SIDE, TEMPERATURE = "ViT-B-32-quickgelu", 224, 100
MEAN, STD = [0.48145466, 0.4578275, 0.40821073], [0.26862954, 0.26130258, 0.27577711]


class PictureTower(nn.Module):
    def __init__(self, folder: Path | None = None) -> None:
        """Only this half of the file is read."""
        super().__init__()
        with CLIP.loading(folder) as found, safe_open(found / CLIP.files[0], "pt") as file:
            import open_clip

            with torch.device("meta"):
                self.visual: Any = open_clip.CLIP(**open_clip.get_model_config(ARCHITECTURE)).visual
            names = [name for name in file.keys() if name.startswith("visual.")]  # noqa: SIM118
            load_strictly(self, {name: file.get_tensor(name).float() for name in names})
        self.eval().requires_grad_(False)

    def forward(self, pictures: Tensor) -> Tensor:
        """Unit vectors, from pictures (B, 3, SIDE, SIDE) in [0, 1]."""
        pixels = standardise(pictures, MEAN, STD).to(self.visual.proj)
        return normalize(self.visual(pixels).float(), dim=-1)


@torch.no_grad()
def embed_texts(texts: list[str], folder: Path | None = None) -> Tensor:
    """Unit vectors."""
    with CLIP.loading(folder) as found:
        import open_clip

        model = open_clip.create_model(ARCHITECTURE, str(found / CLIP.files[0])).eval()
    return model.encode_text(open_clip.tokenize(texts), normalize=True)
