"""The settings of `pantofaru2008`."""

from dataclasses import dataclass

from tagmask.recipes.settings import check_ranges

_RANGES = {
    "beta": (0, 100),
    "tag_odds": (1, 1000),
    "box_odds": (1, 1000),
    "cost": (0.001, 1000),
    "balance": (0, 1),
    "examples": (100, 300_000),
    "landmarks": (10, 8000),
}


@dataclass(frozen=True)
class PantofaruSettings:
    """What `--set` can change.

    Attributes
    ----------
    homogeneity : weigh each region's vote by how likely it is to hold one class (Eq. 2, not Eq. 1).
    random_field, beta : smooth the classes with the random field, and how strongly.
    tag_odds, box_odds : how much likelier a prior makes a class that it tags, or boxes. The paper has 1.
    cost : the SVM's cost of an error.
    balance : 0 weighs each class by its area, and 1 weighs all alike.
    examples : about how many regions the SVM learns from.
    landmarks : the size of the SVM's kernel map.
    """

    homogeneity: bool = True
    random_field: bool = False
    beta: float = 0.5
    tag_odds: float = 2.0
    box_odds: float = 10.0
    cost: float = 1.5
    balance: float = 0.6
    examples: int = 30_000
    landmarks: int = 768

    def __post_init__(self) -> None:
        check_ranges(self, _RANGES)
