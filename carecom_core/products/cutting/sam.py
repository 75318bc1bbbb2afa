"""Segment Anything (Kirillov et al., 2023): a photo is embedded once, and then prompted cheaply."""

from collections.abc import Sequence
from itertools import groupby, product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torchvision.transforms.v2.functional import normalize

from carecom_core.imaging.pixels import BICUBIC, Array, resize, size_of
from carecom_core.imaging.tensors import to_batch
from carecom_core.products.cutting.prompts import GRID, Masks, Prompt, grid_for
from carecom_core.support.hub import HubModel
from ftopnet_core.backbone import IMAGENET_MEAN, IMAGENET_STD

SAM = HubModel("SAM", "facebook/sam-vit-base", "70c1a07f894ebb5b307fd9eaaee97b9dfc16068f", 375)
SIDE = 1024
CELL = SIDE // GRID
"""The input pixels across one cell of a mask."""
QUERIES_AT_ONCE = 256


class Sam(nn.Module):
    def __init__(self, folder: Path | None = None) -> None:
        from transformers import SamModel

        super().__init__()
        with SAM.loading(folder) as found:
            self.model = SamModel.from_pretrained(found).requires_grad_(False)
        for layer in self.model.vision_encoder.layers:
            layer.attn = BlockwiseAttention(layer.attn)

    @torch.no_grad()
    def embed(self, photo: Array) -> "Embedding":
        """`photo` is RGB in its own colour space, of any size."""
        columns, rows = grid_for(size_of(photo))
        pixels = to_batch([resize(photo, (columns * CELL, rows * CELL), BICUBIC)])
        pixels = normalize(pixels, IMAGENET_MEAN, IMAGENET_STD)
        square = pad(pixels, (0, SIDE - columns * CELL, 0, SIDE - rows * CELL))
        features = self.model.get_image_embeddings(square.to(self.model.device, self.model.dtype))
        return Embedding(self.model, features, columns, rows)


class Embedding:
    def __init__(self, model: nn.Module, features: Tensor, columns: int, rows: int) -> None:
        self.model, self.features, self.columns, self.rows = model, features, columns, rows

    def __call__(self, prompts: Sequence[Prompt]) -> Masks:
        """Three masks for each prompt, in order."""
        alike = groupby(prompts, lambda prompt: (prompt.box is None, len(prompt.points)))
        return Masks.joined([self._decode(list(batch)) for _, batch in alike])

    @torch.no_grad()
    def _decode(self, prompts: list[Prompt]) -> Masks:
        def batch(values: Any) -> Tensor:
            return torch.tensor(
                np.array([values]), dtype=torch.float32, device=self.features.device
            )

        given = {}
        if prompts[0].box:
            given["input_boxes"] = CELL * batch([p.box.corners for p in prompts if p.box])
        if prompts[0].points:
            given["input_points"] = CELL * (batch([p.points for p in prompts]) + 0.5)
            labels = [[1] * len(p.keep) + [0] * len(p.drop) for p in prompts]
            given["input_labels"] = batch(labels).long()
        output = self.model(image_embeddings=self.features, **given)
        logits = output.pred_masks[0].flatten(0, 1)[:, : self.rows, : self.columns]
        return Masks(
            logits.float().cpu().numpy(), output.iou_scores.flatten().float().cpu().numpy()
        )


class BlockwiseAttention(nn.Module):
    """The encoder's attention, a few rows at a time on a CPU.

    transformers builds the whole position bias, which is 800 MB for a global layer. In blocks that
    stay in the CPU's cache, the same numbers take about half the time.
    """

    def __init__(self, stock: Any) -> None:
        super().__init__()
        self.stock = stock

    def forward(self, hidden_states: Tensor, **options: Any) -> tuple[Tensor, None]:
        stock, (count, side, _, _) = self.stock, hidden_states.shape
        if not hidden_states.is_cpu:
            return stock(hidden_states, **options)
        heads = stock.num_attention_heads
        projected = stock.qkv(hidden_states).view(count, side * side, 3, heads, -1)
        query, keys, values = projected.permute(2, 0, 3, 1, 4).contiguous()

        # The bias is the sum of a term for the key's row and one for its column.
        grid = query.unflatten(2, (side, side))
        down, across = (
            stock.get_rel_pos(side, side, p) for p in (stock.rel_pos_h, stock.rel_pos_w)
        )
        by_row = torch.einsum("bnhwc,hkc->bnhwk", grid, down).flatten(2, 3)
        by_column = torch.einsum("bnhwc,wkc->bnhwk", grid, across).flatten(2, 3)

        query, attended = query * stock.scale, torch.empty_like(query)
        for head, start in product(range(heads), range(0, side * side, QUERIES_AT_ONCE)):
            block = slice(start, start + QUERIES_AT_ONCE)
            scores = query[:, head, block] @ keys[:, head].mT
            by_key = scores.unflatten(-1, (side, side))
            by_key += by_row[:, head, block, :, None]
            by_key += by_column[:, head, block, None, :]
            attended[:, head, block] = scores.softmax(dim=-1) @ values[:, head]
        return stock.proj(attended.transpose(1, 2).reshape(hidden_states.shape)), None
