"""report.html: one self-contained page. It lists every scene, and pictures a bounded number."""

import hashlib
import math
import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
import numpy as np

from tagmask.dataset import Dataset, Record
from tagmask.io.media.window_records import photo_shape
from tagmask.report import layers
from tagmask.report.canvas import Canvas
from tagmask.report.insets import close_ups
from tagmask.report.markers import Marker, mark_objects
from tagmask.report.overview import Overview, SceneSummary
from tagmask.report.reduced import read_reduced
from tagmask.results.folder import OutputFolder
from tagmask.results.units import PixelSize
from tagmask.run.memory import memory_blamed_on
from tagmask.run.threads import map_in_threads

ASSETS = Path(__file__).parent / "assets"
MAX_PICTURES = 48

_SIDE = 512
_SAMPLES = 4
_MAX_JOBS = 4
_MAX_SUSPECTS = 100
_BLAND_NAMES = {"train", "val", "valid", "test", "images", "scenes"}

# Pictures stop once this many sites have been read for them, because large scenes are slow to decode.
_SITE_BUDGET = 60_000_000
_MIN_PICTURES = 6


@dataclass(frozen=True)
class _Card:
    summary: SceneSummary
    sites: int
    aspect: float
    photo: str
    layers: dict[str, str]
    markers: list[Marker]
    close_ups: list[tuple[str, str]]


