"""The parameters of predicting. A model stores them, so a change here alters only new models."""

from dataclasses import dataclass, field

from tagmask.recipes.default.snapping.params import SnapParams


@dataclass(frozen=True)
class InferParams:
    # What a prior adds to the log odds of a class against background. A tag removes the class's rivals,
    # which lets it spread too far. Most of a box is its object.
    tag_shift: float = -0.3
    box_shift: float = 0.4
    vote: float = 0.75  # the share of the colour segments' vote in a pixel's probabilities
    colour_detail: bool = True
    reject_unfamiliar: bool = True  # a solid that is unlike every exemplar of its class is background
    decoder_vote: float = 0.4  # under a half, so it cannot erase a thin thing that the decoder is sure of
    decoder_shift: float = 0.3  # of the log odds; a decoder is surer of background than new photos warrant
    # With a decoder, an object stays if its score or the share of it that has the right class passes these.
    least_score: float = 0.12
    least_purity: float = 0.6
    snap: SnapParams = field(default_factory=SnapParams)


# Models of format 1 store no parameters, and predict with these.
FORMAT_1 = {"tag_shift": -0.3, "box_shift": 0.4, "vote": 0.75}
