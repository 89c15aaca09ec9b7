import json
import threading

import numpy as np
import pytest
from PIL import Image

import tagmask
from tagmask import Regions
from tagmask.api.labelling import Learned
from tests.review.driving import Client
from tests.review.stand_in import StandInSam
from tests.toy import toy_scene
from tests.toy_fixtures import toy_data, toy_model, toy_recipe  # noqa: F401

TRUST = {
    "classes": {"leaf": {"verdict": "poor", "score": 0.1, "reason": "It is on too few scenes."}},
    "advice": ["Add scenes with a leaf."],
    "scenes": {f"{number:02d}": number / 10 for number in range(8)},
    "suspect_tags": [{"scene": "03", "class": "sky", "kind": "missing", "score": 0.9}],
}


@pytest.fixture
def out(toy_data, tmp_path):  # noqa: F811
    folder = tagmask.label(toy_data, tmp_path / "out", "toy", use="tags", jobs=1).path
    (folder / "trust.json").write_text(json.dumps(TRUST))
    return folder


@pytest.fixture
def unidentified(tmp_path):
    """What `label` leaves if every scene has the same two tags."""
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    for number in range(4):
        Image.fromarray(toy_scene(3 + 8 * number).rgb).save(data / f"{number}.png")
    (data / "tags.csv").write_text("image,tags\n" + "".join(f"{n}.png,apple;leaf\n" for n in range(4)))
    with pytest.raises(tagmask.InputError, match="point at each thing once: tagmask review"):
        tagmask.label(data, out, "toy")
    return out


@pytest.fixture
def stand_in(monkeypatch):
    sam = StandInSam()
    monkeypatch.setattr("tagmask.review.editing.embeddings.open_sam", lambda: (sam, ""))
    return sam


@pytest.fixture
def nested_regions(monkeypatch):
    """The toy recipe's colours, and above them the whole scene."""
    real = Regions.from_table
    monkeypatch.setattr(
        Regions, "from_table", lambda atoms, table: real(atoms, np.vstack([table, 0 * table]))
    )


@pytest.fixture
def writing_may_go_on(out, monkeypatch):
    """Until this is set, Retrain waits between training and writing."""
    event, write = threading.Event(), Learned.write
    monkeypatch.setattr(Learned, "write", lambda learned: event.wait(60) and write(learned))
    yield event
    event.set()


@pytest.fixture
def client(out, stand_in):
    return Client(out)
