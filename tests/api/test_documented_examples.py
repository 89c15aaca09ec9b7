import re
from functools import partial
from pathlib import Path

import tagmask
from tests.toy import write_toy_folder


def test_the_examples_of_the_api_page_run(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/api.md").read_text()
    for name in ("photos", "test"):
        write_toy_folder(tmp_path / name)
    for name in ("train", "label"):
        monkeypatch.setattr(tagmask, name, partial(getattr(tagmask, name), recipe="toy"))
    monkeypatch.chdir(tmp_path)
    variables = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), variables)
    assert variables["scores"].miou == 100
    assert [found.name for found in variables["result"].objects] == ["apple"]
