"""Segmenters: from a scene to partitions or hierarchies of its sites.

To add one, write its file and list it in `__init__.pyi`. A recipe passes its labels to `Regions`.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
