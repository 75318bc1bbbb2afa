"""Boxes as tensors: x1, y1, x2, y2 in fractions of the picture, on the last axis.

`aspect` is always the product's width over its height in those same fractions, that is, its
own proportions divided by the picture's.
"""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, interpolate, pad


def side(boxes: Tensor) -> Tensor:
    """The root of a box's area."""
    return (boxes[..., 2:] - boxes[..., :2]).prod(-1).sqrt()


def largest_fit(aspect: Tensor) -> Tensor:
    """Width and height (..., 2) of the largest box of that aspect inside the picture."""
    return torch.stack([aspect.clamp(max=1), (1 / aspect).clamp(max=1)], dim=-1)


def to_boxes(placements: Tensor, aspect: Tensor) -> Tensor:
    """Centre x, centre y and scale relative to the largest fit, as boxes pushed inside."""
    half = placements[..., 2:] * largest_fit(aspect) / 2
    centre = placements[..., :2].clamp(half, 1 - half)
    return torch.cat([centre - half, centre + half], dim=-1)


def to_placements(boxes: Tensor) -> Tensor:
    """The inverse of `to_boxes`."""
    scale = (boxes[..., 2:] - boxes[..., :2]).amax(-1, keepdim=True)
    return torch.cat([(boxes[..., :2] + boxes[..., 2:]) / 2, scale], dim=-1)


def aspect_of(boxes: Tensor) -> Tensor:
    return (boxes[..., 2] - boxes[..., 0]) / (boxes[..., 3] - boxes[..., 1])


def coverage(boxes: Tensor, cells: int) -> tuple[Tensor, Tensor]:
    """The share of each grid row and of each grid column, (..., cells) both, inside a box."""
    edges = torch.arange(cells, device=boxes.device)
    low, high = boxes[..., :2, None] * cells - edges, boxes[..., 2:, None] * cells - edges
    shares = high.clamp(0, 1) - low.clamp(0, 1)
    return shares[..., 1, :], shares[..., 0, :]


def rasterise(boxes: Tensor, cells: int) -> Tensor:
    """(..., cells, cells): the share of each cell inside a box."""
    rows, columns = coverage(boxes, cells)
    return rows[..., :, None] * columns[..., None, :]


def squash(pictures: Tensor, size: int) -> Tensor:
    """Stretch (C, H, W), or a batch of such, to a square."""
    if pictures.ndim == 3:
        return squash(pictures[None], size)[0]
    return interpolate(pictures, (size, size), mode="bilinear", antialias=True)


def letterbox(product: Tensor, size: int, grey: float = 0.5) -> Tensor:
    """A cut-out (4, H, W) as RGB (3, size, size), centred on grey in its own proportions."""
    colour = torch.lerp(torch.tensor(grey), product[:3], product[3:])
    height, width = (max(1, round(n * size / max(colour.shape[1:]))) for n in colour.shape[1:])
    colour = interpolate(colour[None], (height, width), mode="bilinear", antialias=True)[0]
    left, top = (size - width) // 2, (size - height) // 2
    return pad(colour, (left, size - width - left, top, size - height - top), value=grey)


def box_means(values: Tensor, boxes: Tensor) -> Tensor:
    """The mean of `values` (B, G, G, C) over the part of each box (B, K, 4) in the picture."""
    rows, columns = coverage(boxes, values.shape[1])
    strips = (rows @ values.flatten(2)).unflatten(-1, values.shape[2:])
    totals = (strips * columns[..., None]).sum(dim=-2)
    return totals / (rows.sum(-1) * columns.sum(-1) + 1e-4)[..., None]


def offset(boxes: Tensor, shares: tuple[float, float, float, float]) -> Tensor:
    """Each edge moved by a share of the box's own width or height."""
    size = boxes[..., 2:] - boxes[..., :2]
    return boxes + torch.cat([size, size], dim=-1) * boxes.new_tensor(shares)


def sized(sides: Tensor, aspect: Tensor) -> Tensor:
    """Width and height (..., 2) for a side, reduced where that would not fit the picture."""
    size = torch.stack([sides * aspect.sqrt(), sides / aspect.sqrt()], dim=-1)
    return size / size.amax(-1, keepdim=True).clamp(min=1)


def mirrored(box: Tensor) -> Tensor:
    return torch.stack([1 - box[2], box[1], 1 - box[0], box[3]])


def sampled(maps: Tensor, grid: Tensor) -> Tensor:
    """`grid_sample` with the border repeated, which Apple's GPUs lack before torch 2.13."""
    height, width = maps.shape[-2:]
    last_centres = grid.new_tensor([1 - 1 / width, 1 - 1 / height])
    return grid_sample(maps, grid.clamp(-last_centres, last_centres), align_corners=False)