def render_report(folder: OutputFolder, data: Dataset, jobs: int = 1, home: Path | None = None) -> bytes:
    """The report of the results in `folder`, whose scenes are in `data`. A draft will move to `home`."""
    overview = Overview.of(folder, data)
    records = {record.id: record for record in data.records}
    worst, typical = _chosen(overview.scenes)

    def draw(summary: SceneSummary) -> _Card:
        with memory_blamed_on(records[summary.id].source, min(jobs, _MAX_JOBS, len(records))):
            return _card(summary, records[summary.id], folder)

    cards = _cards(draw, [*worst, *typical], jobs)

    views = [("masks", "Masks"), ("photo", "Photo"), ("doubt", "Confidence")]
    if any("depth" in card.layers for card in cards):
        views.append(("depth", "Depth"))
    if any(marker.box for card in cards for marker in card.markers):
        views.append(("boxes", "3D boxes"))
    shown = cards[: len(worst)]
    total = len(overview.scenes)
    share = (
        ""
        if len(shown) == total
        else f"{len(shown)} of {total:,}; all are listed above, and tagmask review shows them. "
    )
    galleries = [
        ("Scenes, worst first", f"{share}Click a picture to enlarge it.", shown),
        ("Typical scenes", "Those of middling risk, for each class in turn.", cards[len(worst) :]),
    ]
    learns = folder.manifest.command == "label"
    script = (ASSETS / "report.js").read_text("utf-8")
    pages = templates()
    area_unit, area_scale = _area_unit(folder)
    pages.filters["area"] = lambda sites: _rounded(sites * area_scale)
    pages.filters["split_at_commands"] = re.compile("`(tagmask[^`]*)`").split
    page = pages.get_template("report.html").render(
        title=title_of(data, home or folder.path),
        overview=overview,
        judged=any(row.verdict for row in overview.classes),
        estimated=any(row.verdict not in ("", "left out") for row in overview.classes),
        tagged=any(row.tagged for row in overview.classes),
        colours=layers.class_colours(folder.classes),
        numbers={row.name: number for number, row in enumerate(overview.classes)},
        area_unit=area_unit,
        max_suspects=_MAX_SUSPECTS,
        views=views,
        galleries=galleries,
        samples=_samples(shown, cards[len(worst) :]),
        unlearned=sum(learns and not scene.is_labelled for scene in overview.scenes),
        unread=len(folder.manifest.problems),
        listing=[_listed(scene, learns) for scene in overview.scenes],
        script=script,
        script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    # A file's name need not be valid Unicode.
    return page.encode(errors="replace")


def templates() -> jinja2.Environment:
    """The pages in `ASSETS`, which escape all text."""
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    pages.filters["thousands"] = "{:,}".format
    return pages


def title_of(data: Dataset, fallback: Path) -> str:
    """A short name for the data. It holds no whole path, since reports get passed around."""
    folders = dict.fromkeys(_telling_name(path.resolve()) for path in data.sources if path.is_dir())
    return ", ".join(list(folders)[:3]) or fallback.resolve().name


def _telling_name(folder: Path) -> str:
    if folder.name.lower() in _BLAND_NAMES and folder.parent != Path.home():
        return f"{folder.parent.name}/{folder.name}"
    return folder.name


def _listed(scene: SceneSummary, learns: bool) -> tuple[str, str, str, str]:
    """A row of the list of all scenes: its ID, its risk, what was found, and remarks."""
    found = [
        name + f" ×{scene.counts[name]:,}" * (scene.counts[name] > 1)
        for name in scene.names[: len(scene.areas)]
    ]
    remarks = [f"{name} not found" for name in scene.names[len(scene.areas) :]]
    remarks += ["not learned from"] * (learns and not scene.is_labelled)
    return scene.id, f"{scene.risk:.2f}", ", ".join(found), ", ".join(remarks)


def _area_unit(folder: OutputFolder) -> tuple[str, float]:
    """The unit in which areas are shown, and one site's area in it."""
    kinds = set(folder.manifest.scenes.values())
    if "cloud" in kinds:
        return "points" if len(kinds) == 1 else "pixels or points", 1
    if (size := PixelSize.parse(folder.manifest.pixel_size)) is None:
        return "pixels", 1
    return size.unit.replace("um", "µm") + "²", size.length**2


def _rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _chosen(scenes: list[SceneSummary]) -> tuple[list[SceneSummary], list[SceneSummary]]:
    """The worst scenes and, if not all fit, typical ones, so that a good run does not look bad."""
    if len(scenes) <= MAX_PICTURES:
        return scenes, []
    half = MAX_PICTURES // 2
    middle = scenes[len(scenes) // 2].risk
    turns: dict[str, int] = {}
    ranked = []
    for scene in sorted(scenes[half:], key=lambda scene: (not scene.areas, abs(scene.risk - middle))):
        main = scene.names[0] if scene.areas else ""
        turns[main] = turns.get(main, 0) + 1
        ranked.append((turns[main], scene))
    return scenes[:half], [scene for _, scene in sorted(ranked, key=lambda pair: pair[0])[:half]]


def _samples(worst: list[_Card], typical: list[_Card]) -> list[_Card]:
    """Scenes of middling risk for the top of the page, if it has enough for some to be shown twice."""
    middling = typical or worst[len(worst) // 2 - _SAMPLES // 2 :]
    return middling[:_SAMPLES] if len(worst) >= 3 * _SAMPLES and len(middling) >= _SAMPLES else []


def _cards(draw: Callable[[SceneSummary], _Card], scenes: Sequence[SceneSummary], jobs: int) -> list[_Card]:
    cards = []
    for card in map_in_threads(draw, scenes, min(jobs, _MAX_JOBS)):
        cards.append(card)
        if len(cards) >= _MIN_PICTURES and sum(card.sites for card in cards) > _SITE_BUDGET:
            break
    return cards


def _card(summary: SceneSummary, record: Record, folder: OutputFolder) -> _Card:
    scene, result = read_reduced(record, folder)
    canvas = Canvas.of(scene, _SIDE)
    shown = canvas.show_outline(result)
    pictures = {
        "masks": layers.overlay(shown.mask, shown.classes, shown.instances),
        "doubt": layers.doubt(shown.confidence, canvas.rgb),
    }
    if scene.depth is not None:
        pictures["depth"] = layers.depth_colours(canvas.show(scene.depth, np.nan))
    whole = result if result.mask.shape == (photo_shape(record) or scene.shape) else folder.read(record.id)
    aspect = canvas.rgb.shape[1] / canvas.rgb.shape[0]
    return _Card(
        summary,
        math.prod(photo_shape(record) or scene.shape),
        round(aspect, 4),
        embedded(canvas.rgb),
        {view: embedded(picture) for view, picture in pictures.items()},
        mark_objects(canvas, shown.instances, shown.objects, shown_width=math.ceil(min(290, 218 * aspect))),
        [(name, embedded(picture)) for name, picture in close_ups(record, whole)],
    )


def embedded(picture: np.ndarray) -> str:
    """A picture as a data URL."""
    content, media_type = layers.encode(picture)
    return f"data:{media_type};base64,{b64encode(content).decode()}"
