"""Where the product probably is, from DINOv2's patches: coarse, but blind to shadows and glare."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from carecom_core.imaging.pixels import Array, quadratic_terms, size_of

DIFFUSION_TEMPERATURE = 0.12
BORDER_NEIGHBOURS = 8
CENTRE_PULL = 0.3
"""The log of how much likelier the centre is than the middle of a side."""
SHARING_ROUNDS = 2


@dataclass(frozen=True, eq=False)
class Patches:
    features: Array
    """(H * W, C), each of length 1."""
    attention: Array
    """(H, W): the class token's."""

    @cached_property
    def similarity(self) -> Array:
        return self.features @ self.features.T

    @cached_property
    def _transitions(self) -> Array:
        affinity = np.exp((self.similarity - 1) / DIFFUSION_TEMPERATURE)
        np.fill_diagonal(affinity, 0)
        return affinity / affinity.sum(axis=1, keepdims=True)

    def diffused(self, values: Array) -> Array:
        """One step of a random walk between like patches, which spreads a value over a thing."""
        return (self._transitions @ values.ravel()).reshape(self.attention.shape)

    @cached_property
    def attended(self) -> Array:
        """From 0 to 1: how much each patch is part of what the photo is about."""
        return _stretched(self.diffused(self.diffused(np.sqrt(self.attention))))

    @cached_property
    def foreign(self) -> Array:
        """From 0 to 1: how unlike the border each patch is. The subject's part of it is left out."""
        border = np.ones(self.attention.shape, bool)
        border[1:-1, 1:-1] = False
        border &= self.attended <= max(0.35, np.median(self.attended[border]))
        nearest = np.sort(self.similarity[:, border.ravel()], axis=1)[:, -BORDER_NEIGHBOURS:]
        return _stretched(self.diffused(1 - nearest.mean(axis=1)))


def on_plain_backdrop(photo: Patches) -> Array:
    """Whatever is not backdrop counts, even a dull pot under a striking plant."""
    return photo.attended**0.35 * photo.foreign**0.65


def among_other_things(photo: Patches, companions: Sequence[Patches]) -> Array:
    """The photo's subject; with other views, what their subjects have in common (co-saliency)."""
    views = [photo, *companions]
    alone = beliefs = [_subject(view) for view in views]
    if not companions:
        return _stretched(alone[0])
    matches = [[_best_matches(view, other) for other in views] for view in views]
    for _ in range(SHARING_ROUNDS):
        shared = []
        for index, view in enumerate(views):
            # A match counts for more where the other view believes in it.
            votes = [
                likeness * (0.4 + np.minimum(beliefs[other].ravel()[partner] / 0.6, 1))
                for other, (likeness, partner) in enumerate(matches[index])
                if other != index
            ]
            common = _stretched(view.diffused(np.mean(votes, axis=0)))
            shared.append(_stretched(common * alone[index] ** 0.3))
        beliefs = shared
    return beliefs[0]


def _subject(photo: Patches) -> Array:
    terms = quadratic_terms(size_of(photo.attention))
    centrality = np.exp(-CENTRE_PULL * (terms[..., 3] + terms[..., 5]))
    return photo.attended**0.75 * photo.foreign**0.25 * centrality


def _best_matches(view: Patches, other: Patches) -> tuple[Array, Array]:
    """For each patch, its likeness to the most alike of the other's, and that one's index."""
    similarity = view.features @ other.features.T
    return similarity.max(axis=1).clip(0), similarity.argmax(axis=1)


def _stretched(values: Array) -> Array:
    low, high = np.percentile(values, [5, 99])
    return np.clip((values - low) / (high - low + 1e-9), 0, 1).astype(np.float32)
