"""What a user would otherwise write for names alone: SAM's proposals, named by SigLIP 2's crops."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from PIL import Image
from transformers import AutoTokenizer, SiglipModel

from benchmarks.peer_sam import SIDE, network, prepared
from tagmask.nn.siglip2 import TEXT_TOKENS, WEIGHTS
from tagmask.recipes.default.names.texts import COMMON_WORDS, class_text

POINTS = 16  # along each side
# SAM's automatic mask generator keeps masks by these two scores, and drops those that repeat another.
LEAST_IOU, LEAST_STABILITY, MOST_OVERLAP = 0.8, 0.9, 0.7
MOST_MASKS = 40
MARGIN = 1.2  # of a crop, around its mask's box
OTHERS = COMMON_WORDS[: COMMON_WORDS.index("person")]  # tagmask's own words for surroundings


@cache
def siglip() -> SiglipModel:
    return SiglipModel.from_pretrained(WEIGHTS.source, revision=WEIGHTS.revision).eval()


@cache
@torch.inference_mode()
def text_embeddings(names: tuple[str, ...]) -> torch.Tensor:
    tokenizer = AutoTokenizer.from_pretrained(WEIGHTS.source, revision=WEIGHTS.revision)
    words = [class_text(name, {}) for name in names]
    texts = [f"a photo of a {word}." for word in (*words, *(w for w in OTHERS if w not in words))]
    ids = tokenizer(texts, padding="max_length", max_length=TEXT_TOKENS, return_tensors="pt")["input_ids"]
    return torch.nn.functional.normalize(siglip().text_model(ids).pooler_output)


@torch.inference_mode()
def proposals(rgb: np.ndarray) -> np.ndarray:
    """(n, H, W) bool, the largest first."""
    sam, along = network(False), (torch.arange(POINTS) + 0.5) * SIDE / POINTS
    embeddings, found, scores = sam.get_image_embeddings(prepared(rgb)), [], []
    for points in torch.cartesian_prod(along, along).split(POINTS):
        answer = sam(image_embeddings=embeddings, input_points=points[None, :, None])
        logits, ious = answer.pred_masks[0].flatten(0, 1), answer.iou_scores.flatten()
        stability = (logits > 1).sum((1, 2)) / (logits > -1).sum((1, 2)).clamp(1)
        good = (ious > LEAST_IOU) & (stability > LEAST_STABILITY)
        found.append(logits[good])
        scores.append(ious[good])
    logits = torch.cat(found)[torch.cat(scores).argsort(descending=True)]
    inside = (logits[:, ::2, ::2] > 0).flatten(1).float()
    shared, areas, kept = inside @ inside.T, inside.sum(1), []
    for n in range(len(logits)):
        if areas[n] and (shared[n, kept] / (areas[n] + areas[kept] - shared[n, kept]) < MOST_OVERLAP).all():
            kept.append(n)
    if not kept:
        return np.zeros((0, *rgb.shape[:2]), bool)
    largest = logits[kept][areas[kept].argsort(descending=True)[:MOST_MASKS]]
    return (torch.nn.functional.interpolate(largest[None], rgb.shape[:2], mode="bilinear")[0] > 0).numpy()


@torch.inference_mode()
def named_mask(rgb: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(H, W) uint8: 0 for background, and the names from 1. A pixel takes the name that fits best."""
    mask, best = np.zeros(rgb.shape[:2], np.uint8), np.full(rgb.shape[:2], -1.0)
    for inside in (each for each in proposals(rgb) if each.any()):
        low, high = (corner(np.argwhere(inside)[:, ::-1], axis=0) for corner in (np.min, np.max))
        centre, reach = (low + high) / 2, MARGIN * (high - low + 1).max() / 2
        # The rest is greyed, or the ground around a thing would take its name.
        shown = Image.fromarray(np.where(inside[..., None], rgb, np.uint8(128)))
        crop = np.array(shown.crop((*(centre - reach), *(centre + reach + 1))).resize((224, 224)))
        pixels = (torch.tensor(crop) / 127.5 - 1).permute(2, 0, 1)[None]
        seen = torch.nn.functional.normalize(siglip().vision_model(pixels).pooler_output)[0]
        fit, word = (text_embeddings(tuple(names)) @ seen).max(0)
        wins = inside & (float(fit) > best)
        mask[wins], best[wins] = word + 1 if word < len(names) else 0, fit
    return mask
