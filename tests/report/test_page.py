import json
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np

import tagmask
from tagmask import Dataset, Labels, Scene
from tagmask.report import page, render_report
from tagmask.report.overview import Overview
from tagmask.results.folder import OutputFolder
from tests.toy import toy_scene
from tests.toy_fixtures import toy_model, toy_recipe  # noqa: F401

MARKUP = '"><img src=x onerror=alert(1)>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, **dict(attributes)})

    def handle_data(self, text):
        self.texts.append(text.strip())

    @property
    def scenes(self):
        return [element["alt"] for element in self.elements if element.get("alt")]


def labelled(scenes, out):
    return tagmask.label(scenes, out, "toy", use="tags", jobs=1)


def test_the_report_is_self_contained_and_shows_every_kind_of_scene(tmp_path):
    scenes = [toy_scene(number, ("photo", "rgbd", "cloud")[number % 3]) for number in range(8)]
    report = Page(labelled(scenes, tmp_path).report)
    assert sorted(report.scenes) == [scene.id for scene in scenes]
    assert all(e["src"].startswith("data:image/") for e in report.elements if "src" in e)
    assert not any("href" in element for element in report.elements)
    assert sum(e.get("data-in") == "depth" for e in report.elements if e["tag"] == "img") == 3


def test_a_title_names_the_parent_of_a_bland_folder_but_never_the_user(tmp_path, monkeypatch):
    sources = (tmp_path / "shelf" / "train", tmp_path / "shelf" / "fruit", tmp_path / "images")
    for folder in sources:
        folder.mkdir(parents=True)
    monkeypatch.setattr(page.Path, "home", lambda: tmp_path)
    assert page.title_of(SimpleNamespace(sources=sources), tmp_path) == "shelf/train, fruit, images"


def test_trust_orders_the_scenes_and_every_name_stays_text(tmp_path):
    scenes = [
        Scene(toy_scene(n).rgb, id=f"<b>{n}", labels=Labels([MARKUP] if n % 2 else [])) for n in range(4)
    ]
    labelled(scenes, tmp_path)
    trust = {
        "classes": {MARKUP: {"verdict": "poor", "reason": "<i>why"}, "lost": {"verdict": "left out"}},
        "advice": ["<u>advice `tagmask review`"],
        "scenes": {"<b>0": 0.2, "<b>1": 0.1, "<b>2": 0.9, "<b>3": 0.5},
        "suspect_tags": [{"scene": "<b>2", "class": MARKUP, "kind": "missing", "score": 0.8}],
    }
    (tmp_path / "trust.json").write_text(json.dumps(trust))

    (tmp_path / "report.html").write_bytes(render_report(OutputFolder(tmp_path), Dataset.from_scenes(scenes)))

    report = Page(tmp_path / "report.html")
    assert report.scenes == ["<b>2", "<b>3", "<b>0", "<b>1"]
    assert {MARKUP, "<i>why", "<u>advice", "poor", "lost", "left out", "missing"} <= set(report.texts)
    assert report.texts.index("lost") < report.texts.index("poor")
    assert report.texts[report.texts.index("<u>advice") + 1] == "tagmask review"
    assert not any("onerror" in element for element in report.elements)
    assert any("do not judge what you drew or boxed" in text for text in report.texts)


def test_the_overview_counts_what_was_tagged_and_what_was_found(toy_model, tmp_path):  # noqa: F811
    scenes = [toy_scene(number) for number in range(4)]
    folder = tagmask.predict(toy_model, scenes, tmp_path, jobs=1)
    scenes[2].labels = Labels(["leaf", "sky"])

    overview = Overview.of(folder, Dataset.from_scenes(scenes))

    assert next(scene.names for scene in overview.scenes if scene.id == "02") == ["leaf", "sky"]
    assert [(c.name, c.tagged, c.scenes, c.area) for c in overview.classes] == [
        ("apple", 2, 2, 72),
        ("leaf", 2, 2, 72),
        ("sky", 1, 0, 0),
    ]


def test_the_number_of_pictures_is_bounded(tmp_path, monkeypatch):
    scenes = [toy_scene(number) for number in range(20)]
    monkeypatch.setattr(page, "MAX_PICTURES", 10)
    folder = labelled(scenes, tmp_path)
    assert len(set(Page(folder.report).scenes)) == 10
    assert re.search(r"\b5 of 20", folder.report.read_text("utf-8"))

    monkeypatch.setattr(page, "_SITE_BUDGET", 7 * scenes[0].rgb[..., 0].size)
    folder.report.write_bytes(render_report(folder, Dataset.from_scenes(scenes)))
    assert len(Page(folder.report).scenes) == 8


def test_counts_and_sizes_are_shown_in_real_units(toy_model, tmp_path):  # noqa: F811
    folder = tagmask.predict(toy_model, map(toy_scene, range(4)), tmp_path, pixel_size="0.5um")
    texts = list(filter(None, Page(folder.report).texts))
    row = texts.index("Total area") + 1
    assert texts[row : row + 7] == ["apple", "2", "0.50", "1", "9", "9 to 9", "18"]
    assert any(text.startswith("Areas are in µm².") for text in texts)


def test_positions_are_written_out(tmp_path):
    scene = toy_scene(1, "rgbd")
    truth = Labels(corrections=scene.labels.mask)
    scene = Scene(scene.rgb, scene.depth, scene.camera, id="a", labels=truth)
    folder = tagmask.label([*map(toy_scene, range(8)), scene], tmp_path, "toy", use="tags")
    assert "x -0.28, y -0.02, z 1.00 m" in Page(folder.report).texts


def test_one_of_a_kind_is_counted_in_the_singular(toy_model, tmp_path):  # noqa: F811
    rgb = np.zeros_like(toy_scene(1).rgb)
    rgb[2:8, 2:8, 0] = 250
    texts = list(filter(None, Page(tagmask.predict(toy_model, [Scene(rgb)], tmp_path).report).texts))
    assert [texts[texts.index(word) - 1] for word in ("scene", "object")] == ["1", "1"]
