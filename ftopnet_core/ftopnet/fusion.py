"""FBCAFFM (section 3.2): the foreground and the background read each other through class tokens."""

import torch
from torch import Tensor, nn

from ftopnet_core.ftopnet.config import Config
from ftopnet_core.ftopnet.encoders import positions, transformer


class Branch(nn.Module):
    """A class token before the tokens, then a transformer. It sees one picture alone."""

    def __init__(self, count: int, width: int, depth: int) -> None:
        super().__init__()
        self.class_token, self.positions = positions(1, width), positions(count + 1, width)
        self.layers = nn.Sequential(transformer(width, depth), nn.LayerNorm(width))

    def forward(self, tokens: Tensor) -> Tensor:
        joined = torch.cat([self.class_token.expand(len(tokens), -1, -1), tokens], dim=1)
        return self.layers(joined + self.positions)


class CrossAttention(nn.Module):
    """Equations 2 to 6: a class token queries itself and the other branch's patches."""

    def __init__(self, own_width: int, other_width: int) -> None:
        super().__init__()
        self.f, self.g = nn.Linear(own_width, other_width), nn.Linear(other_width, own_width)
        self.attention = nn.MultiheadAttention(
            other_width, max(1, other_width // 32), batch_first=True
        )

    def forward(self, own: Tensor, other: Tensor) -> Tensor:
        query = self.f(own[:, :1])
        keys = torch.cat([query, other[:, 1:]], dim=1)
        attended = self.attention(query, keys, keys, need_weights=False)[0]
        return self.g(attended + query)[:, 0]


class FBCAFFM(nn.Module):
    """The cross-attention feature vector, from the two branches' outputs."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        small, large = config.foreground_width, config.background_width
        self.foreground, self.background = (
            CrossAttention(small, large),
            CrossAttention(large, small),
        )
        self.pool = nn.Sequential(
            nn.LayerNorm(small + large), nn.Linear(small + large, config.embedding)
        )

    def forward(self, foreground: Tensor, background: Tensor) -> Tensor:
        read = self.foreground(foreground, background), self.background(background, foreground)
        return self.pool(torch.cat(read, dim=-1))
