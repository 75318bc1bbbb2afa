"""Furniture at its true sizes. Each piece faces +z, and returns its width and its depth."""

from collections.abc import Callable
from itertools import product

from carecom_core.lab.rooms import props
from carecom_core.lab.rooms.materials import Material
from carecom_core.lab.rooms.meshes import block, rod
from carecom_core.lab.rooms.stagehand import Stagehand, Top
from ftopnet_core.reading.surfaces import Surface

Footprint = tuple[float, float]
Piece = Callable[[Stagehand], Footprint]


def legs(hand: Stagehand, width: float, depth: float, height: float, material: Material) -> None:
    radius, is_round = hand.between(0.01, 0.028), hand.chance(0.6)
    leg = (
        rod(0.7 * radius, height, radius, 8) if is_round else block(2 * radius, height, 2 * radius)
    )
    for x, z in product((-1, 1), repeat=2):
        hand.add(leg, material, (x * (width / 2 - 0.04), 0, z * (depth / 2 - 0.04)))


def slab(
    hand: Stagehand, size: Footprint, height: float, material: Material, *, is_round: bool = False
) -> None:
    """A table-top, with some things on it."""
    (width, depth), thick = size, hand.between(0.02, 0.05)
    mesh = rod(width / 2, thick, sides=40) if is_round else block(width, thick, depth, 0.005)
    hand.add(mesh, material, (0, height - thick, 0), Surface.TABLE)
    usable = 0.7 if is_round else 1
    with hand.at(y=height):
        hand.tops.append(Top(hand.matrix, usable * width, usable * depth))
        count = hand.rng.randint(0, 1 + round(2 * width))
        props.scatter(hand, usable * width, usable * depth, count, props.STANDING)


def table(hand: Stagehand, size: Footprint, height: float) -> Footprint:
    is_round, frame = (
        size[0] < 1.3 and hand.chance(0.45),
        hand.rng.choice([hand.palette.wood, hand.palette.metal, hand.palette.paint])(),
    )
    size = (size[0], size[0]) if is_round else size
    slab(hand, size, height, hand.palette.top(), is_round=is_round)
    inset = 0.68 if is_round else 0.97
    legs(hand, inset * size[0], inset * size[1], height - 0.02, frame)
    return size


def coffee_table(hand: Stagehand) -> Footprint:
    return table(hand, (hand.between(0.7, 1.3), hand.between(0.5, 0.7)), hand.between(0.35, 0.46))


def side_table(hand: Stagehand) -> Footprint:
    return table(hand, (hand.between(0.35, 0.55),) * 2, hand.between(0.45, 0.72))


def desk(hand: Stagehand) -> Footprint:
    size = table(hand, (hand.between(1.3, 2), hand.between(0.6, 0.8)), 0.74)
    if hand.chance(0.6):
        with hand.at(hand.between(-0.4, 0.4), 0, 0.55, turn=180 + hand.between(-30, 30)):
            chair(hand, hand.palette.paint())
    return size


def dining_set(hand: Stagehand) -> Footprint:
    width, depth = table(hand, (hand.between(1, 2.2), hand.between(0.8, 1.1)), 0.75)
    material, count = (
        hand.rng.choice([hand.palette.wood, hand.palette.paint, hand.palette.cloth])(),
        round(width / 0.7),
    )
    for n, side in product(range(count), (-1, 1)):
        if hand.chance(0.8):
            with hand.at(
                0.62 * (n - (count - 1) / 2),
                0,
                side * (depth / 2 + 0.12),
                turn=90 + 90 * side + hand.between(-12, 12),
            ):
                chair(hand, material)
    return width, depth + 0.7


def chair(hand: Stagehand, material: Material | None = None) -> Footprint:
    material, thick = material or hand.palette.paint(0.5), hand.between(0.03, 0.08)
    hand.add(block(0.45, thick, 0.44, 0.03), material, (0, 0.47 - thick, 0), Surface.SEAT)
    legs(hand, 0.44, 0.42, 0.44, hand.palette.wood())
    back = hand.between(0.12, 0.4)
    with hand.at(y=0.45, z=-0.2, lean=-9):
        hand.add(block(0.44, back, 0.035, 0.017), material, (0, 0.4 - back, 0))
        for x in (-0.19, 0.19):
            hand.add(block(0.025, 0.38, 0.025), material, (x, 0, 0))
    return 0.5, 0.5


