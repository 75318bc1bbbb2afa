"""The kinds of background that products are shown on, each as a set and a camera."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from carecom_core.imaging.pixels import Array
from carecom_core.lab.rooms import furniture, props
from carecom_core.lab.rooms.materials import Material
from carecom_core.lab.rooms.meshes import block, motion, rod
from carecom_core.lab.rooms.stagehand import Stagehand
from ftopnet_core.reading.surfaces import Surface


@dataclass(frozen=True)
class Shot:
    target: Array
    frame: float
    """The metres that the picture's height spans at the target."""
    pitch: float
    yaw: float
    fov: float
    """Vertical. Angles are in degrees, and the pitch is downwards."""
    bokeh: float = 0.0
    """The blur at infinity, as a share of the picture's height."""
    setting: str = "indoor"
    has_scale: bool = True

    @property
    def distance(self) -> float:
        return self.frame / 2 / math.tan(math.radians(self.fov) / 2)

    @property
    def eye(self) -> Array:
        backwards = motion(turn=self.yaw, lean=-self.pitch)[:3, 2]
        return self.target + self.distance * backwards


Layout = Callable[[Stagehand], Shot]


def room(hand: Stagehand) -> Shot:
    _furnished(hand)
    frame = _spread(hand, 1.3, 4.2)
    target = np.array(
        [hand.between(-0.8, 0.8), frame * hand.between(0.12, 0.36), hand.between(0.3, 1.6)]
    )
    pitch = hand.rng.choice([hand.between(0, 8), hand.between(0, 14), hand.between(10, 35)])
    return Shot(
        target, frame, pitch, hand.rng.choice([0, hand.between(-40, 40)]), hand.between(30, 65)
    )


def table_top(hand: Stagehand) -> Shot:
    """Close to one of a room's tables, which gains a thing or two where the camera looks."""
    _furnished(hand)
    if not hand.tops or hand.chance(0.45):
        with hand.at(hand.between(-1, 1), 0, hand.rng.choice([0.5, 3.2])):
            furniture.table(hand, (hand.between(1.4, 2.4), 1.0), 0.75)
        del hand.tops[:-1]
    (top,) = hand.rng.choices(hand.tops, [each.width * each.depth for each in hand.tops])
    frame, x = _spread(hand, 0.18, 1.4), hand.between(-0.25, 0.25) * top.width
    hand.matrix = top.matrix @ motion(x)
    props.scatter(
        hand,
        min(1.3 * frame, top.width / 2),
        min(frame, top.depth),
        hand.rng.randint(1, 3),
        props.STANDING,
    )
    pitch = hand.rng.choice([hand.between(2, 12), hand.between(8, 25), hand.between(20, 60)])
    target = hand.matrix[:3, 3] + [0, frame * hand.between(0.05, 0.38) * (pitch < 30), 0]
    bokeh = hand.between(0, 0.006) / frame * hand.chance(0.6)
    return Shot(
        target,
        frame,
        pitch,
        hand.rng.choice([0, hand.between(-40, 40)]),
        hand.between(20, 45),
        bokeh,
    )


def flat_lay(hand: Stagehand) -> Shot:
    frame = _spread(hand, 0.14, 1.0)
    hand.add(block(6, 0.04, 6), hand.palette.top(), (0, -0.04, 0), Surface.TABLE)
    side, reach = hand.between(0, 2 * math.pi), hand.rng.choice([0.7, 1.2, math.pi])
    for _ in range(hand.rng.randint(1, 3 + round(7 * frame))):
        angle, radius = side + hand.between(-reach, reach), frame * hand.between(0.25, 0.7)
        with hand.at(
            1.2 * radius * math.cos(angle),
            0,
            0.8 * radius * math.sin(angle),
            turn=hand.between(0, 360),
        ):
            hand.rng.choice(props.FLAT)(hand)
    pitch = hand.rng.choice([89.9, 89.9, hand.between(45, 85)])
    return Shot(
        np.zeros(3), frame, pitch, hand.rng.choice([0, hand.between(-45, 45)]), hand.between(15, 30)
    )


