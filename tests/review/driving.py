"""Driving the page's endpoints, and reading what they saved."""

import json
import time

import numpy as np

import tagmask
from tagmask.review.app import create_app
from tagmask.review.correcting import Correcting
from tests.toy import toy_scene

# The middles of the toy scenes' squares, and their pixels.
APPLE, LEAF, SKY = ([x, 6] for x in (4, 12, 20))
APPLE_SITES, LEAF_SITES, SKY_SITES = (toy_scene(7).labels.mask.read() == value for value in (1, 2, 3))


class Client:
    def __init__(self, workspace):
        self.workspace = Correcting(workspace) if not hasattr(workspace, "lock") else workspace
        self.http = create_app(self.workspace, "secret").test_client()
        self.http.get("/?token=secret").close()

    def get(self, path, /, **query):
        return _answer(self.http.get(f"/api/{path}", query_string=query))

    def send(self, action, /, **body):
        return _answer(self.http.post(f"/api/{action}", json=body))

    def refusal(self, action, /, **body):
        response = self.http.post(f"/api/{action}", json=body)
        assert response.status_code in (400, 404, 412, 422), response.json
        return response.json["error"]

    def retrain(self, *formats):
        status = self.send("retrain", formats=formats)
        while status["running"]:
            time.sleep(0.01)
            status = self.get("retrain")
        return status

    def grid(self, name):
        while "edition" not in (grid := self.get("grid", name=name)):
            time.sleep(0.01)
        return grid

    def ids(self, scene_id):
        """Each class's objects on screen, the largest last."""
        found = {}
        for each in sorted(self.get("scene", id=scene_id)["objects"], key=lambda each: each["area"]):
            found.setdefault(each["name"], []).append(each["id"])
        return found


def wait_for(is_ready):
    deadline = time.monotonic() + 60
    while not is_ready():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def _answer(response):
    assert response.status_code == 200, response.json
    return response.json


def shown(scene):
    """The class and area of each object in an answer."""
    return sorted((each["name"], each["area"]) for each in scene["objects"])


def written(out, scene_id):
    """The same, of the output folder."""
    return sorted((each.name, each.area) for each in tagmask.OutputFolder(out).objects(scene_id))


def exported(out, scene_id):
    """The same, of its COCO export."""
    coco = json.loads(next((out / "coco").rglob("*.json")).read_text())
    names = {category["id"]: category["name"] for category in coco["categories"]}
    (image,) = (image["id"] for image in coco["images"] if scene_id in image["file_name"])
    return sorted((names[a["category_id"]], a["area"]) for a in coco["annotations"] if a["image_id"] == image)


def labels_of(data, out, scene=1):
    return tagmask.load(data, labels=out / "corrections", use="tags").records[scene].labels


def painted(data, out, name, scene=1):
    drawn = labels_of(data, out, scene).drawn([name])
    return np.zeros_like(APPLE_SITES) if drawn is None else drawn == 0
