from .folder import write_scenes as write_scenes
from .scenes import RenderedScene as RenderedScene
from .scenes import render_scenes as render_scenes
