"""The short script that a user would otherwise write for boxes: SAM 2.1 tiny in transformers, at 1024."""

from functools import cache

import numpy as np
import torch
from transformers import Sam2Model

from tagmask.nn.sam2 import SAM_WEIGHTS

SIDE = 1024


@cache
def network(bfloat16: bool) -> Sam2Model:
    dtype = torch.bfloat16 if bfloat16 else torch.float32
    return Sam2Model.from_pretrained(SAM_WEIGHTS.source, revision=SAM_WEIGHTS.revision, dtype=dtype).eval()


def prepared(rgb: np.ndarray) -> torch.Tensor:
    """The picture as `Sam2Processor` gives it, which would need torchvision."""
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
    pixels = ((torch.tensor(rgb) / 255 - mean) / spread).permute(2, 0, 1)[None]
    return torch.nn.functional.interpolate(pixels, (SIDE, SIDE), mode="bilinear", antialias=True)


@torch.inference_mode()
def box_masks(rgb: np.ndarray, xyxy: np.ndarray, bfloat16: bool = False) -> np.ndarray:
    """(boxes, H, W) bool."""
    model, resize, pixels = network(bfloat16), torch.nn.functional.interpolate, prepared(rgb)
    boxes = torch.tensor(xyxy * SIDE / np.tile(rgb.shape[1::-1], 2), dtype=torch.float32)
    logits = model(pixels.to(model.dtype), input_boxes=boxes[None], multimask_output=False).pred_masks[0]
    return (resize(logits.float(), rgb.shape[:2], mode="bilinear")[:, 0] > 0).numpy()
