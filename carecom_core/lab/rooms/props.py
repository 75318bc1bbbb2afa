"""Small things at their true sizes: they take up room, and they tell the scale."""

from collections.abc import Callable

import numpy as np

from carecom_core.lab.rooms.materials import Material
from carecom_core.lab.rooms.meshes import Mesh, ball, block, leaf, motion, rod, turned
from carecom_core.lab.rooms.stagehand import Scan, Stagehand

Prop = Callable[[Stagehand], None]
BLACK, PAPER = Material(np.full(3, 0.015), 0.15), Material(np.full(3, 0.85))


def scan(hand: Stagehand) -> None:
    hand.scans.append(Scan(hand.assets.pick(hand.rng, "product"), hand.matrix))


def cup(hand: Stagehand) -> None:
    radius, height, china = (
        hand.between(0.036, 0.046),
        hand.between(0.065, 0.105),
        hand.palette.paint(),
    )
    foot = radius * hand.between(0.6, 1)
    hand.add(
        turned(
            [
                (foot, 0),
                (radius, height / 2),
                (radius, height),
                (radius - 0.004, height),
                (foot - 0.004, 0.01),
            ]
        ),
        china,
    )
    hand.add(
        rod(radius - 0.003, 0.002),
        Material(np.array([0.08, 0.035, 0.015]), 0.1),
        (0, 0.75 * height, 0),
    )
    ring = [(0.024 + 0.005 * np.cos(a), 0.005 * np.sin(a)) for a in np.linspace(0, 2 * np.pi, 7)]
    hand.add(turned(ring, 12), china, (radius + 0.008, height / 2, 0), lean=90)
    if hand.chance(0.4):
        hand.add(turned([(0.03, 0), (0.072, 0.012), (0, 0.004)]), china)


def bottle(hand: Stagehand) -> None:
    height = hand.between(0.1, 0.32)
    radius, glass = height * hand.between(0.12, 0.2), Material(0.4 * hand.palette.accent(), 0.1)
    shape = (1, 0), (1, 0.58), (0.85, 0.66), (0.4, 0.76), (0.33, 1), (0, 1)
    hand.add(turned([(r * radius, y * height) for r, y in shape]), glass)
    hand.add(
        rod(1.02 * radius, 0.3 * height),
        hand.palette.print(6 * radius, height),
        (0, 0.15 * height, 0),
    )


def vase(hand: Stagehand) -> None:
    height, along = hand.between(0.12, 0.35), np.linspace(0, 1, 10)
    radii = (
        height
        * hand.between(0.15, 0.3)
        * (1 + hand.between(0, 0.45) * np.sin(along * 5.5 + hand.between(-0.5, 0.8)))
    )
    hand.add(turned(list(zip(radii, along * height, strict=True))), hand.palette.paint(0.4))
    for _ in range(hand.rng.choice([0, 3, 7])):
        length = height * hand.between(0.8, 1.4)
        with hand.at(y=0.8 * height, turn=hand.between(0, 360), lean=hand.between(3, 28)):
            hand.add(rod(0.002, length, sides=4), hand.palette.green())
            with hand.at(y=length):
                _spray(hand, hand.between(0.03, 0.07), 0.5, 9, hand.palette.paint(0.7))


def plant(hand: Stagehand, height: float | None = None) -> None:
    height = height or hand.between(0.12, 0.45)
    pot = height * hand.between(0.25, 0.4)
    hand.add(rod(pot * hand.between(0.35, 0.5), pot, pot * 0.55), hand.palette.paint())
    with hand.at(y=0.95 * pot):
        if hand.chance(0.55):
            _spray(hand, height - pot, hand.between(0.07, 0.3), 26, hand.palette.green())
        else:
            hand.add(rod(height / 90, (height - pot) / 2, sides=5), hand.palette.wood())
            with hand.at(y=(height - pot) * 0.2):
                bush(hand, (height - pot) * 0.42)


def bush(hand: Stagehand, radius: float) -> None:
    blade, leaves = leaf(min(0.16, radius * 0.4), min(0.09, radius * 0.22), 0.8), []
    for _ in range(260 if radius > 0.4 else 90):
        x, y, z = (hand.rng.gauss(0, radius * 0.42) for _ in range(3))
        leaves.append(
            blade.moved(motion(x, abs(y + radius), z, hand.between(0, 360), hand.between(10, 110)))
        )
    hand.add(Mesh.joined(leaves), hand.palette.green())


def _spray(hand: Stagehand, length: float, breadth: float, count: int, material: Material) -> None:
    leaves = [
        leaf(length * hand.between(0.6, 1), length * breadth, hand.between(0.2, 1.3)).moved(
            motion(turn=hand.between(0, 360), lean=hand.between(0, 50))
        )
        for _ in range(count)
    ]
    hand.add(Mesh.joined(leaves), material)


def books(hand: Stagehand) -> None:
    level = 0.0
    for _ in range(hand.rng.randint(1, 4)):
        width, thick = hand.between(0.12, 0.2), hand.between(0.008, 0.035)
        cover = (
            hand.palette.print(width, 1.4 * width) if hand.chance(0.4) else hand.palette.paint(0.6)
        )
        with hand.at(y=level, turn=hand.between(-12, 12)):
            hand.add(block(width, thick, 1.4 * width, 0.001), cover)
            hand.add(
                block(width, 0.7 * thick, 1.41 * width, 0.001), PAPER, (0.002, 0.15 * thick, 0)
            )
        level += thick


