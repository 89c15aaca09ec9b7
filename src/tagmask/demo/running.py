"""The demo: the main job on the tags of rendered scenes, scored against their true masks."""

import logging
from dataclasses import dataclass
from pathlib import Path

from tagmask.api.evaluating import evaluate
from tagmask.api.inventorying import Inventory, inventory
from tagmask.api.labelling import label
from tagmask.assess.metrics import Scores
from tagmask.demo.data_folder import write_poses, write_scenes
from tagmask.demo.scenes import render_scenes
from tagmask.demo.walks import render_walk
from tagmask.errors import InputError
from tagmask.results.folder import SYNTHETIC
from tagmask.util.atomic import write_text

_NOTE = """\
Made by `tagmask demo`. The scenes are synthetic.

scenes/      a data folder of objects that touch in pairs.
             The demo learns from tags.csv alone; masks/ is read only for the score.
walk/        the same objects in a room that the model never saw, filmed. The demo ignores its poses/.

The folder above holds what `tagmask label scenes --use tags` wrote. Open its report.html.
Its inventory/ holds what `tagmask inventory` wrote for walk/.
"""


@dataclass(frozen=True)
class DemoScores:
    """`labelled` scores the masks that `label` wrote for `data`, and `unseen` the model in another room.

    `inventory` is that of a walk round a table there.
    """

    labelled: Scores
    unseen: Scores
    data: Path
    report: Path
    inventory: Inventory


def run_demo(
    out: Path | str,
    *,
    arrangements: int = 24,
    objects: int = 12,
    frames: int = 16,
    width: int = 640,
    jobs: int | None = None,
) -> DemoScores:
    """Render RGB-D scenes in `out`/synthetic, run `label` on their tags into `out`, and score the result.

    The model then takes the inventory of a walk of `frames` frames, in `out`/inventory.
    `out` must be new, empty, or from an earlier demo, whose scenes are then used as they are.
    """
    out = Path(out)
    _claim(out)
    data, other_room = out / SYNTHETIC / "scenes", out / SYNTHETIC / "walk"
    say = logging.getLogger("tagmask").info
    # The tags are written last, so they mark a folder that is whole.
    if not (data / "tags.csv").exists():
        say("Rendering %d synthetic scenes in %s", 3 * arrangements, data)
        scenes = render_scenes(arrangements, 3, objects=objects, layout="touching", width=width)
        write_scenes(scenes, data)
    if not (other_room / "tags.csv").exists():
        say("Rendering a walk of %d frames in %s", frames, other_room)
        walk = render_walk(frames, objects=objects, turns=frames / 40, room=1, width=width, seed=1)
        write_poses(walk.frames, walk.poses, other_room)
        write_scenes(walk.frames, other_room)
    results = label(data, out, use="tags", names=False, jobs=jobs)
    labelled, unseen = evaluate(results, data, jobs=jobs), evaluate(results.model_path, other_room, jobs=jobs)
    found = inventory(results.model_path, other_room, out / "inventory", poses="estimate", jobs=jobs)
    return DemoScores(labelled, unseen, data, results.report, found)


def _claim(out: Path) -> None:
    note = out / SYNTHETIC / "README.txt"
    if note.is_file() and note.read_bytes().startswith(_NOTE.splitlines()[0].encode()):
        return
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError("this is in use, and not by the demo; choose a new or empty folder with -o", out)
    write_text(note, _NOTE)
