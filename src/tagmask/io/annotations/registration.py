"""Laying the shapes of each scene on its photo."""

from collections.abc import Mapping

from tagmask.dataset import Record
from tagmask.errors import InputError
from tagmask.io.annotations.drawing import Drawing
from tagmask.io.annotations.label_files import Survey
from tagmask.io.annotations.legends import IGNORE, void_names
from tagmask.io.annotations.scene_claims import Claim
from tagmask.io.annotations.turning import is_in_doubt, unsettled, way_shown
from tagmask.io.media.image_header import Header
from tagmask.io.media.photos import header_of


def place_shapes(claims: Mapping[Record, Claim], survey: Survey, for_tags: bool) -> dict[Record, Drawing]:
    """The drawing of each scene whose shapes fit it. If it is only `for_tags`, either way up will do."""
    headers: dict[Record, Header] = {}
    for record, claim in claims.items():
        try:
            if claim.entry.shapes is not None:
                headers[record] = header_of(record)
        except InputError as error:
            survey.problems += error.problems
    shown = way_shown((h, claims[record].entry.size) for record, h in headers.items() if h.orientation != 1)
    void = void_names({shape.name for claim in claims.values() for shape in claim.entry.shapes or ()})
    drawings, doubtful = {}, []
    for record, header in headers.items():
        entry, path = claims[record].entry, claims[record].path
        size, turn, shapes = entry.size or header.size, 1, entry.shapes or ()
        if shapes and is_in_doubt(header, entry.size):
            way = survey.options.drawn_on or (
                "upright" if entry.upright or for_tags else entry.size and shown
            )
            doubtful += [] if way else [unsettled(record.source, path)]
            size, turn = (header.stored_size, header.orientation) if way == "stored" else (size, turn)
        elif size != header.size:
            try:
                turn = header.turn_for(size, f"what was labelled as {record.files[0].name}")
            except InputError as error:
                survey.problems.append(claims[record].problem(str(error)))
                continue
            survey.note("has labels for images as they are stored, which are turned upright with them", path)
        if void:  # in inspection, a box around a `void` marks a flaw
            left_out = [
                s.name in void and (s.outline is not None or s.name.lower() != "void") for s in shapes
            ]
            if any(left_out):
                survey.note_void(min(void))
            shapes = [s._replace(name=IGNORE) if out else s for s, out in zip(shapes, left_out, strict=True)]
        drawings[record] = Drawing(shapes, size, turn, entry.layered)
    survey.problems += doubtful[0].problems if doubtful else []
    return drawings