def pouffe(hand: Stagehand) -> Footprint:
    width, rise = hand.rng.choice([0.45, 0.6, 1.2]), hand.rng.choice([0.02, 0.3])
    hand.add(
        block(width, 0.45 - rise, 0.45, 0.06), hand.palette.cloth(), (0, rise, 0), Surface.SEAT
    )
    legs(hand, width, 0.42, rise + 0.02, hand.palette.wood())
    return width, 0.45


def cushion(hand: Stagehand, x: float, y: float, z: float, width: float = 0.44) -> None:
    mesh = block(width, hand.between(0.34, 0.45), 0.15, 0.075)
    hand.add(
        mesh,
        hand.palette.cloth(),
        (x, y, z),
        lean=-hand.between(12, 35),
        turn=hand.between(-15, 15),
    )


def sofa(hand: Stagehand, seats: int | None = None) -> Footprint:
    seats, cloth = seats or hand.rng.randint(2, 3), hand.palette.cloth()
    each, arm, rise, soft = (
        hand.between(0.55, 0.75),
        hand.between(0.08, 0.22),
        hand.between(0.04, 0.2),
        hand.between(0.03, 0.09),
    )
    width, back = seats * each + 2 * arm, hand.between(0.36, 0.52)
    legs(hand, width - 0.08, 0.78, rise + 0.02, hand.palette.wood())
    hand.add(block(width, 0.31 - rise, 0.85, 0.02), cloth, (0, rise, 0))
    hand.add(block(width, back + 0.08, 0.14, soft), cloth, (0, 0.27, -0.36))
    arms = block(arm, hand.between(0.52, 0.68) - rise, 0.86, soft)
    for side in (-1, 1):
        hand.add(arms, cloth, (side * (width - arm) / 2, rise, 0))
    for n in range(seats):
        x = each * (n - (seats - 1) / 2)
        hand.add(block(each, 0.15, 0.7, soft), cloth, (x, 0.3, 0.1), Surface.SEAT)
        hand.add(block(each, back, 0.17, 0.07), cloth, (x, 0.43, -0.21), lean=-10)
        if hand.chance(0.45):
            cushion(hand, x + hand.between(-0.1, 0.1), 0.45, 0)
    return width, 0.88


def armchair(hand: Stagehand) -> Footprint:
    return sofa(hand, 1)


def bed(hand: Stagehand) -> Footprint:
    width, top, frame = (
        hand.between(1.4, 1.9),
        hand.between(0.5, 0.65),
        hand.rng.choice([hand.palette.wood, hand.palette.cloth])(),
    )
    hand.add(block(width + 0.06, 0.28, 2.05, 0.02), frame, (0, 0.05, 0))
    hand.add(block(width + 0.1, hand.between(0.95, 1.4), 0.08, 0.03), frame, (0, 0, -1.02))
    hand.add(
        block(width + 0.08, top - 0.2, 2.04, 0.11),
        hand.palette.cloth(),
        (0, 0.2, 0.03),
        Surface.SEAT,
    )
    if hand.chance(0.6):
        hand.add(
            block(width + 0.11, top - 0.26, hand.between(0.5, 1), 0.11),
            hand.palette.cloth(),
            (0, 0.275, 0.45),
            Surface.SEAT,
        )
    for side in (-1, 1):
        cushion(hand, side * width / 4, top - 0.03, -0.75, 0.68)
        if hand.chance(0.6):
            cushion(hand, side * width / 5, top - 0.03, -0.55)
        with hand.at(side * (width / 2 + 0.33), 0, -0.8):
            cabinet(hand, (0.45, 0.4), 0.55)
            with hand.at(y=0.55, z=-0.06):
                props.lamp(hand)
    return width + 1.1, 2.1


def fronts(hand: Stagehand, size: Footprint, height: float, material: Material) -> None:
    """A carcass with doors or drawers, and their handles."""
    (width, depth), handle = size, hand.palette.metal()
    columns, rows = max(1, round(width / 0.55)), hand.rng.choice([1, 1, 2, 3])
    hand.add(block(width, height, depth - 0.02), material, (0, 0, -0.01))
    for column, row in product(range(columns), range(rows)):
        x, y = width * ((column + 0.5) / columns - 0.5), height * row / rows
        hand.add(
            block(width / columns - 0.01, height / rows - 0.01, 0.02),
            material,
            (x, y + 0.005, depth / 2 - 0.005),
        )
        hand.add(block(0.14, 0.012, 0.02), handle, (x, y + 0.8 * height / rows, depth / 2 + 0.015))


