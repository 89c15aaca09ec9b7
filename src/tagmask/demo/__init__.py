"""Synthetic table-top scenes with true masks, and the demo that learns from their tags."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
