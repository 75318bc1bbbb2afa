"""Triangle meshes in metres, with y up. Each rests on y = 0 and is centred over the origin."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
from scipy.spatial.transform import Rotation

from carecom_core.imaging.pixels import Array


@dataclass(frozen=True)
class Mesh:
    points: Array
    normals: Array
    coordinates: Array
    """Of the texture, in metres."""
    faces: Array

    @classmethod
    def joined(cls, meshes: Sequence[Mesh]) -> Mesh:
        starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
        return cls(
            np.concatenate([mesh.points for mesh in meshes]),
            np.concatenate([mesh.normals for mesh in meshes]),
            np.concatenate([mesh.coordinates for mesh in meshes]),
            np.concatenate(
                [mesh.faces + start for mesh, start in zip(meshes, starts, strict=False)]
            ),
        )

    def moved(self, matrix: Array) -> Mesh:
        """By a rigid motion."""
        turn, shift = matrix[:3, :3].T, matrix[:3, 3]
        return Mesh(self.points @ turn + shift, self.normals @ turn, self.coordinates, self.faces)

    def ply(self) -> bytes:
        header = [
            "ply",
            "format binary_little_endian 1.0",
            f"element vertex {len(self.points)}",
            *(f"property float {name}" for name in ("x", "y", "z", "nx", "ny", "nz", "u", "v")),
            f"element face {len(self.faces)}",
            "property list int int vertex_indices",
            "end_header\n",
        ]
        vertices = np.hstack([self.points, self.normals, self.coordinates]).astype("<f4")
        faces = np.insert(self.faces, 0, 3, axis=1).astype("<i4")
        return "\n".join(header).encode() + vertices.tobytes() + faces.tobytes()


def motion(
    x: float = 0, y: float = 0, z: float = 0, turn: float = 0, lean: float = 0, roll: float = 0
) -> Array:
    """Roll about z, lean about x and turn about y, in degrees, and then move."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("zxy", [roll, lean, turn], degrees=True).as_matrix()
    matrix[:3, 3] = x, y, z
    return matrix


def block(width: float, height: float, depth: float, rounding: float = 0.003) -> Mesh:
    """A box with rounded edges: each face's grid is pulled onto a radius around an inner box."""
    half = np.array([width, height, depth]) / 2
    radius = min(rounding, 0.99 * half.min())
    steps = np.array([0, 0.5, 1]) * radius
    ticks = [np.concatenate([steps - side, side - steps[::-1]]) for side in half]
    faces = []
    for axis, sign in product(range(3), (-1, 1)):
        across, along = (other for other in range(3) if other != axis)
        grid = np.stack(np.meshgrid(ticks[across], ticks[along], indexing="ij"), axis=-1)
        points = np.insert(grid, axis, sign * half[axis], axis=-1)
        inner = points.clip(radius - half, half - radius)
        normals = _unit(points - inner)
        faces.append(_sheet(inner + radius * normals + [0, half[1], 0], normals, grid))
    return Mesh.joined(faces)


def turned(profile: Sequence[tuple[float, float]], sides: int = 24) -> Mesh:
    """A lathe's work, from (radius, height) points that go up the outside."""
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    outwards = np.stack([np.cos(angles), 0 * angles, np.sin(angles)], axis=-1)
    up, bands = np.array([0, 1, 0]), []
    for (r1, y1), (r2, y2) in pairwise(profile):
        points = np.stack([r1 * outwards + y1 * up, r2 * outwards + y2 * up])
        normal = _unit((y2 - y1) * outwards + (r1 - r2) * up)
        around = np.stack(
            [np.broadcast_to(angles * max(r1, r2), (2, sides + 1)), points[..., 1]], -1
        )
        bands.append(
            _sheet(points, np.stack([normal] * 2), points[..., ::2] if y1 == y2 else around)
        )
    return Mesh.joined(bands)


def rod(radius: float, height: float, top: float | None = None, sides: int = 24) -> Mesh:
    top = radius if top is None else top
    return turned([(0, 0), (radius, 0), (top, height), (0, height)], sides)


def ball(radius: float, squash: float = 1.0) -> Mesh:
    angles = np.linspace(0, np.pi, 11)
    return turned([(radius * np.sin(a), radius * squash * (1 - np.cos(a))) for a in angles], 16)


def leaf(length: float, width: float, droop: float) -> Mesh:
    """It starts upwards, and bends over by `droop` radians."""
    along = np.linspace(0, 1, 6)
    bend = droop * along
    spine = np.cumsum(np.stack([0 * bend, np.cos(bend), np.sin(bend)], -1), axis=0) * length / 6
    half = np.outer(np.sin(np.pi * (0.04 + 0.96 * along)) * width / 2, [1, 0, 0])
    points = np.stack([spine - half, spine + half])
    normal = np.stack([0 * bend, -np.sin(bend), np.cos(bend)], axis=-1)
    return _sheet(points, np.stack([normal] * 2), points[..., :2])


def _sheet(points: Array, normals: Array, coordinates: Array) -> Mesh:
    """From grids (rows, columns, ...). Materials are two-sided, so winding does not matter."""
    index = np.arange(points[..., 0].size).reshape(points.shape[:2])
    a, b, c, d = index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:]
    faces = np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)
    return Mesh(points.reshape(-1, 3), normals.reshape(-1, 3), coordinates.reshape(-1, 2), faces)


def _unit(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12)
