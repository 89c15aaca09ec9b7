"""The formats of label files, in the order in which they are tried."""

from tagmask.io.formats import coco, coco_results, cvat, label_studio, labelme, voc, yolo
from tagmask.io.formats.base import Format

FORMATS: dict[str, Format] = {
    "COCO": coco,
    "COCO results": coco_results,
    "labelme": labelme,
    "Label Studio": label_studio,
    "VOC": voc,
    "CVAT": cvat,
    "YOLO": yolo,
}
