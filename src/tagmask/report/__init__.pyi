from .page import write_report as write_report
from .segmentations import draw_segmentations as draw_segmentations
