"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with shapes in percent of the image's size."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from tagmask.errors import InputError
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legends import OBJECT, class_name
from tagmask.io.annotations.run_lengths import RunLengths, decode_bitmap, decode_brush
from tagmask.io.annotations.shapes import Shape, box, ellipse, patch, polygon, rectangle, rotated, scribble
from tagmask.io.discovery.scene_index import looks_like_scene
from tagmask.io.media.exif import Size

Json = Mapping[str, Any]

_UPLOAD_PREFIX = re.compile(r"(?:^|.*/)[0-9a-f]{8}-(?=[^/]+$)")
_GEOMETRY = frozenset({"x", "points", "rle", "imageDataURL", "vertices", "sequence", "coordinates"})
_PLACE = (*sorted(_GEOMETRY), "y", "width", "height", "radiusX")
_BOOKKEEPING = re.compile(r"id|annotation_id|annotator|\w+_at|lead_time|agreement")
_FREE_TEXT = re.compile(r"(?:.*[_ -])?(?:note|comment|caption|transcript(?:ion)?|text|description)s?")


def recognises(file: LabelFile, survey: Survey) -> bool:
    first = file.json[0] if isinstance(file.json, list) and file.json else None
    if not isinstance(first, dict):
        return False
    return "annotation_id" in first or (
        "data" in first and not first.keys().isdisjoint({"annotations", "completions"})
    )


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    is_minimal = "annotation_id" in file.json[0]
    done = list(_from_minimal(file, survey) if is_minimal else _from_full(file.json, survey.chosen_columns))
    regions = [result["value"] for _, results in done for result in results if _is_region(result)]
    unnamed = [] if any(map(_classes, regions)) else [OBJECT]
    for task, results in done:
        try:
            for names, own in _by_image(task, results):
                drawn = [result for result in own if _is_region(result)]
                sizes = [
                    (r["original_width"], r["original_height"]) for r in drawn if r.get("original_width")
                ]
                size = sizes[0] if sizes else survey.size_of(names, file) if drawn else (1, 1)
                shapes = [shape for region in _merged(drawn) for shape in _shapes(region, size, unnamed)]
                tags = [tag for result in own if not _is_region(result) for tag in _classes(result["value"])]
                stated = size if drawn else None
                yield Entry(names, tags, shapes if regions else None, stated, layered=False, upright=True)
        except InputError as error:
            raise InputError(f"task {task.get('id')}: {error}") from None


def _from_full(tasks: Sequence[Json], controls: Sequence[str]) -> Iterator[tuple[Json, list[Json]]]:
    """Each task with the results of its annotation that is marked as ground truth, or else of the last."""
    for task in tasks:
        given = task.get("annotations") or task.get("completions") or ()
        if kept := [each for each in given if not (each.get("was_cancelled") or each.get("skipped"))]:
            chosen = max(reversed(kept), key=lambda annotation: bool(annotation.get("ground_truth")))
            wanted = (result for result in chosen["result"] or () if "value" in result)
            yield task, [r for r in wanted if not controls or _is_region(r) or r.get("from_name") in controls]


def _from_minimal(file: LabelFile, survey: Survey) -> Iterator[tuple[Json, list[Json]]]:
    """The same from JSON-MIN, which has a row for each annotation, and in it each control's values."""
    rows = sorted((row for row in file.json if row["annotation_id"]), key=lambda row: row["annotation_id"])
    chosen = survey.chosen_columns
    choices = chosen or _choice_controls(rows, file, survey)
    for row in {row.get("id", -n): row for n, row in enumerate(rows)}.values():
        results: list[Json] = []
        for key, values in row.items():
            met = Counter[str]()
            for value in _listed(values):
                if _is_choice(value) and key in choices:
                    results.append({"value": {"choices": [value]}})
                elif isinstance(value, dict) and (not chosen or key in chosen or _GEOMETRY & value.keys()):
                    # Ids are lost, but each control that speaks of a region repeats its place.
                    met[place := repr([value.get(name) for name in _PLACE])] += 1
                    results.append(value | {"value": value, "id": (place, met[place])})
        yield row, results


def _choice_controls(rows: Sequence[Json], file: LabelFile, survey: Survey) -> list[str]:
    """The controls that tag the whole image. JSON-MIN gives free text and regions' choices the same form."""
    fields = [(key, _listed(row[key])) for row in rows for key in _controls(row)]
    regions = [v for _, values in fields for v in values if isinstance(v, dict) and _GEOMETRY & v.keys()]
    bare = {key for key, values in fields if any(map(_is_choice, values))}
    repeated = {key for key, values in fields if key in bare and len(values) > 1}
    passed = {key for key in bare if _FREE_TEXT.fullmatch(key.lower()) and (regions or len(bare) > 1)}
    if any(map(_classes, regions)):
        passed |= repeated
    elif repeated - passed and (regions or any(len(_images(row)) > 1 for row in rows)):
        raise InputError("JSON-MIN does not say which region or image a choice is for; export it as JSON")
    for key in sorted(passed):
        survey.note(f"the control {key!r} is not read; if it holds tags, name it in --tag-columns", file.path)
    return list(bare - passed)


