"""What Retrain hands back early, what it need not do again, and what it exports."""

import numpy as np
import pytest
from PIL import Image

import tagmask
from tagmask.review.correcting import Correcting
from tests.review.driving import APPLE, Client, shown, wait_for, written
from tests.toy import ToyRecipe


def test_edits_go_on_over_the_new_model_while_its_results_are_written(client, out, writing_may_go_on):
    for scene_id in ("01", "03", "05"):
        client.send("region", id=scene_id, point=APPLE, name="sky")
        client.send("tag", id=scene_id, name="apple", present=False)
    client.send("done", id="03")
    before = shown(client.get("scene", id="07"))
    client.send("retrain")
    wait_for(lambda: client.get("retrain")["writing"])

    scene = client.get("scene", id="07")
    assert written(out, "07") == before != shown(scene)
    client.send("reset", id="03")
    assert "once the files are written" in client.refusal("rename-class", name="sky", to="blue")
    writing_may_go_on.set()
    wait_for(lambda: not client.get("retrain")["running"])

    assert "error" not in client.get("retrain")
    assert (written(out, "03"), written(out, "07")) == ([("leaf", 36), ("sky", 36)], shown(scene))
    assert Correcting(out).progress_of("03") == "open"
    assert client.get("overview")["progress"]["behind"] and Correcting(out).progress()["behind"]
    assert shown(client.send("done", id="07", version=scene["version"])) == shown(scene)


def test_if_the_results_cannot_be_written_the_earlier_ones_are_shown_again(client, monkeypatch):
    def fail(learned):
        raise tagmask.TagmaskError("the disk is full")

    monkeypatch.setattr("tagmask.api.labelling.Learned.write", fail)
    assert client.retrain()["error"] == "the disk is full"
    assert client.send("rename-class", name="sky", to="blue") == {"name": "blue"}


def test_an_export_trains_again_only_if_a_label_has_changed(client, monkeypatch):
    fits, fit = [], ToyRecipe.fit
    monkeypatch.setattr(ToyRecipe, "fit", lambda *given: fits.append(1) or fit(*given))
    assert client.retrain("coco")["exports"] and not fits
    client.send("done", id="03")
    assert client.retrain()["exports"] and client.retrain("yolo")["exports"] and len(fits) == 1


@pytest.mark.parametrize("name", ["coco", "yolo", "labelme"])
def test_a_done_scene_is_exported_pixel_for_pixel(toy_data, tmp_path, stand_in, name):
    with Image.open(path := toy_data / "images/00.png") as photo:
        photo.resize((240, 120)).save(path)
    (toy_data / "masks/00.png").unlink()
    client = Client(tagmask.label(toy_data, tmp_path / "out", "toy", use="tags").path)
    turns = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    radii = np.random.default_rng(0).uniform(45, 50, (40, 1))
    for centre in ([60, 60], [140, 60]):
        corners = centre + radii * np.column_stack([np.cos(turns), np.sin(turns)])
        client.send("polygon", id="00", mode="add", name="leaf", points=corners.tolist())
    client.send("stroke", id="00", mode="erase", points=[[50, 50], [60, 70]], radius=6)
    client.send("done", id="00")
    ids = client.workspace.sheet("00").shown.ids

    assert "error" not in client.retrain(name)
    (record,) = (r for r in tagmask.load(tmp_path / "out" / name).records if r.id.endswith("00"))
    read = record.labels.mask.read_instances()
    assert len(set(zip(read.flat, ids.flat, strict=True))) == len(np.unique(read)) == 3


def test_a_row_that_catches_up_with_a_done_scene_under_the_old_name_leaves_it_done(client, toy_data, out):
    client.send("rename-class", name="sky", to="blue")
    client.send("region", id="01", point=APPLE, name="blue")
    client.send("done", id="01")
    table = toy_data / "tags.csv"
    table.write_text(table.read_text().replace("01.png,apple", "01.png,sky"))
    assert Correcting(out).progress_of("01") == "done"
