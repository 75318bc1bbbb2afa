"""The generator and the discriminator. A placement is as in `geometry.to_placements`."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm
from torchvision.transforms.v2.functional import normalize

from ftopnet_core.backbone import IMAGENET_MEAN, IMAGENET_STD
from ftopnet_core.ftopnet.config import Config
from ftopnet_core.ftopnet.encoders import ResNet, background_encoder, foreground_encoder
from ftopnet_core.ftopnet.fusion import FBCAFFM, Branch


@dataclass(frozen=True)
class Encoded:
    """One picture's share of the work, which serves every pair that it is in."""

    vector: Tensor
    """The FFV or the BFV, (B, embedding)."""
    tokens: Tensor
    """Its FBCAFFM branch, (B, 1 + N, width)."""


@dataclass(frozen=True)
class Features:
    plain: Tensor
    """FFV and BFV."""
    fused: Tensor
    """FFV, BFV and the cross-attention feature vector."""

    def detach(self) -> Features:
        return Features(self.plain.detach(), self.fused.detach())


@dataclass(frozen=True)
class Placements:
    """Each is (B, Z, 3)."""

    simple: Tensor
    hybrid: Tensor
    final: Tensor


class Side(nn.Module):
    """An encoder, its tokens brought to the paper's count, and its two readings."""

    def __init__(
        self, encoder: nn.Module, counts: tuple[int, int], width: int, config: Config
    ) -> None:
        super().__init__()
        given, wanted = counts
        self.encoder = encoder
        self.recount = nn.Identity() if given == wanted else nn.Linear(given, wanted)
        self.pool = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 4),
            nn.Flatten(),
            nn.Linear(4 * wanted, config.embedding),
            nn.LayerNorm(config.embedding),
        )
        self.branch = Branch(wanted, width, max(1, config.depth // 2))

    def forward(self, given: Tensor) -> Encoded:
        """Pictures (B, 3, size, size) in [0, 1], or the features that the encoder starts from."""
        given = given.to(self.branch.positions)
        if given.ndim == 4:
            given = normalize(given, IMAGENET_MEAN, IMAGENET_STD)
        tokens = self.recount(self.encoder(given).mT).mT
        return Encoded(self.pool(tokens), self.branch(tokens))


class Decoder(nn.Module):
    """Two groups of linear, batch norm and ReLU, then three logits for each draw of z."""

    def __init__(self, inputs: int, config: Config) -> None:
        super().__init__()
        width = config.embedding
        # Three numbers beside a thousand would be ignored, so z has a layer of its own.
        self.features, self.noise = nn.Linear(inputs, width), nn.Linear(config.noise, width)
        self.layers = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.BatchNorm1d(width),
            nn.ReLU(),
            nn.Linear(width, 3),
        )

    def forward(self, features: Tensor, z: Tensor) -> Tensor:
        hidden = self.features(features)[:, None] + self.noise(4 * z - 2)
        return self.layers(hidden.flatten(0, 1)).unflatten(0, z.shape[:2])


class FTOPNet(nn.Module):
    def __init__(self, config: Config = Config()) -> None:
        super().__init__()
        self.config = config
        encoder, count = background_encoder(config)
        first, cells = foreground_encoder(config)
        self.foreground = Side(first, (cells, cells), config.foreground_width, config)
        self.background = Side(
            encoder, (count, config.background_tokens), config.background_width, config
        )
        self.fusion = FBCAFFM(config)
        self.simple = Decoder(2 * config.embedding, config)
        self.hybrid = Decoder(3 * config.embedding, config)
        self.merge = nn.Linear(6, 3) if config.output == "concat" else None

    @property
    def resnet(self) -> ResNet:
        """The foreground encoder's trunk."""
        return next(m for m in self.foreground.modules() if isinstance(m, ResNet))

    def fuse(self, foreground: Encoded, background: Encoded) -> Features:
        plain = torch.cat([foreground.vector, background.vector], dim=-1)
        crossed = self.fusion(foreground.tokens, background.tokens)
        return Features(plain, torch.cat([plain, crossed], dim=-1))

    def decode(self, features: Features, z: Tensor) -> Placements:
        """`z` is (B, Z, noise), uniform in [0, 1]. Logits are combined before the one sigmoid."""
        simple, hybrid = self.simple(features.plain, z), self.hybrid(features.fused, z)
        if self.merge:
            final = self.merge(torch.cat([simple, hybrid], dim=-1))
        else:
            final = {"add": simple + hybrid, "simple": simple, "hybrid": hybrid}[self.config.output]
        return Placements(*(logits.float().sigmoid() for logits in (simple, hybrid, final)))


class Critic(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.features = spectral_norm(nn.Linear(inputs, width))
        self.placement = nn.Linear(3, width)
        self.layers = nn.Sequential(
            nn.LeakyReLU(0.2),
            spectral_norm(nn.Linear(width, width)),
            nn.LeakyReLU(0.2),
            nn.Linear(width, 1),
        )

    def forward(self, features: Tensor, placements: Tensor) -> Tensor:
        hidden = self.features(features.float())[:, None] + self.placement(8 * placements - 4)
        return self.layers(hidden)[..., 0].float()


class Discriminator(nn.Module):
    """D(y | f, b) and D(y | Ff, Fb, F), on the generator's features."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.plain = Critic(2 * config.embedding, config.embedding)
        self.fused = Critic(3 * config.embedding, config.embedding)

    def forward(self, features: Features, placements: Tensor) -> tuple[Tensor, Tensor]:
        """Both heads' logits, (B, Z) each."""
        return self.plain(features.plain, placements), self.fused(features.fused, placements)
