"""What the commands print when they have finished."""

import math
import shlex
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from tagmask.cli.messages import say
from tagmask.util.wording import counted, listing

if TYPE_CHECKING:
    from tagmask.api.inventorying import Inventory
    from tagmask.assess.checks import Findings
    from tagmask.assess.metrics import Scores
    from tagmask.demo.running import DemoScores
    from tagmask.results.folder import OutputFolder

_KIND_NAMES = {"photo": "photo", "rgbd": "depth frame", "cloud": "cloud"}
_DEPTH_UNITS = {1.0: "metres", 100.0: "centimetres", 1000.0: "millimetres"}
_SUSPECTS_SHOWN = 10
_ITEMS_SHOWN = 40


def print_demo(demo: DemoScores) -> None:
    """The demo's scores, and where its files are."""
    say("The scenes are synthetic. tagmask learned from their tags alone; their true masks score it.\n")
    rows = {"the tagged scenes": demo.labelled, "another room, without tags": demo.unseen}
    print_table(
        ("masks of", "mIoU", "pixel accuracy"), [(n, s.miou, s.pixel_accuracy) for n, s in rows.items()]
    )
    say("There, one object touches its twin. Two on the table have no class, nor has the furniture:\n")
    print_inventory(demo.inventory)
    say(f"Open {demo.report} to see the masks.")
    say(f"{demo.data} shows how to lay out your own scenes.")
    say(f"To try correcting them: tagmask review {shlex.quote(str(demo.report.parent))}")


def print_output(folder: OutputFolder) -> None:
    """The verdict on each class, if there is one, and where the results are."""
    from tagmask.results.folder import COUNTS_TABLE, OBJECTS_TABLE

    if folder.trust is not None:
        print_trust(folder.trust)
        if folder.trust["classes"] and folder.manifest.command == "label":
            say("The verdicts are on the model, for new scenes. They do not judge what you drew or boxed.")
    say(f"Wrote the results for {counted(len(folder.scene_ids), 'scene')} to {folder.path}.")
    say(f"Open {folder.report} to see them.")
    say(f"Counts and sizes are beside it, in {COUNTS_TABLE} and {OBJECTS_TABLE}.")
    for name in folder.manifest.formats:
        say(f"The export is in {folder.path / name}.")
    if folder.manifest.command == "label":
        if corrected := folder.manifest.corrected_scenes:
            say(f"The results include your corrections to {counted(corrected, 'scene')}.")
        say(f"To correct them: tagmask review {shlex.quote(str(folder.path))}")


def print_inventory(found: Inventory) -> None:
    """The objects that have a class, how many have none, and where the results are."""
    from tagmask.fusion.inventory import UNKNOWN
    from tagmask.results.folder import INVENTORY_TABLE

    named = [item for item in found.items if item.name != UNKNOWN]
    rows = [
        (i.name, i.status, i.id, f"{i.score:.2f}", i.views, *(f"{x:z.2f}" for x in i.position), i.map)
        for i in named[:_ITEMS_SHOWN]
    ]
    if rows:
        print_table(("class", "status", "id", "score", "views", "x", "y", "z", "map"), rows, text_columns=2)
    unknown = len(found.items) - len(named)
    frames = counted(int((found.trajectory.maps > 0).sum()), "frame")
    say(f"{frames} show {counted(len(named), 'object')} with a class, and {unknown:,} unknown.")
    if found.folder is not None:
        say(f"They are listed in {found.folder.path / INVENTORY_TABLE}.")
        say(f"Open {found.folder.report} to see them on a map.")


