"""Outlines as the folders that CVAT, Ultralytics and labelme open."""

from tagmask.io.export.exporting import FORMATS, check_formats, export

__all__ = ["FORMATS", "check_formats", "export"]
