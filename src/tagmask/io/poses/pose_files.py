"""Pose files: a matrix in text, TUM's `groundtruth.txt`, and BOP's `scene_camera.json`."""

import re
from pathlib import Path

import numpy as np

from tagmask.errors import InputError
from tagmask.io.poses.timeline import Timeline
from tagmask.io.text import read_json, read_text


def read_matrix(path: Path) -> np.ndarray | None:
    """A (4, 4) or (3, 4) matrix, written row by row. `None` if it is not finite, as marks a lost frame."""
    values = [value for _, row in _rows(path) for value in row]
    if len(values) not in (12, 16):
        raise InputError(f"holds {len(values)} numbers, not the 16 of a 4x4 camera-to-world matrix", path)
    return np.reshape(values, (-1, 4)) if np.isfinite(values).all() else None


def read_tum_trajectory(path: Path) -> Timeline:
    """Lines of `timestamp tx ty tz qx qy qz qw`."""
    rows = _rows(path)
    for line, row in rows:
        if len(row) != 8:
            raise InputError("a line must be: timestamp tx ty tz qx qy qz qw", path, line)
        if abs(np.linalg.norm(row[4:]) - 1) > 0.02:
            raise InputError("the pose is not rigid: its quaternion does not have length 1", path, line)
    return Timeline([row for _, row in rows])


def read_bop_poses(path: Path) -> dict[int, np.ndarray]:
    """By image number, camera-to-world in metres. The file has world-to-camera in millimetres."""
    cameras, poses = read_json(path), {}
    try:
        for number, camera in cameras.items():
            if "cam_R_w2c" in camera:
                rotation = np.array(camera["cam_R_w2c"], float).reshape(3, 3).T
                position = -rotation @ np.array(camera["cam_t_w2c"], float).reshape(3) / 1000
                poses[int(number)] = np.column_stack([rotation, position])
    except AttributeError, KeyError, TypeError, ValueError:
        raise InputError("each cam_R_w2c must have 9 numbers, and a cam_t_w2c with 3", path) from None
    return poses


def _rows(path: Path) -> list[tuple[int, list[float]]]:
    """The number and the values of each line that is not blank or a comment."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := re.findall(r"[^\s,;\[\]]+", line.partition("#")[0]):
            try:
                rows.append((number, [float(word) for word in words]))
            except ValueError:
                raise InputError("a line must hold only numbers", path, number) from None
    return rows
