"""One scene's result, as the files of an output folder."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from tagmask.io.annotations.masks.mask_images import PALETTE, encode_mask
from tagmask.io.media.clouds.ply import encode_ply
from tagmask.io.media.images import encode_image
from tagmask.io.media.tiff.geotiff import Georeference
from tagmask.prediction import Segmentation, confidence_levels
from tagmask.results.folder import CLOUDS, LAYERS, SEGMENTATIONS
from tagmask.scene import Scene

if TYPE_CHECKING:
    from tagmask.io.media.tiff.tiled_tiff import TiledTiff


def encode_result(
    scene: Scene, outline: Segmentation, ply: bool = False, place: Georeference | None = None
) -> dict[str, bytes]:
    """The content of each file, by its path in the folder. With `ply`, a depth frame gets a cloud too.

    Images are PNG unless that could not hold their `place` on a map, or the IDs of all their objects.
    """
    confidence = confidence_levels(outline.confidence)
    files = {}
    if scene.kind != "cloud" and (place or outline.instances.dtype == np.uint32):
        from tagmask.io.media.tiff.tiled_tiff import TiledTiff

        files = encode_tiffs(
            scene.id, [*map(TiledTiff.of, (outline.mask, confidence, outline.instances))], place
        )
    elif scene.kind != "cloud":
        few = outline.instances.max() < 256
        instances = outline.instances.astype(np.uint8) if few else outline.instances
        images = (encode_mask(outline.mask), _grey_png(confidence), _grey_png(instances))
        files = {f"{folder}/{scene.id}.png": image for folder, image in zip(LAYERS, images, strict=True)}
    if scene.kind == "cloud" or (ply and scene.kind == "rgbd"):
        fields = dict(zip(LAYERS.values(), (outline.mask, confidence, outline.instances), strict=True))
        rgb = scene.rgb if scene.has_colour else None
        files[f"{CLOUDS}/{scene.id}.ply"] = encode_ply(scene.coordinates, rgb, fields)
    return files


def encode_tiffs(scene_id: str, images: Sequence[TiledTiff], place: Georeference | None) -> dict[str, bytes]:
    """The files of a mask, its confidence and its instances."""
    return {
        f"{folder}/{scene_id}.tif": image.encode(place, PALETTE if folder == "masks" else None)
        for folder, image in zip(LAYERS, images, strict=True)
    }


def encode_segmentations(scene_id: str, picture: np.ndarray) -> dict[str, bytes]:
    """The file for an (H, W, 3) picture of a scene's segmentations."""
    return {f"{SEGMENTATIONS}/{scene_id}.jpg": encode_image(Image.fromarray(picture), "JPEG", quality=90)}


def _grey_png(values: np.ndarray) -> bytes:
    import cv2

    # OpenCV's defaults (one filter, run-length coding) are several times as fast as Pillow's fastest.
    return cv2.imencode(".png", values)[1].tobytes()
