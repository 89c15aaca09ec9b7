"""The order of the steps that outline a scene: encode, classify, separate, refine."""

from collections.abc import Sequence

import numpy as np

from tagmask.combine.outlining import outline
from tagmask.errors import InputError
from tagmask.labels import Labels, background_index
from tagmask.nn.sam2 import SAM_WEIGHTS
from tagmask.prediction import Prediction
from tagmask.recipes.default.features import WORKING_PIXELS, Encoder, FeatureMap
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.infer.confidence import calibrated
from tagmask.recipes.default.infer.probability_map import spread_tokens
from tagmask.recipes.default.infer.separating import separate
from tagmask.recipes.default.snapping.snapper import LOSS, Snapper, wants_sam
from tagmask.run.cache import SceneCache
from tagmask.scene import Scene, capped_shape


def predict(scene: Scene, heads: Heads, encoder: Encoder, prior: Labels, cached: SceneCache) -> Prediction:
    """Use all that both the scene and the model have."""
    if scene.kind == "cloud" or (scene.kind == "rgbd" and not heads.has("photo")):
        return calibrated(_predict_cloud(scene, heads, prior, cached), heads.state, prior)
    if not heads.has("photo"):
        raise InputError("the model learned from clouds, so it needs depth or a cloud, not a plain photo")
    encoded = encoder(lambda: scene, cached, None if prior else heads.worth_seeing)
    found = outline_picture(scene, encoded, heads, prior, cached)
    if scene.kind != "photo" or not wants_sam(heads, encoder.quality, prior) or SAM_WEIGHTS.missing(LOSS):
        return found
    snapper = Snapper(scene, encoded, found, heads, encoder.quality, cached)
    return snapper.snap() if heads.has_decoder else snapper.cut()[0]


def outline_picture(
    scene: Scene, encoded: FeatureMap, heads: Heads, prior: Labels, cached: SceneCache
) -> Prediction:
    """What the model itself makes of an encoded photo or frame."""
    logits = heads.logits("photo", encoded.tokens, prior)
    if scene.kind == "photo" and heads.has_decoder and not _is_settled(prior, heads.classes):
        return _decode(scene, encoded, logits, heads, prior)
    return calibrated(_vote(scene, encoded, logits, heads, prior, cached), heads.state, prior)


def _is_settled(prior: Labels, classes: Sequence[str]) -> bool:
    """Whether the prior gives every pixel its class and its object, which leaves a decoder nothing to do."""
    if (instances := prior.drawn_instances()) is None or (mask := prior.drawn(classes)) is None:
        return False
    return bool(((instances > 0) | (mask == background_index(classes))).all())


def _decode(scene: Scene, encoded: FeatureMap, logits: np.ndarray, heads: Heads, prior: Labels) -> Prediction:
    found = separate(scene.rgb, encoded, logits, heads, prior)
    prediction = outline(
        scene,
        found.regions,
        found.probabilities,
        heads.classes,
        prior=prior,
        parts=found.parts,
        labelling=found.labelling,
        clean=False,
    )
    return found.scored(calibrated(prediction, heads.state, prior), prior)


def _vote(
    scene: Scene, encoded: FeatureMap, logits: np.ndarray, heads: Heads, prior: Labels, cached: SceneCache
) -> Prediction:
    classes = heads.classes
    probability_map = spread_tokens(
        encoded, logits, heads.state.get("photo.gains"), heads.allowed(prior), heads.params.infer
    )
    if scene.kind == "photo":
        regions, probabilities = probability_map.on_atoms(
            capped_shape(scene.shape, max(WORKING_PIXELS, encoded.fine[..., 0].size)), len(classes)
        )
        return outline(scene, regions, probabilities, classes, prior=prior)

    from tagmask.recipes.default.geometry import find_geometry
    from tagmask.recipes.default.infer.frames import join

    geometry = find_geometry(lambda: scene, cached)
    solids = (
        heads.classify_solids("solid", geometry.with_tokens(encoded), prior) if heads.has("solid") else None
    )
    regions, probabilities, parts = join(probability_map, geometry, solids, len(classes))
    return outline(scene, regions, probabilities, classes, prior=prior, parts=parts)


def _predict_cloud(scene: Scene, heads: Heads, prior: Labels, cached: SceneCache) -> Prediction:
    from tagmask.recipes.default.geometry import OBJECTS, find_geometry
    from tagmask.recipes.default.infer.frames import vote_solids

    if not heads.has("cloud"):
        raise InputError("the model learned from plain photos, so it cannot outline a cloud")
    geometry = find_geometry(lambda: scene, cached)
    probabilities = vote_solids(
        geometry, *heads.classify_solids("cloud", geometry.with_voxels(lambda: scene, cached), prior)
    )
    parts = geometry.regions.partition(OBJECTS)
    return outline(scene, geometry.regions, probabilities, heads.classes, prior=prior, parts=parts)
