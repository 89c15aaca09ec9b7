from tests.toy_fixtures import outlined, toy_data, toy_model, toy_recipe  # noqa: F401