def cabinet(
    hand: Stagehand, size: Footprint | None = None, height: float | None = None
) -> Footprint:
    size, height = size or (hand.between(0.8, 1.8), 0.45), height or hand.between(0.5, 0.95)
    material, rise = (
        hand.rng.choice([hand.palette.wood, hand.palette.paint])(),
        hand.between(0.03, 0.18),
    )
    legs(hand, *size, rise, material)
    with hand.at(y=rise):
        fronts(hand, size, height - rise - 0.02, material)
    slab(hand, (size[0] + 0.02, size[1] + 0.02), height, material)
    return size


def counter(hand: Stagehand, size: Footprint, material: Material, top: Material) -> Footprint:
    hand.add(block(size[0] - 0.04, 0.1, size[1] - 0.12), props.BLACK)
    with hand.at(y=0.1):
        fronts(hand, size, 0.78, material)
    slab(hand, (size[0] + 0.04, size[1] + 0.06), 0.91, top)
    return size


def kitchen(hand: Stagehand) -> Footprint:
    """A run of units along the wall, and often an island before it."""
    width, material, top = (
        hand.between(2, 3.6),
        hand.rng.choice([hand.palette.wood, hand.palette.paint, hand.palette.paint])(),
        hand.palette.top(),
    )
    counter(hand, (width, 0.6), material, top)
    if hand.chance(0.8):
        with hand.at(y=1.45, z=-0.13):
            fronts(hand, (width, 0.35), 0.75, material)
    with hand.at(width / 2 + 0.36):
        fronts(hand, (0.66, 0.62), 2.2, hand.rng.choice([material, hand.palette.metal()]))
    if hand.chance(0.65):
        with hand.at(hand.between(-0.5, 0.5), 0, 1.9, turn=hand.rng.choice([0, 0, 90])):
            counter(hand, (hand.between(1.3, 2.2), 0.9), material, top)
            for x in (-0.35, 0.35) if hand.chance(0.6) else ():
                with hand.at(x, 0, 0.75):
                    hand.add(rod(0.18, 0.05), hand.palette.paint(), (0, 0.64, 0), Surface.SEAT)
                    legs(hand, 0.32, 0.32, 0.65, hand.palette.metal())
    return width + 1.4, 0.62


def shelves(hand: Stagehand) -> Footprint:
    width, material, standing = (
        hand.between(0.7, 1.3),
        hand.rng.choice([hand.palette.wood, hand.palette.paint])(),
        hand.chance(0.5),
    )
    levels = (
        [0.1 + 0.4 * n for n in range(5)]
        if standing
        else [hand.between(0.95, 1.15) + 0.42 * n for n in range(2)]
    )
    for level in levels:
        hand.add(block(width, 0.035, 0.28), material, (0, level - 0.035, 0), Surface.TABLE)
        with hand.at(y=level):
            props.scatter(hand, 0.9 * width, 0.1, hand.rng.randint(1, 3), props.SHELVED)
    for side in (-1, 1) if standing else ():
        hand.add(block(0.025, 1.75, 0.29), material, (side * width / 2, 0, 0))
    return width, 0.28


def house_plant(hand: Stagehand) -> Footprint:
    props.plant(hand, hand.between(0.7, 1.7))
    return 0.6, 0.6


def floor_lamp(hand: Stagehand) -> Footprint:
    props.lamp(hand, hand.between(1.4, 1.75))
    return 0.45, 0.45


MAIN: list[Piece] = [
    sofa,
    sofa,
    armchair,
    bed,
    kitchen,
    kitchen,
    desk,
    dining_set,
    cabinet,
    shelves,
]
BESIDE: list[Piece] = [
    side_table,
    house_plant,
    house_plant,
    floor_lamp,
    armchair,
    chair,
    cabinet,
    shelves,
]
LOOSE: list[Piece] = [coffee_table, coffee_table, armchair, pouffe, dining_set, side_table]
