"""Finding each frame's pose, in whichever form the data has it."""

from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.discovery.folder_names import COLOUR_FOLDERS
from tagmask.io.discovery.tum import read_listing
from tagmask.io.media.ros.bags import bag_messages, frame_header
from tagmask.io.poses.pose_files import read_bop_poses, read_matrix, read_tum_trajectory
from tagmask.io.poses.transforms import ODOMETRY_TYPE, TF_TYPES, TransformTree, seconds

_FOLDERS = ("poses", "pose")
_TUM_POSES = "groundtruth.txt"
_BOP_POSES = "scene_camera.json"


class GivenPose(NamedTuple):
    """A matrix as it was recorded, not yet checked; its file; and a key that poses in one world share."""

    matrix: np.ndarray
    source: Path | None
    world: Hashable


class PoseLookup:
    """Gives the pose of one record after another, and reads each shared file once.

    Attributes
    ----------
    places : the folders and files of poses that it has come across, whether or not they had the frame.
    """

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = {root if root.is_dir() else root.parent for root in roots}
        self._read: dict[tuple[Any, Path], Any] = {}
        self.places: dict[Path, None] = {}

    def __call__(self, record: Record) -> GivenPose | None:
        """`None` if the data has no pose for the record; an `InputError` if its file is at fault."""
        if not record.files:
            return None
        finders = (self._in_folder, self._beside, self._in_tum, self._in_bop, self._in_bag)
        return next(filter(None, (find(record) for find in finders)), None)

    def _once[Content](self, read: Callable[[Path], Content], path: Path) -> Content:
        if (read, path) not in self._read:
            try:
                self._read[read, path] = read(path)
            except InputError as error:
                self._read[read, path] = error
        if isinstance(content := self._read[read, path], InputError):
            raise InputError(content.problems)
        return content

    def _in_folder(self, record: Record) -> GivenPose | None:
        """poses/ID.txt, in the data folder or in a folder of it that holds the frame."""
        file, parts = record.files[0], record.id.split("/")
        names = [f"{'/'.join(parts[start:])}.txt" for start in range(len(parts))]
        for folder in self._once(self._folders_above, file.parent):
            self.places[folder] = None
            for path in (folder / name for name in names):
                if path.is_file():
                    matrix = read_matrix(path)
                    return None if matrix is None else GivenPose(matrix, path, path.parent)
        return None

    def _folders_above(self, folder: Path) -> list[Path]:
        """The folders of poses within the data, the nearest first. One beside images/ always counts."""
        homes = [home for home in (folder, *folder.parents) if any(map(home.is_relative_to, self._roots))]
        homes += [folder.parent] if folder.name.lower() in COLOUR_FOLDERS else []
        return [home / name for home in homes for name in _FOLDERS if (home / name).is_dir()]

    def _beside(self, record: Record) -> GivenPose | None:
        """ID.pose.txt or ID-pose.txt, as beside ID.color.png."""
        file, name = record.files[0], record.id.rpartition("/")[2]
        for path in (file.with_name(f"{name}{mark}pose.txt") for mark in ".-_"):
            if path.is_file() and (matrix := read_matrix(path)) is not None:
                return GivenPose(matrix, path, path.parent)
        return None

    def _in_tum(self, record: Record) -> GivenPose | None:
        home = record.files[0].parent.parent
        if not all(self._once(Path.is_file, home / name) for name in (_TUM_POSES, "rgb.txt")):
            return None
        self.places[path := home / _TUM_POSES] = None
        time = self._once(read_listing, home / "rgb.txt").get(record.files[0])
        matrix = None if time is None else self._once(read_tum_trajectory, path).at(time)
        return None if matrix is None else GivenPose(matrix, path, path)

    def _in_bop(self, record: Record) -> GivenPose | None:
        file = record.files[0]
        if not file.stem.isdecimal() or not self._once(Path.is_file, path := file.parent.parent / _BOP_POSES):
            return None
        matrix = self._once(read_bop_poses, path).get(int(file.stem))
        return None if matrix is None else GivenPose(matrix, path, path)

    def _in_bag(self, record: Record) -> GivenPose | None:
        if (header := frame_header(record)) is None:
            return None
        path = record.files[0]
        found = self._once(_read_transforms, path).pose(header.frame_id, seconds(header))
        return found and GivenPose(found[1], path, (path, found[0]))


def _read_transforms(path: Path) -> TransformTree:
    return TransformTree(bag_messages(path, (*TF_TYPES, ODOMETRY_TYPE)))
