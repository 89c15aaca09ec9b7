"""Text files (plain, JSON, YAML and XML), read within the limits. Errors name the file and line."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tagmask.errors import InputError

MAX_TEXT_BYTES = 2**30

# What editors and spreadsheets save. A short file says too little to choose among rarer ones.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1251", "cp932", "cp949", "gb18030", "big5"),
)


def read_text(path: Path) -> str:
    import chardet

    data = _read_bytes(path)
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    try:
        return data.decode(encoding or "utf-8")
    except UnicodeError:
        raise InputError("is not readable text; save it as UTF-8", path) from None


def read_json(path: Path) -> Any:
    data = _read_bytes(path)
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise InputError(f"is cut off or is not valid JSON: {error.msg}", path, error.lineno) from None
    except UnicodeError:
        raise InputError("is not readable text; save it as UTF-8", path) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not valid JSON: {error}", path) from None


def read_yaml(path: Path) -> Any:
    """Every scalar stays a string, so that a class called `no` or `007` keeps its name."""
    import yaml

    try:
        return yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", error)
        raise InputError(f"is not valid YAML: {cause}", path, mark and mark.line + 1) from None


def read_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_text(path).strip())
    except ElementTree.ParseError as error:
        cause = str(error).partition(": line")[0]
        raise InputError(f"is cut off or is not valid XML: {cause}", path, error.position[0]) from None


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"is over the limit of {MAX_TEXT_BYTES >> 30} GiB for a label file", path)
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", path) from None
