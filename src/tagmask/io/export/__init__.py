"""Outlines as the folders that CVAT, Ultralytics and labelme open.

To add a format, write its writer, as in `labelme.py`, and list it in `exporting.py`.
"""

from tagmask.io.export.exporting import FORMATS, check_formats, export

__all__ = ["FORMATS", "check_formats", "export"]