def _controls(row: Json) -> list[str]:
    """A row holds the task's data, then `id`, then the controls, then `annotator` and the rest."""
    keys = list(row)
    if "id" in keys and (start := keys.index("id")) < (end := keys.index("annotation_id")):
        keys = keys[start:end]
    return [key for key in keys if not _BOOKKEEPING.fullmatch(key)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _is_choice(value: Any) -> bool:
    return isinstance(value, str) and not looks_like_scene(_path(value))


def _is_region(result: Json) -> bool:
    return not _GEOMETRY.isdisjoint(result["value"])


def _path(address: str) -> str:
    return unquote(address.partition("?d=")[2] or address.partition("?")[0])


def _images(data: Json) -> dict[tuple[str, int], str]:
    """The path of each image, by its field and its `item_index` there."""
    return {
        (key, index): _path(address)
        for key, value in data.items()
        for index, address in enumerate(_listed(value))
        if isinstance(address, str) and looks_like_scene(_path(address))
    }


def _by_image(task: Json, results: list[Json]) -> Iterator[tuple[list[str], list[Json]]]:
    """Each image's names, and its results. A choice that is made for the whole task holds for all."""
    data = task.get("data", task)
    images = _images(data)
    names = {_UPLOAD_PREFIX.sub("", path).rpartition("/")[2] for path in images.values()}
    if len(names) < 2 and not any(index for _, index in images):
        upload = _path(task.get("file_upload") or "")
        paths = [*filter(looks_like_scene, [upload]), *images.values()] or [data["image"]]
        yield _with_upload_names(paths), results
        return
    own = defaultdict(list)
    for result in results:
        target, index = result.get("to_name") or "", result.get("item_index")
        places = [place for place in images if _is_field_of(target, place[0])] or list(images)
        places = [place for place in places if index in (None, place[1])]
        if not places or (len(places) > 1 and _is_region(result)):
            raise InputError(
                "it has several images, and does not say which a region lies on; export it as JSON, "
                "not JSON-MIN, with each <Image> named as its field of the data"
            )
        for place in places:
            own[place].append(result)
    for place, path in images.items():
        yield _with_upload_names([path]), own[place]


def _is_field_of(tag: str, field: str) -> bool:
    """The export names the <Image> tag, not its field: `img-left` shows `image_left`."""
    first, second = (re.sub(r"images?|img|[\W_]", "", name.lower()) for name in (tag, field))
    return bool(tag) and first == second


def _with_upload_names(paths: list[str]) -> list[str]:
    """An upload puts eight hex digits before a file's name."""
    return list(dict.fromkeys(paths + [_UPLOAD_PREFIX.sub("", path) for path in paths]))


def _merged(results: Sequence[Json]) -> list[Json]:
    """A region's shape, its labels and its choices may be separate results with one id."""
    regions: dict[object, dict[str, Any]] = defaultdict(dict)
    for number, result in enumerate(results):
        regions[result.get("id") or (number,)] |= {key: v for key, v in result["value"].items() if v != []}
    return list(regions.values())


def _classes(value: Json) -> list[str]:
    """Beside labels, choices are attributes, such as "occluded"."""
    labels = [name for key, names in value.items() if key.endswith("labels") for name in names]
    choices = [*value.get("choices", ()), *(branch[-1] for branch in value.get("taxonomy", ()))]
    return list(map(class_name, labels or choices))


def _shapes(value: Json, size: Size, unnamed: Sequence[str]) -> Iterator[Shape]:
    def pixels(*percents: float) -> list[float]:
        return [round(percent * size[axis % 2] / 100, 6) for axis, percent in enumerate(percents)]

    if not (names := _classes(value) or unnamed):
        region = "a rectangle" if "height" in value else "a region"
        raise InputError(f"{region} has no label; give it one, or delete it")
    degrees = value.get("rotation") or 0
    for name in names:
        if "rle" in value:
            yield patch(name, RunLengths.of(decode_brush(value["rle"], *size)))
        elif "imageDataURL" in value:
            bitmap = decode_bitmap(value["imageDataURL"].partition(",")[2])
            if bitmap.shape != size[::-1]:
                raise InputError(f"a bitmask is not of its image's size, {size[0]}x{size[1]}")
            yield patch(name, RunLengths.of(bitmap))
        elif "vertices" in value:
            for path in _paths(value["vertices"]):
                points = pixels(*(vertex[axis] for vertex in path for axis in "xy"))
                yield polygon(name, points) if value.get("closed") else scribble(name, points, joined=True)
        elif "points" in value:
            yield polygon(name, pixels(*(percent for x, y in value["points"] for percent in (x, y))))
        elif "radiusX" in value:
            x, y, radius_x, radius_y = pixels(value["x"], value["y"], value["radiusX"], value["radiusY"])
            yield ellipse(name, x, y, radius_x, radius_y, degrees)
        elif "height" in value:
            x, y, across, down = pixels(value["x"], value["y"], value["width"], value["height"])
            yield box(name, rotated(rectangle(x, y, x + across, y + down), x, y, degrees))
        elif "x" in value:
            yield scribble(name, pixels(value["x"], value["y"]), joined=False)
        else:
            raise InputError(f"regions of this kind are not read; draw the {name!r} as a polygon")


def _paths(vertices: Sequence[Json]) -> list[list[Json]]:
    """A vector's branches. Each vertex names the one before it."""
    if any(vertex.get("isBezier") for vertex in vertices):
        raise InputError("curved vector regions are not read; draw them with straight segments")
    following = defaultdict(list)
    for vertex in vertices:
        following[vertex.get("prevPointId")].append(vertex)
    if len(following) == 1 or None not in following:
        return [list(vertices)]
    paths = [[vertex] for vertex in following.pop(None)]
    for path in paths:
        while later := following.pop(path[-1]["id"], None):
            paths += [[path[-1], vertex] for vertex in later[1:]]
            path.append(later[0])
    return paths
