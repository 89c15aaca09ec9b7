"""Procedural textures. Each is a (SIDE, SIDE, 3) uint8 picture, stretched over a face."""

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

SIDE = 256
_V, _U = (np.indices((SIDE, SIDE), np.float32) + 0.5) / SIDE


def paint(colour: str, mottle: float = 0.02, cells: int = 24) -> np.ndarray:
    """One colour, a little uneven."""
    return _shaded(colour, 1 + mottle * _noise(cells, cells))


def wood(colour: str, planks: int) -> np.ndarray:
    plank = (_V * planks).astype(int)
    tone = np.random.default_rng(planks).uniform(0.92, 1.06, planks)[plank]
    return _shaded(colour, tone + 0.04 * _noise(128, 5) - 0.15 * (_V * SIDE % (SIDE / planks) < 1))


def checks(first: str, second: str, count: int) -> np.ndarray:
    return _blend(first, second, ((_U * count).astype(int) + (_V * count).astype(int)) % 2)


def stripes(colours: list[str], across: bool = False) -> np.ndarray:
    """Upright stripes of equal width, or bands if `across`."""
    table = np.array([ImageColor.getrgb(colour) for colour in colours], np.uint8)
    return table[((_V if across else _U) * len(colours)).astype(int)]


def dots(ground: str, ink: str, count: int) -> np.ndarray:
    return _blend(ground, ink, (0.3 - np.hypot(_U * count % 1 - 0.5, _V * count % 1 - 0.5)) * SIDE / count)


def lid(colour: str) -> np.ndarray:
    """The end of a can, with its pressed rings."""
    radius = 2 * np.hypot(_U - 0.5, _V - 0.5)
    return _shaded(colour, 0.95 + 0.1 * np.cos(radius * 28) * (radius > 0.55))


def seams(ground: str, ink: str, swing: float, meridians: int = 0) -> np.ndarray:
    """A ball with a seam that swings about its equator, and others from pole to pole."""
    distance = np.abs(_V - 0.5 - swing * np.sin(2 * np.pi * _U))
    if meridians:
        distance = np.minimum(distance, np.abs(_U * meridians % 1 - 0.5) / meridians * np.sin(np.pi * _V))
    return _blend(ground, ink, (0.016 - distance) * SIDE)


def packaging(title: str, ground: str, ink: str, accent: str, motif: str, aspect: float) -> np.ndarray:
    """A printed face whose width is `aspect` times its height: a title over a motif."""
    width, height = round(320 * aspect**0.5), round(320 / aspect**0.5)
    face = Image.new("RGB", (width, height), ground)
    draw = ImageDraw.Draw(face)
    x, y, radius = width / 2, 0.66 * height, min(0.36 * width, 0.22 * height)
    if motif == "disc":
        draw.circle((x, y), radius, accent, ink, 5)
        for angle in np.arange(7) * 2 * np.pi / 7:
            draw.circle((x + radius * np.cos(angle) / 2, y + radius * np.sin(angle) / 2), radius / 6, ground)
    elif motif == "wave":
        crest = [(width * t, y + 0.07 * height * np.sin(2 * np.pi * t)) for t in np.linspace(0, 1, 40)]
        draw.polygon(crest + [(u, v + 0.16 * height) for u, v in reversed(crest)], accent)
    elif motif == "half":
        draw.rectangle((0, height / 2, width, height), accent)
        draw.circle((x, height / 2), radius / 2, "#d9a928")
    else:
        draw.regular_polygon((x, y, 1.15 * radius), 4, 45, accent)
        draw.regular_polygon((x, y, 0.6 * radius), 4, 45, ink)
    font = ImageFont.load_default(min(0.24 * height, 1.25 * width / len(title)))
    draw.text((x, 0.25 * height), title, ink, font, "mm", stroke_width=2)
    return np.asarray(face.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def abstract_art(seed: int) -> np.ndarray:
    """A framed picture."""
    colours = np.random.default_rng(seed).integers(60, 230, (3, 4, 3), np.uint8)
    picture = cv2.resize(colours, (SIDE - 40, SIDE - 40), interpolation=cv2.INTER_CUBIC)
    mounted = np.pad(picture, ((13, 13), (13, 13), (0, 0)), constant_values=240)
    return np.pad(mounted, ((7, 7), (7, 7), (0, 0)), constant_values=45)


def _noise(rows: int, columns: int) -> np.ndarray:
    coarse = np.random.default_rng([rows, columns]).standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _shaded(colour: str, gain: np.ndarray) -> np.ndarray:
    return (gain[..., None] * np.array(ImageColor.getrgb(colour), np.float32)).clip(0, 255).astype(np.uint8)


def _blend(first: str, second: str, share: np.ndarray) -> np.ndarray:
    low, high = (np.array(ImageColor.getrgb(colour), np.float32) for colour in (first, second))
    return (low + share.clip(0, 1)[..., None] * (high - low)).astype(np.uint8)
