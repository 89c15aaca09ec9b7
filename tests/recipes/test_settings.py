from pathlib import Path

import numpy as np
import pytest

from tagmask import InputError
from tagmask.recipes import RECIPES, recipe_class
from tagmask.recipes.base import Recipe
from tagmask.recipes.settings import make_settings
from tests.toy import ToySettings
from tests.toy_fixtures import toy_recipe  # noqa: F401


def test_text_and_values_are_typed():
    expected = ToySettings(level=7, doubt=0.5, backbone="weights", verbose=True)
    assert (
        make_settings("toy", {"level": "7", "doubt": ".5", "backbone": "weights", "verbose": "Yes"})
        == expected
    )
    typed = make_settings(
        "toy", {"level": np.int64(7), "doubt": 0.5, "backbone": Path("weights"), "verbose": 1}
    )
    assert typed == expected and type(typed.level) is int


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"levle": 3}, r"no setting 'levle' \(did you mean level\?\); its settings are level=128, "),
        ({"level": "1.5"}, "level must be a whole number, not '1.5'"),
        ({"level": 1.5}, "level must be a whole number, not 1.5"),
        ({"level": True}, "level must be a whole number"),
        ({"level": 300}, "level must be from 1 to 254, not 300"),
        ({"doubt": "nan"}, "doubt must be a number"),
        ({"verbose": "maybe"}, "verbose must be true or false"),
        ({"backbone": 3}, "backbone must be text"),
    ],
)
def test_bad_settings_are_named(given, message):
    with pytest.raises(InputError, match=message):
        make_settings("toy", given)


@pytest.mark.parametrize("name", list(RECIPES))
def test_each_recipe_takes_its_own_defaults_back_as_text(name):
    assert issubclass(recipe_class(name), Recipe)
    defaults = make_settings(name, {})
    assert make_settings(name, {key: str(value) for key, value in vars(defaults).items()}) == defaults
