import pickle

import pytest

from tagmask.errors import InputError, Problem, blame


def test_a_message_names_its_file_and_line():
    problems = [Problem("a"), Problem("b", "tags.csv"), Problem("c", "tags.csv", 3)]
    assert str(InputError(problems)) == "a\ntags.csv: b\ntags.csv, line 3: c"


def test_an_error_survives_the_trip_from_another_process():
    error = InputError("bad", "tags.csv", 3)
    assert pickle.loads(pickle.dumps(error)).problems == error.problems


def test_blame_names_only_what_has_no_name():
    with pytest.raises(InputError) as raised, blame("outer.png"):
        raise InputError([Problem("a"), Problem("b", "inner.png")])
    assert str(raised.value) == "outer.png: a\ninner.png: b"
