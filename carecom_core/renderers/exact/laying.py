"""Laying a flat product's photo into the perspective of its table or its wall."""

import numpy as np
from PIL import Image
from skimage.transform import estimate_transform

from carecom_core.imaging.box import Box
from carecom_core.imaging.pixels import BICUBIC, Array
from carecom_core.products.cutout import Cutout
from carecom_core.renderers.exact.pose import Pose
from carecom_core.scene.camera import UP

CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
EDGE_LIGHT = 0.45
"""Of the face's, on the edge that shows under a lying card."""


def laid(cutout: Cutout, box: Box, pose: Pose) -> tuple[Box, Array, Array]:
    """The part of `box` that it takes, and its planes there, as `Cutout.resized` gives them."""
    quad = _quad(box, pose)
    edge = 0.0 if pose.stance == "hanging" else pose.thickness * min(box.size) * 0.7
    extent = np.ptp(quad, axis=0) + np.array([0, edge])
    fit = min(1, *(box.size / extent))
    width, height = (max(1, round(side)) for side in fit * extent)
    left = box.x1 + (box.width - width) // 2
    bottom = box.y2 - (box.height - height) // 2 * (pose.stance == "hanging")

    # Reduced first, because the warp itself does not filter.
    planes, alpha = cutout.resized((width, height))
    transform = estimate_transform(
        "projective", fit * (quad - quad.min(axis=0)), CORNERS * [width, height] + 1
    )
    coefficients = (transform.params / transform.params[2, 2]).ravel()[:8].tolist()
    face = np.stack([_warped(plane, coefficients) for plane in (*planes, alpha)])
    face = _with_edge(face.clip(0, face[3].clip(0, 1)), round(fit * edge))
    return Box(left, bottom - height, left + width, bottom), face[:3], face[3]


def _quad(box: Box, pose: Pose) -> Array:
    """Its corners in the picture, clockwise from the top left, about the box's bottom middle."""
    foot = pose.camera.on_plane((box.x1 + box.x2) / 2, box.y2, pose.normal)
    upwards = UP if pose.stance == "hanging" else np.array([0, 0, 1])
    across = np.cross(pose.normal, upwards)
    lengths = (CORNERS - [0.5, 1]) * [box.width, -box.height] * pose.camera.pixel_size(foot)
    return np.column_stack(pose.camera.project(foot + lengths @ [across, upwards]))


def _warped(plane: Array, coefficients: list[float]) -> Array:
    image, size = Image.fromarray(np.pad(plane, 1)), plane.shape[::-1]
    return np.asarray(image.transform(size, Image.Transform.PERSPECTIVE, coefficients, BICUBIC))


def _with_edge(face: Array, thickness: int) -> Array:
    """Darker copies of the face, each a row lower, show behind it."""
    edge = face * np.array([EDGE_LIGHT] * 3 + [1], np.float32)[:, None, None]
    for drop in range(1, min(thickness + 1, face.shape[1]), max(1, thickness // 8)):
        face[:, drop:] += edge[:, :-drop] * (1 - face[3, drop:])
    return face
