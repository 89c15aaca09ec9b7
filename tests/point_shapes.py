"""Small clouds whose geometry is known exactly, in metres, with z up."""

import numpy as np


def sheet(corner, first, second, step=0.005):
    """A rectangle from `corner`, along two edge vectors."""
    u, v = (np.linspace(0, 1, round(np.linalg.norm(edge) / step) + 1) for edge in (first, second))
    return (np.add(corner, u[:, None, None] * first) + v[:, None] * second).reshape(-1, 3)


def block(corner, size, step=0.005):
    """The top and four sides of an upright box."""
    x, y, z = np.diag(size)
    faces = [(z, x, y), (0, x, z), (y, x, z), (0, y, z), (x, y, z)]
    return np.concatenate([sheet(np.add(corner, shift), *edges, step) for shift, *edges in faces])


def ball(centre, radius, count):
    heights, turns = np.linspace(-1, 1, count), np.arange(count) * np.pi * (3 - 5**0.5)
    ring = np.sqrt(1 - heights**2)
    return centre + radius * np.column_stack([ring * np.cos(turns), ring * np.sin(turns), heights])


def joined(*parts):
    """One cloud, and the part that each point came from."""
    return np.concatenate(parts), np.arange(len(parts)).repeat([len(part) for part in parts])
