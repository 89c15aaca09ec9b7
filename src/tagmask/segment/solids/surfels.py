"""Surfels: the small oriented surface samples that depth frames and clouds are both reduced to."""

from dataclasses import dataclass

import numpy as np

# No real surface is flatter than this, in metres, whatever the sensor.
LEAST_NOISE = 0.0005


@dataclass(frozen=True, eq=False)
class Surfels:
    """A graph of N surface samples. Lengths are float32 metres, in the scene's frame.

    Attributes
    ----------
    points, normals : (N, 3). Normals have unit length.
    colours : (N, 3) uint8, all zero for a cloud without colour.
    neighbours : (N, K) int32, with -1 for none. A neighbour may lie across a jump or a hole.
    spacing : (N,) the distance between samples on a surface that faces the sensor.
    area : (N,) the square metres that each stands for.
    noise : (N,) how far a sample of a true plane strays from it, as a standard deviation.
    wobble : (N,) how far its normal strays, in radians.
    roughness : (N,) how far its neighbourhood is from flat, in multiples of what noise explains.
    """

    points: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    neighbours: np.ndarray
    spacing: np.ndarray
    area: np.ndarray
    noise: np.ndarray
    wobble: np.ndarray
    roughness: np.ndarray

    def __len__(self) -> int:
        return len(self.points)