def print_trust(trust: dict[str, Any]) -> None:
    """The content of `trust.json`, less its list of scenes."""
    rows = [(name, found["verdict"], found["reason"]) for name, found in trust["classes"].items()]
    if rows:
        print_table(("class", "verdict", "why"), rows, text_columns=3)
    for advice in trust["advice"]:
        say(advice)
    if suspects := trust["suspect_tags"]:
        more = f", such as these {_SUSPECTS_SHOWN}" if len(suspects) > _SUSPECTS_SHOWN else ""
        say(f"{counted(len(suspects), 'tag')} may be wrong or missing{more}:")
        for suspect in suspects[:_SUSPECTS_SHOWN]:
            say(f"  {suspect['scene']}: {suspect['class']!r} may be {suspect['kind']}")


def print_scores(scores: Scores) -> None:
    """A row for each class that is in the truth or the results, and the totals."""
    columns = (scores.classes, scores.ious, scores.accuracies, scores.boundary_ious, scores.sites.tolist())
    rows = [row for row in zip(*columns, strict=True) if not math.isnan(row[1])]
    print_table(("class", "IoU", "accuracy", "boundary IoU", "sites"), rows)
    if (ranking := scores.ranking) is not None:
        rates = [(f"top {q}", ranking.rate(q), ranking.chance(q)) for q in (1, 4)]
        print_table(("a right candidate in the", "rate", "by chance"), rates)
        say(f"area under the ROC curve {ranking.auc:.3f}")
    totals = {}
    if (objects := scores.objects) is not None:
        counts = (objects.true_counts.sum(axis=0).tolist(), objects.found_counts.sum(axis=0).tolist())
        by_class = zip(objects.classes, objects.aps, objects.f1s, *counts, strict=True)
        header = ("class", "mask AP", "object F1", "true objects", "found")
        print_table(header, [row for row in by_class if not math.isnan(row[2])])
        totals = {
            "mask AP": objects.ap,
            "mask AP at IoU 0.5": objects.ap50,
            "object F1": objects.f1,
            "count error": objects.count_error,
            "IoU of each object": objects.iou,
        }
    totals |= {
        "pixel accuracy": scores.pixel_accuracy,
        "class-average accuracy": scores.class_accuracy,
        "boundary IoU": scores.boundary_iou,
        "mIoU": scores.miou,
    }
    for name, value in totals.items():
        say(f"{name:24}{_cell(value):>6}")


def print_findings(findings: Findings) -> None:
    """What `check` understood, the problems that are not fatal, and what the labels cannot teach."""
    kinds = [counted(count, _KIND_NAMES.get(kind, kind)) for kind, count in findings.scenes.items() if count]
    say(f"Scenes: {', '.join(kinds) or 'none'}")
    for scale, distance in findings.distances.items():
        unit = _DEPTH_UNITS.get(scale, f"units of {1000 / scale:.3g} mm")
        say(f"Depth: in {unit} (depth scale {scale:g}), at a median distance of {distance:.2f} m")
    if findings.contrast:
        say(f"Pictures: {findings.contrast}")
    labelled = {**findings.labelled, "no labels": findings.unlabelled}
    shares = [f"{count:,} with {kind}" for kind, count in labelled.items() if count]
    say(f"Labels: {', '.join(shares) or 'none'}")
    if findings.unlabelled and findings.classes:
        say(f"Not learned from, for want of labels: {listing(findings.unlabelled_ids)}")
    say()
    if findings.classes:
        rows = [(name, count.tags, count.boxes, count.masks) for name, count in findings.classes.items()]
        print_table(("class", "tags", "boxes", "masks"), rows)
    for problem in findings.problems:
        if not problem.fatal:
            say(f"warning: {problem}", aside=True)
    for gap in findings.gaps:
        say(f"warning: {gap}", aside=True)
    if not findings.problems and not findings.gaps:
        say("No problems found.")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """Aligned columns, never cut or wrapped: text on the left, then numbers."""
    from rich.cells import cell_len

    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [
            c + gap if n < text_columns else gap + c
            for n, (c, gap) in enumerate(zip(line, gaps, strict=True))
        ]
        say("  ".join(cells).rstrip())
    say()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.1f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
