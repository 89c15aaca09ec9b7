"""The rooms: a table in the middle, with floor, walls and furniture around it."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from tagmask.demo import textures
from tagmask.demo.solids import Shape, Solid, Vector, plain

TABLE = (1.15, 0.95, 0.74)
_WALL_HEIGHT = 2.6


@dataclass(frozen=True)
class Room:
    """`shell` is the floor and walls, which cast no shadows. `tint` is the colour of the light."""

    shell: tuple[Solid, ...]
    furniture: tuple[Solid, ...]
    lamps: tuple[Vector, Vector]
    tint: Vector


@cache
def furnished_room(number: int) -> Room:
    """Room 0 is a warm kitchen, and room 1 a cool office. Later ones mix their surfaces."""
    rng = np.random.default_rng(number)
    floors = [textures.checks("#b9b2a4", "#8f897d", 12), textures.wood("#8a6b4d", 28)]
    walls = [textures.paint("#e6dcc6"), textures.stripes(["#b4c3cc", "#c2ced5"] * 14)]
    tables = [textures.wood("#c49a6c", 6), textures.paint("#cbc8c0", 0.025, 96)]
    floor, wall, table = (
        skins[number if number < 2 else rng.integers(2)] for skins in (floors, walls, tables)
    )
    reach = rng.uniform(1.7, 2.1)
    shell = [plain(Shape.BOX, (2 * reach, 2 * reach, 0.1), floor).standing(0, 0, -0.1)]
    furniture = _table(table)
    for quarter in range(4):
        angle = quarter * np.pi / 2
        panel = plain(Shape.BOX, (2 * reach + 0.2, 0.1, _WALL_HEIGHT), wall, 0)
        shell.append(_along_wall(panel, angle, reach + 0.1, 0, 0))
        furniture += _against_wall(rng, angle, reach)
    turn = rng.uniform(0, 2 * np.pi)
    key, fill = ((r * np.cos(turn + a), r * np.sin(turn + a), 8.0) for r, a in ((5.5, 0), (2.5, 2.6)))
    tint = (1.03, 1.0, 0.95) if number % 2 == 0 else (0.96, 0.99, 1.03)
    return Room(tuple(shell), tuple(furniture), (key, fill), tint)


def _table(skin: np.ndarray) -> list[Solid]:
    width, depth, height = TABLE
    leg = plain(Shape.BOX, (0.05, 0.05, height - 0.04), skin)
    legs = [leg.standing(x * (width - 0.15), y * (depth - 0.15), 0) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
    return [plain(Shape.BOX, (width, depth, 0.04), skin, 0.08).standing(0, 0, height - 0.04), *legs]


def _against_wall(rng: np.random.Generator, angle: float, reach: float) -> list[Solid]:
    """A cupboard with a pot on it, a picture, a bin and a crate."""

    def muted() -> str:
        return f"hsl({rng.integers(360)}, {rng.integers(8, 28)}%, {rng.integers(35, 70)}%)"

    drawers = textures.stripes(([muted()] * 14 + ["#3a3632"]) * 3, across=True)
    side = textures.paint(muted())
    cupboard = Solid(Shape.BOX, (rng.uniform(0.7, 1.1), 0.4, rng.uniform(0.45, 0.8)), (side, drawers, side))
    pot = plain(Shape.CAN, (0.16, 0.16, rng.uniform(0.12, 0.3)), textures.paint(muted(), 0.08), 0.3)
    picture = plain(Shape.BOX, (0.6, 0.03, 0.45), textures.abstract_art(int(rng.integers(1000))))
    basket = plain(Shape.CAN, (0.3, 0.3, 0.38), textures.stripes([muted(), muted()] * 8))
    crate = plain(Shape.BOX, (0.4, 0.3, 0.28), textures.wood("#a88a62", 4))
    shift = rng.uniform(-0.3, 0.3)
    return [
        _along_wall(cupboard, angle, reach, shift, 0),
        _along_wall(pot, angle, reach - 0.1, shift + rng.uniform(-0.25, 0.25), cupboard.size[2]),
        _along_wall(picture, angle, reach, shift, 1.15),
        _along_wall(basket, angle, reach - 0.05, shift + 0.8, 0),
        _along_wall(crate, angle, reach - 0.1, shift - 0.85, 0),
    ]


def _along_wall(solid: Solid, angle: float, reach: float, shift: float, height: float) -> Solid:
    """Stand a solid with its back `reach` from the middle of the room."""
    out = reach - solid.size[1] / 2
    cos, sin = np.cos(angle), np.sin(angle)
    return solid.standing(shift * cos - out * sin, shift * sin + out * cos, height, angle)
