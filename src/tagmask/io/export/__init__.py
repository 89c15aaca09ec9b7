"""Outlines as the folders that CVAT, Ultralytics and labelme open.

To add a format, write `NAME.py` with a `NAME_writer`, as in `labelme.py`.
"""

from tagmask.io.export.exporting import FORMATS, check_formats, export

__all__ = ["FORMATS", "check_formats", "export"]