def still_life(hand: Stagehand) -> Shot:
    """A few things on a wide table, often before a wall."""
    frame, back = _spread(hand, 0.25, 1.1), hand.between(0.25, 0.9)
    hand.add(block(8, 0.04, 3), hand.palette.top(), (0, -0.04, 1.5 - back), Surface.TABLE)
    if hand.chance(0.5):
        hand.add(block(14, 3, 0.1), hand.palette.wall(), (0, -1, -back - 0.05), Surface.WALL)
    props.scatter(hand, 1.3 * frame, min(frame, 2 * back), hand.rng.randint(1, 5), props.STANDING)
    pitch = hand.rng.choice([hand.between(3, 15), hand.between(10, 30), hand.between(25, 60)])
    target = np.array([0, frame * hand.between(0, 0.3) * (pitch < 30), 0])
    bokeh = hand.between(0, 0.006) / frame * hand.chance(0.5)
    yaw = hand.rng.choice([0, hand.between(-30, 30)])
    return Shot(target, frame, pitch, yaw, hand.between(20, 40), bokeh)


def podium(hand: Stagehand) -> Shot:
    """A paper backdrop, bare or with blocks, which has no size of its own."""
    paper = Material(hand.palette.paint(0.75).colour)
    hand.add(
        block(30, 0.04, 30),
        paper if hand.chance(0.6) else hand.palette.top(),
        (0, -0.04, 0),
        Surface.FLOOR,
    )
    for turn in hand.rng.choice([[0], [0], [45, -45]]):
        hand.add(
            block(30, 6, 0.05), paper, (0, 0, -hand.between(0.9, 1.1)), Surface.WALL, turn=turn
        )
    for n in range(hand.rng.randint(0, 4)):
        width, height = hand.between(0.3, 0.9), hand.between(0.05, 0.55)
        mesh = rod(width / 2, height, sides=48) if hand.chance(0.5) else block(width, height, 0.5)
        at = n * hand.between(-0.3, 0.3), 0, -0.12 * n
        hand.add(
            mesh,
            hand.palette.top() if hand.chance(0.5) else paper,
            at,
            Surface.TABLE,
            turn=hand.rng.choice([0, 45]),
        )
    frame = hand.between(1.1, 2.2)
    return Shot(
        np.array([0, 0.25 * frame, 0]),
        frame,
        hand.between(5, 30),
        hand.between(-10, 10),
        25,
        has_scale=False,
    )


def outdoors(hand: Stagehand) -> Shot:
    sand = Material(np.array([0.65, 0.55, 0.4]) * hand.between(0.6, 1.2))
    ground = hand.rng.choice(
        [
            sand,
            hand.palette.textured("grass"),
            *[hand.palette.textured("asphalt", "brick", "tile", "concrete", "stone", span=2.5)] * 2,
        ]
    )
    hand.add(block(80, 0.04, hand.between(10, 60)), ground, (0, -0.04, 0), Surface.FLOOR)
    for _ in range(hand.rng.randint(0, 9)):
        with hand.at(hand.between(-6, 6), 0, hand.between(-5, -1)):
            props.bush(hand, hand.between(0.4, 1.3))
    for x in hand.rng.sample([-2.2, 0, 2.2], hand.rng.randint(0, 2)):
        with hand.at(x, 0, hand.between(-1, 0.5), turn=hand.between(-50, 50)):
            hand.rng.choice([*furniture.LOOSE, furniture.chair, furniture.house_plant])(hand)
    if hand.chance(0.25):
        hand.add(
            block(20, hand.between(1.5, 5), 0.2), hand.palette.wall(), (0, 0, -1.8), Surface.WALL
        )
    frame = _spread(hand, 1.5, 5)
    target = np.array([0, frame * hand.between(0.1, 0.3), 0])
    return Shot(
        target,
        frame,
        hand.between(0, 16),
        hand.between(-30, 30),
        hand.between(35, 60),
        setting="outdoor",
    )