def upright_books(hand: Stagehand) -> None:
    for n in range(hand.rng.randint(3, 9)):
        hand.add(
            block(0.026, hand.between(0.18, 0.27), 0.15),
            hand.palette.paint(0.6),
            (0.028 * n - 0.1, 0, 0),
        )


def fruit(hand: Stagehand) -> None:
    """On a plate, in a bowl or loose."""
    radius, rise, size = (
        hand.between(0.08, 0.13),
        hand.rng.choice([0, 0.015, 0.06]),
        hand.between(0.01, 0.037),
    )
    if rise:
        hand.add(
            turned(
                [
                    (0.5 * radius, 0),
                    (radius, rise),
                    (0.97 * radius, rise),
                    (0.5 * radius, 0.005),
                    (0, 0.005),
                ]
            ),
            hand.palette.paint(),
        )
    skin = Material(
        np.array(
            hand.rng.choice(
                [
                    (0.6, 0.03, 0.02),
                    (0.8, 0.3, 0.02),
                    (0.8, 0.6, 0.05),
                    (0.2, 0.4, 0.04),
                    (0.4, 0.2, 0.08),
                ]
            )
        ),
        0.25,
    )
    spots = (
        (hand.rng.gauss(0, radius / 3), rise / 4, hand.rng.gauss(0, radius / 3))
        for _ in range(round(0.16 / size))
    )
    hand.add(Mesh.joined([ball(size, 0.9).moved(motion(*spot)) for spot in spots]), skin)


def laptop(hand: Stagehand) -> None:
    shell = hand.palette.metal()
    hand.add(block(0.31, 0.012, 0.22, 0.005), shell)
    key = block(0.016, 0.002, 0.016)
    keys = [
        key.moved(motion(0.019 * x - 0.124, 0.012, 0.019 * z - 0.09))
        for x in range(14)
        for z in range(5)
    ]
    hand.add(Mesh.joined(keys), BLACK)
    with hand.at(y=0.01, z=-0.11, lean=-hand.between(5, 25)):
        hand.add(block(0.31, 0.21, 0.006), shell)
        hand.add(block(0.295, 0.19, 0.002), BLACK, (0, 0.012, 0.003))


def stationery(hand: Stagehand) -> None:
    """Pens and brushes, by a phone or a sheet of paper."""
    if hand.chance(0.7):
        size, material = hand.rng.choice(
            [((0.072, 0.008, 0.148), BLACK), ((0.15, 0.003, 0.21), PAPER)]
        )
        hand.add(block(*size, 0.004), material)
    for n in range(hand.rng.randint(1, 4)):
        radius = hand.between(0.004, 0.008)
        pen = turned([(0, 0), (radius, 0.02), (radius, 0.15), (0, 0.15)], 8)
        hand.add(
            pen,
            hand.palette.paint(0.7),
            (0.09 + 0.022 * n, radius, -0.08),
            lean=90,
            turn=hand.between(-14, 14),
        )


def jar(hand: Stagehand) -> None:
    radius, height = hand.between(0.02, 0.05), hand.between(0.015, 0.12)
    hand.add(rod(radius, height), hand.palette.paint(0.6))
    hand.add(rod(1.04 * radius, 0.012), hand.palette.metal(), (0, height, 0))


def lamp(hand: Stagehand, height: float | None = None) -> None:
    height, stand = height or hand.between(0.35, 0.55), hand.palette.metal()
    shade = 0.1 + 0.07 * height
    hand.add(rod(0.6 * shade, 0.02), stand)
    hand.add(rod(0.009, height - shade, sides=8), stand)
    profile = [(shade, height - 1.4 * shade), (shade * hand.between(0.4, 1), height)]
    hand.add(turned(profile), hand.palette.paint(0.15))


def picture(hand: Stagehand, width: float, height: float) -> None:
    hand.add(block(width, height, 0.03), hand.rng.choice([BLACK, hand.palette.wood(), PAPER]))
    hand.add(block(width - 0.04, height - 0.04, 0.002), PAPER, (0, 0.02, 0.016))
    inner = 0.75 * width, 0.75 * height
    face = hand.palette.print(*inner) if hand.chance(0.7) else hand.palette.paint(0.8)
    hand.add(block(*inner, 0.002), face, (0, height / 8, 0.018))


STANDING: list[Prop] = [
    scan,
    scan,
    cup,
    cup,
    bottle,
    vase,
    plant,
    plant,
    books,
    fruit,
    jar,
    laptop,
    stationery,
]
FLAT: list[Prop] = [
    scan,
    cup,
    books,
    fruit,
    fruit,
    fruit,
    stationery,
    stationery,
    jar,
    plant,
    laptop,
]
SHELVED: list[Prop] = [vase, plant, books, upright_books, upright_books, jar, bottle, cup]


def scatter(hand: Stagehand, width: float, depth: float, count: int, kinds: list[Prop]) -> None:
    """Over a surface that is centred on the present place. They favour its back."""
    for _ in range(count):
        x, z = hand.between(-0.42, 0.42) * width, (hand.rng.random() ** 1.5 - 0.5) * 0.7 * depth
        with hand.at(x, 0, z, turn=hand.between(-40, 40)):
            hand.rng.choice(kinds)(hand)
