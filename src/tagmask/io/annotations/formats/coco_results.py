"""A detector's results in COCO form: a JSON list of scored boxes or masks, which names no images or classes.

Its ids are looked up in the COCO file of the data. Without one, `image_id` is the image's name, and
`category_id` a place in the list of classes, counted from 0 or from 1.
"""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath
from typing import Any

from tagmask.errors import InputError
from tagmask.io.annotations.formats import coco, yolo
from tagmask.io.annotations.label_files import Entry, LabelFile, Survey
from tagmask.io.annotations.legends import class_name
from tagmask.io.annotations.shapes import Shape
from tagmask.labels import BACKGROUND


def recognises(file: LabelFile, survey: Survey) -> bool:
    """Only a file that the user names: results that lie beside true labels must not replace them."""
    if not file.named or not isinstance(file.json, list):
        return False
    return not file.json or (
        isinstance(file.json[0], dict) and {"image_id", "category_id"} <= file.json[0].keys()
    )


def read(file: LabelFile, survey: Survey) -> Iterator[Entry]:
    images, names = _catalogue(file, survey)
    if not images:
        names = _numbered_classes(file, survey)
    survey.declare(names.values(), {id: name for id, name in names.items() if isinstance(id, int)})
    if images and _is_from_ultralytics(file.json):
        ids = {coco.key(result["category_id"]) for result in file.json}
        if 0 not in ids and (0 in names or not ids <= names.keys()):  # it numbered them from 1
            names = dict(enumerate(names.values(), 1))
    found: dict[str, list[Shape]] = defaultdict(list)
    for number, result in enumerate(file.json, 1):
        id, category = coco.key(result["image_id"]), coco.key(result["category_id"])
        image = result.get("file_name") or images.get(id, {}).get("file_name") or str(result["image_id"])
        name = result.get("category_name") or names.get(category)
        if name is None:
            raise InputError(
                f"result {number}: the category id {category} has no name; "
                "put the COCO file that lists the categories, or a classes.txt, in the data folder"
            )
        found[image].append(coco.shape(result, class_name(name), None))
    sizes = {image["file_name"]: coco.size(image) for image in images.values()}
    for image, shapes in found.items():
        yield Entry([image], None, shapes, sizes.get(image), layered=False, required=False, detected=True)
    if not found:
        items = (item for source in survey.sources for item in source.items)
        yield from (Entry([str(item.path)], shapes=[], detected=True) for item in items)


def _is_from_ultralytics(results: list[dict[str, Any]]) -> bool:
    """It gives each image's `file_name`, and the stem of that as its id."""
    stems = (PurePath(result.get("file_name") or "").stem for result in results[:1])
    return any(stem and coco.key(stem) == coco.key(results[0]["image_id"]) for stem in stems)


def _catalogue(file: LabelFile, survey: Survey) -> tuple[dict[Any, Any], dict[Any, str]]:
    """The images and class names by id, from the COCO files in the data or else beside the results."""
    in_data = [path for source in survey.sources for path in source.others]
    for paths in (in_data, sorted(file.path.parent.glob("[!.]*.json"))):
        images: dict[Any, Any] = {}
        names: dict[Any, str] = {}
        for document in (
            _listing(LabelFile(path, code_page=file.code_page)) for path in paths if path != file.path
        ):
            present = [
                image for image in document.get("images", ()) if survey.index.knows(image["file_name"])
            ]
            for image in present:
                if images.setdefault(coco.key(image["id"]), image)["file_name"] != image["file_name"]:
                    raise InputError(f"two COCO files give the image id {image['id']} to different images")
            names |= coco.categories(document) if present else {}
        if images:
            return images, names
    return {}, {}


def _numbered_classes(file: LabelFile, survey: Survey) -> dict[Any, str]:
    """Ultralytics counts categories from 1, and other tools from 0."""
    found = yolo.find_classes(file.path.parent, survey)
    ids = {coco.key(result["category_id"]) for result in file.json if not result.get("category_name")}
    if found is None or found.names.get(0, BACKGROUND) == BACKGROUND or not ids:
        return found.names if found else {}
    first = survey.options.first_id
    if first is None and 0 not in ids:
        if not (_is_from_ultralytics(file.json) or len(found.names) in ids):
            raise InputError(
                f"its category ids could count the classes in {found.source} from 0 or from 1; "
                "say which with --first-id"
            )
        first = 1
    return {number + int(first or 0): name for number, name in found.names.items()}


def _listing(file: LabelFile) -> dict[str, Any]:
    try:
        document = file.json
    except InputError:
        return {}
    return document if isinstance(document, dict) and {"images", "categories"} <= document.keys() else {}
