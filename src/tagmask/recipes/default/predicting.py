"""The order of the steps that outline a photo, a depth frame or a cloud."""

from tagmask.combine.outlining import outline
from tagmask.errors import InputError
from tagmask.labels import Labels
from tagmask.prediction import Prediction
from tagmask.recipes.default.appearance import WORKING_PIXELS, Eye
from tagmask.recipes.default.heads import Heads
from tagmask.recipes.default.photos import spread_tokens
from tagmask.run.cache import Memo
from tagmask.scene import Scene, capped_shape


def predict(scene: Scene, heads: Heads, eye: Eye, prior: Labels, memo: Memo) -> Prediction:
    """Use all that both the scene and the model have."""
    if scene.kind == "cloud" or (scene.kind == "rgbd" and not heads.has("photo")):
        return _predict_cloud(scene, heads, prior, memo)
    if not heads.has("photo"):
        raise InputError("the model learned from clouds, so it needs depth or a cloud, not a plain photo")
    classes = heads.classes
    look = eye(lambda: scene, memo)
    logits = heads.logits("photo", look.features, prior)
    field = spread_tokens(look, logits, heads.state["photo.gains"], heads.allowed(prior))
    if scene.kind == "photo":
        regions, probabilities = field.on_atoms(capped_shape(scene.shape, WORKING_PIXELS), len(classes))
        return outline(scene, regions, probabilities, classes, prior=prior)

    from tagmask.recipes.default.frames import join
    from tagmask.recipes.default.geometry import find_geometry

    geometry = find_geometry(lambda: scene, memo)
    judgement = heads.judge("solid", geometry.with_tokens(look), prior) if heads.has("solid") else None
    regions, probabilities, parts = join(field, geometry, judgement, len(classes))
    return outline(scene, regions, probabilities, classes, prior=prior, parts=parts)


def _predict_cloud(scene: Scene, heads: Heads, prior: Labels, memo: Memo) -> Prediction:
    from tagmask.recipes.default.frames import vote_solids
    from tagmask.recipes.default.geometry import OBJECTS, find_geometry

    if not heads.has("cloud"):
        raise InputError("the model learned from plain photos, so it cannot outline a cloud")
    geometry = find_geometry(lambda: scene, memo)
    probabilities = vote_solids(
        geometry, *heads.judge("cloud", geometry.with_voxels(lambda: scene, memo), prior)
    )
    parts = geometry.regions.partition(OBJECTS)
    return outline(scene, geometry.regions, probabilities, heads.classes, prior=prior, parts=parts)
