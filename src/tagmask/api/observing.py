"""One depth frame's prediction and solids, as fusion takes them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from tagmask.fusion.observation import Observation, observe
from tagmask.model import Model
from tagmask.prediction import Prediction
from tagmask.recipes.default.geometry import OBJECTS, SOLIDS, find_geometry, measure_geometry
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.threads import serial_libraries, threads_per_call
from tagmask.scene import Scene


def predict_and_observe(
    model: Model, scene: Scene, cached: SceneCache, after_backbone: Callable[[], object] = lambda: None
) -> tuple[Prediction, Observation]:
    """Outline a depth frame. Its solids are found once, beside the backbone if a core is spare.

    `after_backbone` is called whenever the solids are asked for. From then on, only one core is busy.
    """
    with serial_libraries, ThreadPoolExecutor(1, "tagmask") as pool:
        solids: Callable[[], Arrays] = cache(partial(cached, SOLIDS, partial(measure_geometry, scene)))
        if threads_per_call() > 1:
            solids = pool.submit(solids).result

        def holding(key: str, compute: Callable[[], Arrays], shared: bool = False) -> Arrays:
            if key != SOLIDS:
                return cached(key, compute, shared)
            after_backbone()
            return solids()

        prediction = model.predict(scene, cached=holding)
        return prediction, observe_solids(scene, prediction, holding)


def observe_solids(scene: Scene, prediction: Prediction | None, cached: SceneCache) -> Observation:
    """A depth frame's segments: the predicted objects, if there are any, and its other solids."""
    with serial_libraries:
        geometry = find_geometry(lambda: scene, cached)
        solids = geometry.site_map(geometry.regions.partition(OBJECTS), scene.shape)
        return observe(scene, prediction, solids, geometry.support)
