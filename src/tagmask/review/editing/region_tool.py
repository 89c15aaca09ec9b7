"""The tool that paints the model's regions: for stuff, for clouds, and where there is no SAM."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from tagmask.combine.overlaying import SPECK
from tagmask.combine.upsampling import upsample_labels
from tagmask.errors import InputError
from tagmask.nn.sam2_prompts import Point
from tagmask.review.correcting import Correcting
from tagmask.review.editing.picking import Pick, pick_region
from tagmask.review.editing.sheet import Sheet
from tagmask.scene import Scene

_NEARLY_ALL = 0.95
_CRUMB = 0.05  # of a region's largest piece


@dataclass(frozen=True, eq=False)
class _Click:
    """The last click, which can be grown or shrunk for as long as the scene is at `sheet`."""

    beneath: Sheet
    pick: Pick
    size: int
    value: int
    sheet: Sheet | None = None


class RegionTool:
    """A region joins the object of its class that it touches, or is a new one."""

    def __init__(self, page: Correcting) -> None:
        self._page = page
        self._click: _Click | None = None

    def preview(self, scene_id: str, point: Point) -> np.ndarray | None:
        pick = self._pick(scene_id, point)
        return self._sites(scene_id, pick, pick.start) if pick else None

    def apply(self, scene_id: str, point: Point, name: str | None) -> int:
        if (pick := self._pick(scene_id, point)) is None:
            raise InputError("there is no region here to correct")
        value = self._page.value_for(scene_id, self._sites(scene_id, pick, pick.start), name)
        return self._draw(scene_id, _Click(self._page.sheet(scene_id), pick, pick.start, value))

    def readings(self, sheet: Sheet) -> tuple[int, int] | None:
        """After a click: which of its nested regions is shown, and how many there are."""
        return (click.size, click.pick.sizes) if (click := self._click) and click.sheet is sheet else None

    def choose(self, scene_id: str, reading: int) -> int:
        assert self._click is not None
        return self._draw(scene_id, replace(self._click, size=reading))

    def _draw(self, scene_id: str, click: _Click) -> int:
        sites = self._sites(scene_id, click.pick, click.size)
        self._page.draw(scene_id, click.beneath.put(sites, click.value, tidy=True))
        self._click = replace(click, sheet=self._page.sheet(scene_id))
        return 0

    def _pick(self, scene_id: str, point: Point) -> Pick | None:
        site = self._page.opened(scene_id).site_at(point)
        return None if site is None else pick_region(self._page.predicted(scene_id), site)

    def _sites(self, scene_id: str, pick: Pick, size: int) -> np.ndarray:
        return painted_sites(pick, size, self._page.opened(scene_id).scene)


def painted_sites(pick: Pick, size: int, scene: Scene) -> np.ndarray:
    """Edges follow the photo's colours, as those of the results do."""
    region = pick.region(size)
    if region.shape != scene.shape:
        region = upsample_labels(region.astype(np.int32), scene.rgb) > 0
    # An object's edges were refined apart from its atoms, and a rim of the old class would be left.
    areas = np.bincount(pick.instances.ravel())
    whole = np.bincount(pick.instances[region], minlength=len(areas)) >= _NEARLY_ALL * areas
    whole[0] = False
    region = region | whole[pick.instances]
    return region if scene.kind == "cloud" else _without_crumbs(region)


def _without_crumbs(region: np.ndarray) -> np.ndarray:
    """A region of alike pixels may be scattered, and each piece would be an object."""
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(region).view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    largest = areas.max(initial=0)
    return np.append(False, areas >= min(largest, max(SPECK, _CRUMB * largest))).take(pieces.astype(np.intp))
