"""Pairs for FTOPNet, with a reading of each background as the teacher.

A render's reading is its exact labels, and a photo's is the reader's own.
"""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ftopnet_core.candidates import Constraints
from ftopnet_core.data.pairs import Pairs
from ftopnet_core.ftopnet.encoders import profile_numbers
from ftopnet_core.geometry import squash
from ftopnet_core.kinds import Kind, profile_of
from ftopnet_core.reading.examples import Example
from ftopnet_core.reading.reader import DETAIL, Reader
from ftopnet_core.reading.reading import CELLS, TOKENS_A_SIDE, Reading
from ftopnet_core.reading.surfaces import Surface
from ftopnet_core.spots import Spots
from ftopnet_core.support.errors import UserError
from ftopnet_core.support.loop import Progress, Step

VIEWS, LEAST_VIEW = 6, 0.65
"""Parts of each example that serve as backgrounds, and the least share of a side that one keeps."""
TRIES, LABELS = 6, 16
"""Products for each background, and boxes for each of those that has a good place in it."""
LEAST_SUPPORT, LEAST_CERTAINTY = 0.5, 0.6
HOPELESS_SHARE = 0.3
"""Of the products, those that are placed even where nothing suits them, as users' will be."""
TOKEN_NOISE = 0.3
"""As a share of the tokens' deviation. The reader is surer of what it learned on than of a photo."""


@dataclass(frozen=True)
class ReadPairs:
    tokens: Tensor
    backgrounds: Tensor
    """For each pair, its background's index in `tokens`."""
    profiles: Tensor
    boxes: Tensor

    @classmethod
    @torch.no_grad()
    def of(
        cls,
        examples: Sequence[Example],
        reader: Reader,
        kinds: list[Kind],
        progress: Progress | None,
    ) -> "ReadPairs":
        tokens, pairs = [], []
        for index, example in enumerate(VIEWS * list(examples)):
            rng = random.Random(index)
            reading = _reading_of(_part_of(example, rng), reader)
            tokens.append(reading.tokens.half())
            lessons = filter(None, (_lesson(reading, kinds, rng) for _ in range(TRIES)))
            pairs += [(torch.tensor(index), *lesson) for lesson in lessons]
            if progress:
                progress(index + 1, VIEWS * len(examples), {})
        if not pairs:
            raise UserError("no product has a good place in any of these pictures")
        return cls(torch.stack(tokens), *map(torch.stack, zip(*pairs, strict=True)))

    def __call__(self, step: Step, size: int, count: int) -> Pairs:
        """Half of them are mirrored."""
        rows = torch.randint(len(self.boxes), (count,), generator=step.generator)
        tokens, boxes = self.tokens[self.backgrounds[rows]].float(), self.boxes[rows]
        grids, half = tokens.unflatten(1, (TOKENS_A_SIDE, TOKENS_A_SIDE)), count // 2
        grids[:half] = grids[:half].flip(2)
        boxes[:half, :, ::2] = 1 - boxes[:half, :, ::2].flip(-1)
        tokens += TOKEN_NOISE * tokens.std() * torch.randn(tokens.shape, generator=step.generator)
        return Pairs(self.profiles[rows], tokens, boxes, torch.ones(count, dtype=torch.bool))


def _part_of(example: Example, rng: random.Random) -> Example:
    """Whole patches, so that DINOv2 need not run again. It keeps the scale that they tell of."""
    spans = []
    for count in example.patches.shape[:2]:
        kept = rng.randint(round(LEAST_VIEW * count), count)
        start = rng.randint(0, count - kept)
        spans.append((start, start + kept))
    coarse, fine = (tuple(slice(n * a, n * b) for a, b in spans) for n in (1, DETAIL))
    return example._replace(
        patches=example.patches[coarse],
        surfaces=example.surfaces[fine],
        log_extents=example.log_extents[fine],
    )


def _reading_of(example: Example, reader: Reader) -> Reading:
    rows, columns = example.patches.shape[:2]
    sight = (each[None].to(reader.row.weight) for each in (example.whole, example.patches))
    reading = Reading.of(reader(*sight), columns / rows)
    if example.pitch.isnan():
        return reading
    known = example.surfaces.long().masked_fill(example.surfaces >= len(Surface), Surface.OCCUPIED)
    surfaces = squash(one_hot(known, len(Surface)).movedim(-1, 0).float(), CELLS).movedim(0, -1)
    spans = squash(example.log_extents[None].float(), CELLS)[0].exp() / math.sqrt(reading.shape)
    return replace(
        reading,
        surfaces=surfaces,
        spans=torch.where(spans.isfinite(), spans, reading.spans),
        pitch=float(example.pitch),
        has_cue=bool(example.log_extents.isfinite().any()),
    )


def _lesson(
    reading: Reading, kinds: list[Kind], rng: random.Random
) -> tuple[Tensor, Tensor] | None:
    """A random product's numbers and its boxes, if it has a good place here."""
    (home,) = rng.choices(("table", "floor", "seat", "wall"), (9, 6, 2, 3))
    kind, shape = (
        rng.choice([each for each in kinds if each.home == home]),
        math.exp(rng.gauss(-0.1, 0.6)),
    )
    height = kind.height(shape) * math.exp(rng.gauss(0, 0.2)) if rng.random() < 0.5 else None
    profile = profile_of({kind: rng.uniform(LEAST_CERTAINTY, 1)}, shape, height, None)
    least = 0.0 if rng.random() < HOPELESS_SHARE else LEAST_SUPPORT
    if reading.surfaces[..., profile.home].amax() < least:
        return None
    spots = Spots.likely(reading, profile, None)
    good = Constraints().allows(spots.boxes) & (spots.at_home >= least)
    if not good.any():
        return None
    belief = spots.logits()[good].softmax(dim=0).tolist()
    boxes = spots.boxes[good][rng.choices(range(len(belief)), belief, k=LABELS)]
    return profile_numbers(profile, reading.shape), boxes
