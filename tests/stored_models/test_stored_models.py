import pytest

from tagmask import Model
from tests.recipes.default.scenes import as_cloud, as_photo, miou
from tests.stored_models.making import FOLDER, scenes


@pytest.mark.parametrize(
    ("recipe", "forms", "least"),
    [
        ("default", [as_photo, as_cloud, lambda frame: frame], 80),
        ("kanezaki2011", [as_cloud], 90),
        ("pantofaru2008", [as_photo], 40),
    ],
    ids=["default", "kanezaki2011", "pantofaru2008"],
)
def test_a_model_of_format_1_still_outlines_what_it_learned(recipe, forms, least, tiny_backbone, monkeypatch):
    monkeypatch.setenv("TAGMASK_BACKBONE", str(tiny_backbone))
    model = Model.load(FOLDER / f"{recipe}-format1.tagmask")
    for form in forms:
        assert miou(model, map(form, scenes()[:3])) > least
