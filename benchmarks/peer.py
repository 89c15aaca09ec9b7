"""The short script that a user would otherwise write: transformers DINOv2-small and a linear classifier.

python -m benchmarks.peer train MODEL DATA... [--bfloat16]
python -m benchmarks.peer predict MODEL OUT IMAGE... [--bfloat16]
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

TOKENS = 900
TOKENS_KEPT = 150  # of each photo, for the classifier
ACTIVATION_THRESHOLD = 0.4


@cache
def backbone(bfloat16: bool) -> torch.nn.Module:
    return AutoModel.from_pretrained(
        "facebook/dinov2-small", dtype=torch.bfloat16 if bfloat16 else torch.float32
    )


@torch.inference_mode()
def tokens(image: Image.Image, bfloat16: bool = False) -> np.ndarray:
    """(rows, columns, 384)"""
    rows = max(1, round((TOKENS * image.height / image.width) ** 0.5))
    columns = round(TOKENS / rows)
    pixels = np.asarray(image.convert("RGB").resize((columns * 14, rows * 14), Image.Resampling.BICUBIC))
    batch = (torch.tensor(pixels) / 255 - torch.tensor([0.485, 0.456, 0.406])) / torch.tensor(
        [0.229, 0.224, 0.225]
    )
    model = backbone(bfloat16)
    hidden = model(batch.permute(2, 0, 1)[None].to(model.dtype)).last_hidden_state
    return hidden[0, 1:].float().numpy().reshape(rows, columns, -1)


def fit_masks(grids: list[np.ndarray], masks: list[Image.Image], classes: int) -> np.ndarray:
    """(385, classes) weights of a softmax regression on tokens; the last row is the bias."""
    from sklearn.linear_model import LogisticRegression

    rng = np.random.default_rng(0)
    features, labels = [], []
    for grid, mask in zip(grids, masks, strict=True):
        values = np.asarray(mask.resize(grid.shape[1::-1], Image.Resampling.NEAREST)).ravel()
        rows = rng.permutation(np.flatnonzero(values != 255))[:TOKENS_KEPT]
        features.append(grid.reshape(len(values), -1)[rows])
        labels.append(values[rows])
    fitted = LogisticRegression(C=0.01).fit(np.vstack(features, dtype=np.float32), np.hstack(labels))
    weights = np.zeros((fitted.n_features_in_ + 1, classes), np.float32)
    weights[-1] = -1e4
    weights[:, fitted.classes_] = np.vstack([fitted.coef_.T, fitted.intercept_])
    return weights


def fit_tags(grids: list[np.ndarray], tags: np.ndarray) -> np.ndarray:
    """As `fit_masks`, from a logistic regression of each column of `tags` on the mean token."""
    from sklearn.linear_model import LogisticRegression

    means = np.stack([grid.mean(axis=(0, 1), dtype=np.float32) for grid in grids])
    weights = np.zeros((means.shape[1] + 1, tags.shape[1]), np.float32)
    for label in np.flatnonzero(tags.any(axis=0)):
        fitted = LogisticRegression(class_weight="balanced", max_iter=500).fit(means, tags[:, label])
        weights[:, label] = [*fitted.coef_[0], *fitted.intercept_]
    return weights


def linear_mask(grid: np.ndarray, weights: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return _upsampled(grid @ weights[:-1] + weights[-1], size)


def activation_mask(
    grid: np.ndarray, weights: np.ndarray, size: tuple[int, int], background: bool
) -> np.ndarray:
    """Class activation maps of the classes that the photo is judged to hold."""
    maps = grid.astype(np.float32) @ weights[:-1]
    presence = maps.mean(axis=(0, 1)) + weights[-1]
    present = presence > 0 if background else presence >= min(0, presence.max())
    maps = np.where(present, maps / np.maximum(maps.max(axis=(0, 1)), 1e-9), -9)
    if background:
        maps[..., 0] = ACTIVATION_THRESHOLD
    return _upsampled(maps, size)


def _upsampled(scores: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    batch = torch.tensor(scores, dtype=torch.float32).permute(2, 0, 1)[None]
    large = torch.nn.functional.interpolate(batch, size[::-1], mode="bilinear")
    return large[0].max(dim=0).indices.numpy().astype(np.uint8)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("command", choices=["train", "predict"])
    parser.add_argument("model", type=Path)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--bfloat16", action="store_true")
    options = parser.parse_args()
    if options.command == "train":
        photos = [photo for folder in options.paths for photo in sorted(folder.glob("images/*"))]
        grids = [tokens(Image.open(photo), options.bfloat16) for photo in photos]
        masks = [Image.open(photo.parent.parent / "masks" / f"{photo.stem}.png") for photo in photos]
        classes = (options.paths[0] / "classes.txt").read_text().splitlines()
        np.save(options.model, fit_masks(grids, masks, len(classes)))
    else:
        weights, (out, *photos) = np.load(options.model), options.paths
        out.mkdir(exist_ok=True)
        for photo in photos:
            image = Image.open(photo)
            mask = linear_mask(tokens(image, options.bfloat16), weights, image.size)
            Image.fromarray(mask).save(out / f"{photo.stem}.png")


if __name__ == "__main__":
    main()
