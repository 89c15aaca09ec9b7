"""Candidate objects from geometry alone, beside Open3D's plane removal and DBSCAN.

python -m benchmarks.candidates DATA_FOLDER [scores|rendered|tune|speed]
"""

import argparse
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import tagmask
from benchmarks.common import cpu_seconds, print_table
from tagmask.assess.overlap import overlap
from tagmask.demo import render_scenes
from tagmask.scene import Scene
from tagmask.segment.solids import find_solids

# A method gives the object of each valid pixel of a frame, or -1.
Method = Callable[[Scene], np.ndarray]
Example = tuple[Scene, np.ndarray]

COLUMNS = ["overlap P", "overlap R", "overlap F", "matched at IoU 0.5, %", "at 0.75, %"]
VOXEL = 0.005
PLANE, GAP = 0.006, 0.012  # chosen with `tune`


def read_frames(folder: Path) -> list[Example]:
    """Each frame, and the true object of each of its valid pixels, or -1 for the table."""
    examples = []
    for scene in tagmask.load(folder, use=()):
        instances = np.asarray(Image.open(folder / "instances" / f"{scene.id}.png"))
        examples.append((scene, instances[scene.valid].astype(int) - 1))
    return examples


def as_frame(scene: Scene) -> np.ndarray:
    return find_solids(scene).things[scene.valid]


def as_cloud(scene: Scene, kept: int | None = None) -> np.ndarray:
    """Shuffled, turned and moved. If only some points are kept, the others follow the nearest."""
    points = scene.points[scene.valid]
    rng = np.random.default_rng(len(points))
    order = rng.permutation(len(points))[:kept]
    moved = Rotation.from_quat(rng.standard_normal(4)).apply(points[order]) + rng.uniform(-5, 5, 3)
    things = find_solids(Scene(scene.rgb[scene.valid][order], xyz=moved)).things
    return things[np.argsort(order) if kept is None else KDTree(points[order]).query(points)[1]]


def open3d_route(points: np.ndarray, plane: float = PLANE, gap: float = GAP) -> tuple[np.ndarray, np.ndarray]:
    """Downsample, normals, plane and DBSCAN. Returns the downsampled points and their clusters."""
    import open3d

    open3d.utility.random.seed(0)
    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points)).voxel_down_sample(VOXEL)
    cloud.estimate_normals()
    _, table = cloud.segment_plane(plane, 3, 200)
    rest = np.array(cloud.select_by_index(table, invert=True).cluster_dbscan(gap, 4), int)
    rest[np.bincount(rest + 1)[rest + 1] < 50] = -1
    clusters = np.full(len(cloud.points), -1)
    clusters[np.delete(np.arange(len(clusters)), table)] = rest
    return np.array(cloud.points), clusters


def with_open3d(scene: Scene, plane: float = PLANE, gap: float = GAP) -> np.ndarray:
    points = scene.points[scene.valid].astype(float)
    centres, clusters = open3d_route(points, plane, gap)
    return clusters[KDTree(centres).query(points)[1]]


def score(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> list[object]:
    """Overlap scores are means over scenes, and the matched shares are over all objects."""
    scores = [overlap(truth, found) for truth, found in pairs]
    ious = np.concatenate([each.ious for each in scores])
    means = np.mean([(each.precision, each.recall, each.f) for each in scores], axis=0)
    return [*(f"{mean:.3f}" for mean in means), 100 * np.mean(ious > 0.5), 100 * np.mean(ious > 0.75)]


def run(method: Method, examples: list[Example]) -> list[object]:
    return score((truth, method(scene)) for scene, truth in examples)


def scores(data: Path) -> None:
    examples = read_frames(data / "osd" / "test")
    methods: dict[str, Method] = {
        "tagmask, depth frames": as_frame,
        "tagmask, the same as clouds": as_cloud,
        "tagmask, clouds of 5,000 points": partial(as_cloud, kept=5000),
        "Open3D, plane and DBSCAN": with_open3d,
    }
    print_table(["method", *COLUMNS], ([name, *run(method, examples)] for name, method in methods.items()))


def rendered(_: Path) -> None:
    """Only the things on the table have true masks, so segments that lie elsewhere are left out."""

    def pairs(scenes: list, method: Method) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for scene in scenes:
            truth, found = scene.instances[scene.valid].astype(int) - 1, method(scene)
            share = np.bincount(found + 1, truth >= 0) / np.maximum(np.bincount(found + 1), 1)
            yield truth, np.where(share[found + 1] > 0.05, found, -1)

    def rows() -> Iterator[list[object]]:
        for layout in ("apart", "touching", "stacked", "twins"):
            count = 1 if layout == "twins" else 4
            scenes = render_scenes(12, 1, per_scene=count, distractors=0, layout=layout, room=2, width=640)
            for name, method in (("frames", as_frame), ("clouds", as_cloud)):
                yield [layout, name, *score(pairs(scenes, method))]

    print_table(["layout", "input", *COLUMNS], rows())


def tune(data: Path) -> None:
    examples = read_frames(data / "osd" / "train")[::4]
    print_table(
        ["plane, mm", "gap, mm", *COLUMNS],
        (
            [1000 * plane, 1000 * gap, *run(partial(with_open3d, plane=plane, gap=gap), examples)]
            for plane, gap in product((0.004, 0.006, 0.01), (0.006, 0.009, 0.012, 0.02))
        ),
    )


def speed(data: Path) -> None:
    """Run with OMP_NUM_THREADS=1, or Open3D's idle threads count against it."""

    def row(name: str, scene: Scene) -> list[object]:
        points = scene.points[scene.valid].astype(float)
        ours = cpu_seconds(lambda: find_solids(Scene(scene.rgb, scene.depth, scene.camera)), 7)
        theirs = cpu_seconds(lambda: open3d_route(points))
        cloud = cpu_seconds(lambda: find_solids(Scene(xyz=points)), 2)
        return [name, f"{len(points):,}", 1000 * ours, 1000 * theirs, f"{ours / theirs:.2f}", 1000 * cloud]

    frames = {"osd, 16 objects": next(s for s in tagmask.load(data / "osd" / "train") if s.id == "test59")}
    frames |= {name: tagmask.load(data / "samples" / "rgbd" / name)[0] for name in ("bop", "suffixed")}
    frames["rendered room"] = render_scenes(1, 1, width=640)[0]
    header = ["frame", "points", "tagmask, CPU ms", "Open3D, CPU ms", "ratio", "tagmask as a cloud, CPU ms"]
    print_table(header, (row(name, scene) for name, scene in frames.items()))


if __name__ == "__main__":
    modes = {mode.__name__: mode for mode in (scores, rendered, tune, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("mode", nargs="?", choices=modes, default="scores")
    arguments = parser.parse_args()
    modes[arguments.mode](arguments.data)
