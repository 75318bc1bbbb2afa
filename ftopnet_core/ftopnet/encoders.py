"""The foreground encoder, and the background encoders of Table 2. Each returns tokens (B, N, C)."""

import math

import torch
from torch import Tensor, nn
from torchvision import models

from ftopnet_core.ftopnet.config import Config
from ftopnet_core.profile import STANCES, Profile
from ftopnet_core.reading.reader import WIDTH as READER_WIDTH
from ftopnet_core.reading.reading import TOKENS_A_SIDE
from ftopnet_core.reading.surfaces import Surface
from ftopnet_core.support.download import cached, fetch

RESNET_REPOSITORY = "timm/resnet18.a1_in1k"
RESNET_WIDTH = 256
PROFILE_NUMBERS, PROFILE_TOKENS, USUAL_CM = len(Surface) + len(STANCES) + 4, 4, 30
_STAGES = "conv1", "bn1", "relu", "maxpool", "layer1", "layer2", "layer3"


def transformer(width: int, depth: int) -> nn.Sequential:
    def layer() -> nn.Module:
        heads = max(1, width // 32)
        return nn.TransformerEncoderLayer(
            width, heads, 2 * width, dropout=0, activation="gelu", batch_first=True, norm_first=True
        )

    return nn.Sequential(*(layer() for _ in range(depth)))


def positions(count: int, width: int) -> nn.Parameter:
    return nn.Parameter(0.3 * torch.randn(1, count, width))


class ResNet(nn.Sequential):
    """ResNet-18 up to stride 16, which gives a 256 px picture 256 tokens."""

    def __init__(self) -> None:
        super().__init__()
        whole = models.resnet18()
        for name in _STAGES:
            self.add_module(name, getattr(whole, name))

    def load_imagenet(self) -> None:
        from safetensors.torch import load_file

        source = RESNET_REPOSITORY, "model.safetensors"
        tensors = load_file(cached(*source) or fetch(*source))
        self.load_state_dict({name: tensors[name] for name in self.state_dict()})


class Tokenised(nn.Module):
    """A convolutional network's cells as tokens, with their positions."""

    def __init__(self, network: nn.Module, channels: int, cells: int, width: int) -> None:
        super().__init__()
        self.network, self.project = network, nn.Linear(channels, width)
        self.positions = positions(cells, width)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.project(self.network(pictures).flatten(2).mT) + self.positions


class Patches(nn.Module):
    """Equation 1: a `grid` x `grid` sequence of embedded patches."""

    def __init__(self, config: Config, grid: int) -> None:
        super().__init__()
        patch, width = config.size // grid, config.background_width
        # A convolution cuts the patches and a linear layer embeds them, as in Figure 2.
        self.cut = nn.Sequential(nn.Conv2d(3, 16, patch // 4, patch // 4), nn.GELU())
        self.embed = nn.Conv2d(16, width, 4, 4)
        self.positions = positions(grid * grid, width)

    def forward(self, pictures: Tensor) -> Tensor:
        return self.embed(self.cut(pictures)).flatten(2).mT + self.positions


class BFEM(nn.Module):
    """Section 3.1: 16 large patches, 64 small ones, and all 80 together."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.large_patches, self.small_patches = Patches(config, 4), Patches(config, 8)
        self.large, self.small, self.fused = (
            transformer(config.background_width, config.depth) for _ in range(3)
        )

    def forward(self, pictures: Tensor) -> Tensor:
        large, small = self.large_patches(pictures), self.small_patches(pictures)
        fused = self.fused(torch.cat([large, small], dim=1))
        return torch.cat([self.large(large), self.small(small), fused], dim=1)


class PyramidalConvolution(nn.Module):
    """PyConv: kernels of 3, 5, 7 and 9 side by side, the larger ones in more groups."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.levels = nn.ModuleList(
            nn.Conv2d(
                plain.in_channels,
                plain.out_channels // 4,
                kernel,
                plain.stride[0],
                kernel // 2,
                groups=groups,
                bias=False,
            )
            for kernel, groups in ((3, 1), (5, 4), (7, 8), (9, 16))
        )

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([level(features) for level in self.levels], dim=1)


class ReaderTokens(nn.Module):
    """DINOv2's patches, as the frozen reader has reduced them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(READER_WIDTH), nn.Linear(READER_WIDTH, width))
        # Positions start as coordinates, so that attending to a surface tells where it is.
        steps = torch.linspace(-1.5, 1.5, TOKENS_A_SIDE)
        self.positions = nn.Parameter(
            torch.cartesian_prod(steps, steps) @ torch.randn(2, width) / 2
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.project(tokens) + self.positions


class ProfileTokens(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(PROFILE_NUMBERS, width), nn.GELU(), nn.Linear(width, PROFILE_TOKENS * width)
        )

    def forward(self, numbers: Tensor) -> Tensor:
        return self.layers(numbers).unflatten(-1, (PROFILE_TOKENS, -1))


def profile_numbers(profile: Profile, background_shape: float) -> Tensor:
    homes = [profile.home == each for each in Surface]
    stances = [profile.stance == each for each in STANCES]
    sizes = profile.height_cm / USUAL_CM, profile.shape, background_shape
    return torch.tensor([*homes, *stances, profile.certainty, *map(math.log, sizes)])


def foreground_encoder(config: Config) -> tuple[nn.Module, int]:
    """The encoder that `config` names, and how many tokens it gives."""
    if config.foreground == "profile":
        return ProfileTokens(config.foreground_width), PROFILE_TOKENS
    cells = (config.size // 16) ** 2
    return Tokenised(ResNet(), RESNET_WIDTH, cells, config.foreground_width), cells


def background_encoder(config: Config) -> tuple[nn.Module, int]:
    """The encoder that `config` names, and how many tokens it gives."""
    cells, width = (config.size // 16) ** 2, config.background_width
    if config.background == "dinov2":
        return ReaderTokens(width), TOKENS_A_SIDE**2
    if config.background == "bfem":
        return BFEM(config), 160
    if config.background == "vit":
        return nn.Sequential(Patches(config, 8), transformer(width, 3 * config.depth)), 64
    if config.background == "convnext":
        return Tokenised(models.convnext_tiny().features[:6], 384, cells, width), cells
    network = ResNet()
    if config.background == "pyconv":
        for block in [m for m in network.modules() if isinstance(m, models.resnet.BasicBlock)]:
            block.conv1 = PyramidalConvolution(block.conv1)
    return Tokenised(network, RESNET_WIDTH, cells, width), cells