def _furnished(hand: Stagehand) -> None:
    """The back wall is at z = 0. There is no ceiling, so that the environment lights it."""
    hand.add(block(24, 0.04, 24), hand.palette.flooring(), (0, -0.04, 0), Surface.FLOOR)
    paint, trim = hand.palette.wall(), hand.palette.paint(0)
    _wall(hand, paint, trim)
    for side in (-1, 1):
        if hand.chance(0.35):
            with hand.at(side * hand.between(2.2, 3.4), 0, -3.5, turn=-90 * side):
                _wall(hand, paint, trim)
    width = _against_the_wall(hand, hand.rng.choice(furniture.MAIN), 0)
    for side in (-1, 1):
        if hand.chance(0.7):
            _against_the_wall(
                hand, hand.rng.choice(furniture.BESIDE), side * (width / 2 + hand.between(0.4, 0.8))
            )
    for x in hand.rng.sample([-1.6, 0, 1.6], hand.rng.choice([0, 1, 1, 2])) if width < 2.7 else ():
        with hand.at(x, 0, hand.between(1.6, 2.3), turn=-25 * x):
            hand.rng.choice(furniture.LOOSE)(hand)
    if hand.chance(0.4):
        rug = block(hand.between(1.6, 3), 0.01, 1.8) if hand.chance(0.8) else rod(1, 0.01, sides=40)
        hand.add(rug, hand.palette.textured("cloth", "tile", "stone"), (0, 0, 1.6), Surface.FLOOR)


def _against_the_wall(hand: Stagehand, piece: furniture.Piece, x: float) -> float:
    setbacks: dict[furniture.Piece, float] = {
        furniture.bed: 1.1,
        furniture.dining_set: 1.3,
        furniture.shelves: 0.15,
        furniture.kitchen: 0.32,
        furniture.cabinet: 0.26,
    }
    with hand.at(x, 0, setbacks.get(piece, 0.5)):
        return piece(hand)[0]


def _wall(hand: Stagehand, paint: Material, trim: Material) -> None:
    hand.add(block(14, 4.5, 0.1), paint, (0, 0, -0.05), Surface.WALL)
    if hand.chance(0.7):
        hand.add(block(14, 0.1, 0.03), trim)
    for x in np.arange(-5, 6) * 1.25 + hand.between(-0.6, 0.6):
        with hand.at(x):
            hand.rng.choices(FITTINGS, FITTING_ODDS)[0](hand, trim)


def _bare(hand: Stagehand, trim: Material) -> None:
    pass


def _hung_picture(hand: Stagehand, trim: Material) -> None:
    with hand.at(y=hand.between(1.05, 1.5), z=0.02):
        props.picture(hand, hand.between(0.3, 0.9), hand.between(0.4, 0.9))


def _window(hand: Stagehand, trim: Material) -> None:
    sill = hand.rng.choice([0.1, 0.9])
    view = Material(
        0.6 + 0.5 * hand.palette.textured("grass", "marble").colour.clip(0, 0.7), span=(3, 3)
    )
    hand.add(block(1.1, 2.3 - sill, 0.01), view, (0, sill, 0.005))
    for x in (-0.55, 0, 0.55):
        hand.add(block(0.06, 2.3 - sill, 0.06), trim, (x, sill, 0.02))
    for y in (sill, 1.7, 2.3):
        hand.add(block(1.16, 0.05, 0.06), trim, (0, y, 0.02))
    cloth = hand.palette.cloth()
    for n in range(hand.rng.choice([0, 7])):
        hand.add(rod(0.035, 2.5, sides=8), cloth, (0.45 + 0.06 * n, 0.02, 0.1))


def _door(hand: Stagehand, trim: Material) -> None:
    hand.add(block(0.96, 2.12, 0.04), trim)
    hand.add(block(0.8, 2.03, 0.06), hand.rng.choice([trim, hand.palette.wood()]))
    hand.add(block(0.12, 0.02, 0.05), hand.palette.metal(), (0.3, 1, 0.06))


def _spread(hand: Stagehand, low: float, high: float) -> float:
    """Uniform in its logarithm."""
    return low * math.pow(high / low, hand.rng.random())


FITTINGS, FITTING_ODDS = (_bare, _hung_picture, _window, _door), (11, 5, 3, 1)
LAYOUTS: dict[Layout, int] = {
    room: 42,
    table_top: 32,
    flat_lay: 12,
    podium: 6,
    outdoors: 8,
}
"""Each with its share of a data set, in percent."""
