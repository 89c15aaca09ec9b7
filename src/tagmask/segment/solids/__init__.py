"""Solids: a depth frame or a cloud cut into supports and candidate objects, whatever their class."""

from tagmask.segment.solids.finding import Solids, find_solids

__all__ = ["Solids", "find_solids"]
