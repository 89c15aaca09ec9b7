"""From a depth frame's cells back to its pixels, with exact edges."""

import numpy as np

from tagmask.jit import kernel
from tagmask.scene import Camera
from tagmask.segment.facets import Facets
from tagmask.segment.surfels import Surfels


def pixel_facets(
    depth: np.ndarray, camera: Camera, grid: np.ndarray, side: int, surfels: Surfels, facets: Facets
) -> np.ndarray:
    """(H, W) int32: the facet of each pixel, or -1 where it has no depth.

    Near a border, a pixel goes to whichever of the surfels around it best explains its own point.
    """
    x = ((np.arange(camera.width) - camera.cx) / camera.fx).astype(np.float32)
    y = ((np.arange(camera.height) - camera.cy) / camera.fy).astype(np.float32)
    padded = np.pad(grid, 1, constant_values=-1)
    return _assign(depth, x, y, padded, side, facets.labels, surfels.points, facets.normals)


@kernel
def _assign(
    depth: np.ndarray,
    ray_x: np.ndarray,
    ray_y: np.ndarray,
    grid: np.ndarray,
    side: int,
    labels: np.ndarray,
    points: np.ndarray,
    normals: np.ndarray,
) -> np.ndarray:
    owners = np.full(depth.shape, -1, np.int32)
    around = np.empty(9, np.int32)
    for row in range(grid.shape[0] - 2):
        for column in range(grid.shape[1] - 2):
            if grid[row + 1, column + 1] < 0:
                continue
            own, count, mixed = labels[grid[row + 1, column + 1]], 0, False
            for cell in range(9):
                surfel = grid[row + cell // 3, column + cell % 3]
                if surfel >= 0:
                    around[count] = surfel
                    count += 1
                    mixed |= labels[surfel] != own
            for y in range(row * side, min(row * side + side, depth.shape[0])):
                for x in range(column * side, min(column * side + side, depth.shape[1])):
                    z = depth[y, x]
                    if not z > 0:
                        continue
                    owners[y, x], least = own, np.inf
                    for index in range(count if mixed else 0):
                        surfel = around[index]
                        facet = labels[surfel]
                        dx, dy = ray_x[x] * z - points[surfel, 0], ray_y[y] * z - points[surfel, 1]
                        dz = z - points[surfel, 2]
                        height = dx * normals[facet, 0] + dy * normals[facet, 1] + dz * normals[facet, 2]
                        cost = 4 * height * height + dx * dx + dy * dy + dz * dz
                        if cost < least:
                            owners[y, x], least = facet, cost
    return owners
