"""JPEG through libjpeg-turbo, whose reports of damage Pillow discards."""

import re

import numpy as np
import simplejpeg

JPEG_START, JPEG_END = b"\xff\xd8", b"\xff\xd9"
_BLANK = 128  # the buffer is filled with this, to show where the decoder ran out of data
_DAMAGE = re.compile(r"premature end of data|bad (huffman|arithmetic) code|instead of RST", re.IGNORECASE)
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0xd[0-79]")
_MOST_STRAY_BYTES = 32  # webcams leave a few in sound files


def decode_jpeg(data: bytes, height: int, width: int) -> np.ndarray | None:
    """(H, W, 3) uint8 as stored, or `None` for a variant to leave to Pillow. Damage raises `OSError`.

    JPEG has no checksum, so damage that still decodes to the right length goes unseen.
    """
    try:
        return simplejpeg.decode_jpeg(data)
    except ValueError as error:
        report = str(error)
    # Most reports are harmless, such as that of a phone's trailer which follows with no end marker.
    try:
        pixels = simplejpeg.decode_jpeg(
            data, strict=False, buffer=np.full((height, width, 3), _BLANK, np.uint8)
        )
    except ValueError:
        return None
    left_over = _LEFT_OVER.search(report)
    padded = len(set(data[: data.rfind(JPEG_END)][-16:])) == 1
    stray = int(left_over[1]) if left_over and not padded else 0
    ran_out = "end of JPEG" in report or ("extraneous" not in report and (pixels[-1, -1] == _BLANK).all())
    if ran_out or stray > _MOST_STRAY_BYTES or _DAMAGE.search(report):
        raise OSError(report)
    return pixels
