import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_pip_asks_for_the_python_that_quickstart_uses():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == f"=={(ROOT / '.python-version').read_text().strip()}.*"
