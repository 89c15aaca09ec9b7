"""Copying a JPEG or PNG file's compressed pixels, and nothing else.

Only the parts that decoding needs are kept, so metadata of any kind is left behind, known or not.
"""

import re

from tagmask.io.media.jpeg import JPEG_END, JPEG_START

_PNG_START = b"\x89PNG\r\n\x1a\n"
_PNG_KEPT = (b"IHDR", b"IDAT", b"IEND")

# Within a scan, 0xFF is followed only by 0 or a restart number.
_JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_JPEG_KEPT = frozenset({*range(0xC0, 0xD0), *range(0xDA, 0xE0)})  # frames, tables and scans
_SCAN, _END, _APP0, _APP14 = 0xDA, 0xD9, 0xE0, 0xEE
# These two segments say how the colours are coded. Each can hold more, such as a thumbnail.
_BARE_JFIF = b"\xff\xe0\x00\x10JFIF\x00\x01\x01\x00\x00\x01\x00\x01\x00\x00"
_ADOBE_HEAD = b"\xff\xee\x00\x0eAdobe"


def without_metadata(file: bytes) -> bytes | None:
    """The same pixels with no metadata or trailer. `None` unless this is a JPEG or an 8-bit PNG."""
    if file.startswith(JPEG_START):
        return _bare_jpeg(file)
    return _bare_png(file) if file.startswith(_PNG_START) and file[24] == 8 else None


def _bare_jpeg(file: bytes) -> bytes:
    kept = [JPEG_START]
    found = _JPEG_MARKER.search(file)
    while found and (marker := found[0][1]) != _END:
        start = found.start()
        end = start + 2 + int.from_bytes(file[start + 2 : start + 4])
        found = _JPEG_MARKER.search(file, end)
        if marker == _SCAN:
            end = found.start() if found else len(file)
        if marker in _JPEG_KEPT:
            kept.append(file[start:end])
        elif marker == _APP0 and file.startswith(b"JFIF", start + 4):
            kept.append(_BARE_JFIF)
        elif marker == _APP14 and file.startswith(b"Adobe", start + 4):
            kept.append(_ADOBE_HEAD + file[start + 9 : start + 16])
    return b"".join([*kept, JPEG_END])


def _bare_png(file: bytes) -> bytes:
    kept, start, kind = [_PNG_START], len(_PNG_START), b""
    while start < len(file) and kind != b"IEND":
        end, kind = start + 12 + int.from_bytes(file[start : start + 4]), file[start + 4 : start + 8]
        if kind in _PNG_KEPT:
            kept.append(file[start:end])
        start = end
    return b"".join(kept)
