"""Tags in, masks out: learn to outline objects, and place them in 3D, from tagged scenes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
