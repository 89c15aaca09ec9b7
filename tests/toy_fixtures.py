"""Fixtures around the toy recipe, which the folders that test the plumbing import in their conftest.py."""

import pytest

import tagmask
from tagmask.recipes import RECIPES
from tests.toy import TOY, ToyRecipe, toy_scene, write_toy_folder


@pytest.fixture(autouse=True)
def toy_recipe(monkeypatch):
    monkeypatch.setitem(RECIPES, "toy", TOY["toy"])


@pytest.fixture
def toy_data(tmp_path):
    return write_toy_folder(tmp_path / "data")


@pytest.fixture
def toy_model(toy_recipe):
    return tagmask.train([toy_scene(number) for number in range(8)], "toy", use="tags", cache=False)


@pytest.fixture
def outlined(monkeypatch):
    """The IDs of the scenes that the toy recipe outlines from now on."""
    ids, predict = [], ToyRecipe.predict

    def noting(self, scene, *rest):
        ids.append(scene.id)
        return predict(self, scene, *rest)

    monkeypatch.setattr(ToyRecipe, "predict", noting)
    return ids
