"""Text files (plain, JSON, YAML and XML), read within the limits. Errors name the file and line."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tagmask.errors import InputError, unreadable

MAX_TEXT_BYTES = 2**30

UNREADABLE = "\ufffd"
NOT_UTF8 = 'is in an encoding that cannot be told for sure; save it as UTF-8 ("CSV UTF-8" in Excel)'

# A few names say too little to choose among code pages: given more, "café" is taken for Cyrillic.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_NOT_WESTERN = re.compile(
    r"[À-ÿ]{3}|(?<![a-z])œ[^iu]|(?<!m)³|[^\0-\x7fÀ-ÏÑ-Üß-ïñ-üÿœ\xa0°²³µ½§©®«»\xb4€\u2018\u2019“”„–—…•™]"
)


def read_text(path: Path) -> str:
    """Unicode or Western Windows text. Of any other code page, all but ASCII becomes `UNREADABLE`."""
    import chardet

    data = _read_bytes(path)
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False)
    if found["encoding"] == "cp1252":
        text = data.decode("cp1252", "replace")
        return data.decode("ascii", "replace") if _NOT_WESTERN.search(text) else text
    try:
        return data.decode(found["encoding"] or "utf-8")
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
    return parse_yaml(read_text(path), path)


def parse_yaml(text: str, path: Path) -> Any:
    """The first document. Scalars stay strings, so that a class called `no` or `007` keeps its name."""
    import yaml

    try:
        return next(yaml.load_all(text, yaml.BaseLoader), None)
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
        raise unreadable(path, error) from None
