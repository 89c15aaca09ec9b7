"""The accuracy of the peer script. Its tokens are kept in `results`, because they are slow to compute."""

from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks import peer
from benchmarks.common import RESULTS
from benchmarks.protocol import Split
from tagmask.assess import Scores, confusion
from tagmask.dataset import Record


def peer_scores(split: Split, labels: str) -> Scores:
    """Learn from "masks" or "tags", and score."""
    classes = ("background",) * split.background + split.learn.names
    records = split.learn.records
    grids = [_tokens(record) for record in records]
    if labels == "masks":
        masks = [Image.fromarray(record.labels.mask.indices(classes)) for record in records]
        weights = peer.fit_masks(grids, masks, len(classes))
    else:
        weights = peer.fit_tags(
            grids, np.array([[name in r.labels.tags for name in classes] for r in records])
        )
    counts = 0
    for record in split.score.records:
        truth = record.labels.mask.indices(classes)
        given = (_tokens(record), weights, truth.shape[::-1])
        mask = (
            peer.linear_mask(*given) if labels == "masks" else peer.activation_mask(*given, split.background)
        )
        counts += confusion(truth, mask, len(classes))
    return Scores(classes, counts)


def _tokens(record: Record) -> np.ndarray:
    path: Path = RESULTS / "peer_tokens" / f"{record.fingerprint}.npy"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, peer.tokens(Image.open(record.files[0])).astype(np.float16))
    return np.load(path)
