"""Tracker: the inventory for a live loop."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from tagmask.api.loading import PathName
from tagmask.api.observing import predict_and_observe
from tagmask.errors import InputError
from tagmask.fusion.agreed_labels import relabel, with_unknown
from tagmask.fusion.association import full_size
from tagmask.fusion.conventions import PoseChecker, checked_pose
from tagmask.fusion.depth_views import DepthView, is_blank
from tagmask.fusion.inventory import Item
from tagmask.fusion.object_map import ObjectMap
from tagmask.fusion.odometry import Fix, Odometry
from tagmask.fusion.video_tracker import VideoTracker
from tagmask.model import Model
from tagmask.prediction import Segmentation
from tagmask.run.cache import no_cache
from tagmask.run.threads import serial_libraries, threads_per_call
from tagmask.scene import Scene

MAX_MAPS = 4


@dataclass(frozen=True, eq=False)
class TrackedFrame(Segmentation):
    """One frame's result. An object keeps its `id` from frame to frame, and `instances` is int32.

    Attributes
    ----------
    pose : (4, 4) camera-to-world in metres; `None` for a photo, and for a frame with no depth.
    map : which world that is: 0 for that of the given poses, and from 1 for estimated ones.
    lost : whether the frame could not be placed among those before. Its objects then get new ids.
    """

    pose: np.ndarray | None = None
    map: int | None = None
    lost: bool = False


class Tracker:
    """Fed one frame after another, it gives objects with steady ids, and keeps their inventory.

    Its memory is bounded however long it runs. Use it from one thread at a time.
    """

    def __init__(self, model: Model | PathName) -> None:
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.classes = with_unknown(self.model.classes)
        self._odometry, self._checker, self._video = Odometry(), PoseChecker(), VideoTracker()
        self._objects = ObjectMap(self.model.classes, max_maps=MAX_MAPS)
        self._map: int | None = None
        self._lost = False

    def update(self, scene: Scene | np.ndarray, pose: ArrayLike | None = None) -> TrackedFrame:
        """Outline the next frame. Without depth, ids come from masks and appearance alone.

        Parameters
        ----------
        scene : a depth frame as `Scene(rgb, depth, camera)`, or an (H, W, 3) uint8 RGB array.
        pose : its (4, 4) camera-to-world matrix in metres, for a camera with x right, y down and z
            forward. Where there is none, it is estimated.

        Raises
        ------
        InputError : if the pose is not rigid, or the frames show that the poses follow another convention.
        """
        scene = scene if isinstance(scene, Scene) else Scene(scene)
        given = None if pose is None else checked_pose(pose)
        if scene.kind == "cloud":
            raise InputError("tracking needs photos or depth frames, not bare clouds")
        if scene.kind == "photo":
            return self._follow_photo(scene)
        if is_blank(scene):
            self._odometry.track(None)
            return self._without_depth(scene)
        with serial_libraries, ThreadPoolExecutor(1, "tagmask") as pool:
            locating = cache(partial(pool.submit, self._locate, scene, given))
            try:
                found, frame = predict_and_observe(
                    self.model, scene, no_cache, locating if threads_per_call() > 1 else lambda: None
                )
            finally:
                # Odometry may have moved on before the prediction failed, and the objects' maps must follow.
                if fix := locating().result():
                    self._move_to(fix, given is not None)
            if fix is None:
                return self._without_depth(scene)
            shown = self._objects.add(frame, fix.pose, fix.map)
            groups = self._objects.objects(tentative=True)
            ids = {part.number: id for id, group in groups.items() for part in group.parts}
            parts = np.union1d(np.unique_values(shown), [0])
            marks = [ids.get(part, 0) for part in parts.tolist()]
            known = {id: (self._objects.name(groups[id]), groups[id].score) for id in marks if id}
            result = relabel(
                scene,
                found,
                full_size(frame, np.array(marks, np.int32)[np.searchsorted(parts, shown)]),
                known,
            )
        return TrackedFrame(**vars(result), pose=fix.pose, map=fix.map, lost=self._lost)

    def items(self) -> list[Item]:
        """Each physical object that the depth frames have shown so far, with the id that it has in them."""
        with serial_libraries:
            return self._objects.items(self._objects.objects())

    def _locate(self, scene: Scene, given: np.ndarray | None) -> Fix | None:
        """`None` if the frame has almost no depth away from edges."""
        view = DepthView(scene)
        if given is not None and view.distance:
            self._checker.check(view, given)
        return self._odometry.track(view, given if view.distance else None)

    def _move_to(self, fix: Fix, is_given: bool) -> None:
        self._note_loss(not is_given and not fix.links and self._map is not None, "the view is not known")
        self._map = fix.map
        for map, motion in fix.absorbed.items():
            self._objects.absorb(map, fix.map, motion)

    def _without_depth(self, scene: Scene) -> TrackedFrame:
        self._note_loss(True, "the frame has almost no depth")
        nothing, void = np.zeros(scene.shape, np.int32), np.full(scene.shape, 255, np.uint8)
        return TrackedFrame(self.classes, void, nothing.astype(np.float32), nothing, [], lost=True)

    def _follow_photo(self, scene: Scene) -> TrackedFrame:
        found = self.model.predict(scene)
        with serial_libraries:
            tracks = self._video.update(scene.rgb, found.instances, found.objects)
            ids = np.zeros(max(tracks, default=0) + 1, np.int32)
            ids[list(tracks)] = [track.id for track in tracks.values()]
            known = {t.id: (t.name, t.votes[t.name] / t.frames) for t in tracks.values()}
            return TrackedFrame(**vars(relabel(scene, found, ids[found.instances], known, least_share=0)))

    def _note_loss(self, lost: bool, cause: str) -> None:
        if lost and not self._lost:
            logging.getLogger("tagmask").warning("tracking is lost: %s", cause)
        self._lost = lost
