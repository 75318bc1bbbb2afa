"""Agreement with people's boxes on MureCom, and the paper's three metrics on OPA."""

from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import interpolate
from torchvision.ops import box_iou, masks_to_boxes

from ftopnet_core.data.murecom import Category
from ftopnet_core.data.opa import Opa
from ftopnet_core.data.scene import read_pixels
from ftopnet_core.geometry import side, squash
from ftopnet_core.kinds import Kind, profile_of
from ftopnet_core.placer import Placer, SeenProduct
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.files import require_file

HIT, SIZE_RATIO = 0.3, 1.5
SAMPLES, COMPOSITE_SIZE = 10, 256

Recognise = Callable[[Tensor], dict[Kind, float]]
Classifier = Callable[[Tensor], Tensor]
"""From composites with their masks, (B, 4, 256, 256) in [0, 1], to logits (B, 2); 1 is reasonable."""


def agreement(placer: Placer, categories: list[Category], recognise: Recognise) -> dict[str, float]:
    """Percentages, over every product's first view on every background of its category."""
    results = []
    for category in categories:
        products = [_seen(placer, _first_view(folder), recognise) for folder in category.products]
        for path, corners in category.backgrounds:
            picture = read_pixels(path)
            background = placer.see_background(picture)
            human = torch.tensor([corners]) / torch.tensor([picture.shape[2], picture.shape[1]] * 2)
            results += [judge(placer.place(p, background, 5).boxes, human) for p in products]
    shares = 100 * torch.tensor(results, dtype=torch.float32).mean(dim=0)
    return dict(zip(("first", "of five", "size"), shares.tolist(), strict=True))


def _seen(placer: Placer, cutout: Tensor, recognise: Recognise) -> SeenProduct:
    shape = cutout.shape[2] / cutout.shape[1]
    profile = profile_of(recognise(cutout), shape, None, None) if placer.needs_profile else None
    return placer.see_product(cutout, shape, profile)


def judge(boxes: Tensor, human: Tensor) -> tuple[bool, bool, bool]:
    hits, ratio = box_iou(boxes, human)[:, 0] >= HIT, float(side(boxes[0]) / side(human[0]))
    return bool(hits[0]), bool(hits[:5].any()), 1 / SIZE_RATIO <= ratio <= SIZE_RATIO


def _first_view(folder: Path) -> Tensor:
    photo = min(folder.glob("*.jpg"), key=lambda path: (len(path.stem), path.stem), default=folder)
    cutout = torch.cat([read_pixels(photo), read_pixels(photo.with_suffix(".png"), "L")])
    x1, y1, x2, y2 = masks_to_boxes(cutout[3:] > 0.5)[0].int()
    return cutout[:, y1 : y2 + 1, x1 : x2 + 1]


def load_classifier(path: Path) -> Classifier:
    """A TorchScript file. It is a program, so only the command line takes one."""
    require_file(path)
    try:
        classifier: Classifier = torch.jit.load(path, map_location="cpu").eval()
    except RuntimeError as error:
        raise UserError(f"{path}: is not a TorchScript file") from error
    return classifier


@torch.no_grad()
def paper_metrics(
    placer: Placer, opa: Opa, classifier: Classifier | None, recognise: Recognise
) -> dict[str, float]:
    """Section 4.3: ten composites for each reasonable test row. LPIPS is times 100."""
    from torchmetrics.image import FrechetInceptionDistance, LearnedPerceptualImagePatchSimilarity

    try:
        fid = FrechetInceptionDistance(normalize=True)
        lpips = LearnedPerceptualImagePatchSimilarity("alex", normalize=True)
    except OSError as error:
        raise UserError(
            f"the weights for FID and LPIPS could not be downloaded ({error})"
        ) from error
    first, second = torch.triu_indices(SAMPLES, SAMPLES, 1)
    verdicts = []
    for truth, drawn in _composites(placer, opa, recognise):
        fid.update(truth[None, :3], real=True)
        fid.update(drawn[:1, :3], real=False)
        lpips.update(drawn[first, :3], drawn[second, :3])
        if classifier:
            verdicts.append(classifier(drawn).argmax(dim=1).float())
    accuracy = {"accuracy": 100 * float(torch.cat(verdicts).mean())} if verdicts else {}
    return accuracy | {"FID": float(fid.compute()), "LPIPS": 100 * float(lpips.compute())}


def _composites(placer: Placer, opa: Opa, recognise: Recognise) -> Iterator[tuple[Tensor, Tensor]]:
    rows = [row for row in opa.rows if row.reasonable]
    if len(rows) < 2:
        raise UserError("FID needs at least two reasonable rows in the test set")
    for seed, row in enumerate(rows):
        cutout, background, box = row.read()
        boxes = placer.propose(
            _seen(placer, cutout, recognise), placer.see_background(background), SAMPLES, seed
        )
        canvas = squash(background, COMPOSITE_SIZE)
        yield paste(cutout, canvas, box), torch.stack([paste(cutout, canvas, b) for b in boxes])


def paste(cutout: Tensor, canvas: Tensor, box: Tensor) -> Tensor:
    """OPA's plain composite on a square canvas, with the mask as a fourth channel."""
    size = canvas.shape[-1]
    x1, y1 = (box[:2] * size).round().int().clamp(max=size - 1).tolist()
    x2, y2 = (box[2:] * size).round().int().tolist()
    height, width = max(1, y2 - y1), max(1, x2 - x1)
    layer = torch.zeros(4, size, size)
    patch = interpolate(cutout[None], (height, width), mode="bilinear", antialias=True)[0]
    layer[:, y1 : y1 + height, x1 : x1 + width] = patch
    return torch.cat([torch.lerp(canvas, layer[:3], layer[3:]), layer[3:]]).clamp(0, 1)
