"""The texts that regions are compared with: one for each class, and common words for all else."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tagmask.labels import BACKGROUND
from tagmask.nn.siglip2 import SCALE, WEIGHTS, SiglipText
from tagmask.run.cache import Arrays, SceneCache
from tagmask.run.threads import map_in_threads

_PROMPT = "a photo of a {}."
_PLACEHOLDER = re.compile(
    r"(category|class|cls|id|item|label|obj|object|other|part|sku|tag|thing|type|unknown|[a-z]?)\d*"
)
# Surfaces and settings first, then things. Without them, each region would take the nearest class's name.
_COMMON = (
    "wall,floor,ceiling,door,window,curtain,carpet,tiles,shelf,cabinet,countertop,stairs,blanket,cushion,"
    "cloth,paper,wood,metal,plastic,concrete,bricks,stone,sky,clouds,grass,tree,bushes,leaves,branches,"
    "flowers,field,soil,sand,gravel,rocks,snow,mountain,water,sea,river,road,pavement,railway track,"
    "parking lot,runway,fence,railing,pole,building,roof,shadow,darkness,blur,plain background,texture,text,"
    "light,room,street,landscape,"
    "person,animal,bird,car,truck,boat,bicycle,sign,bench,chair,table,sofa,bed,lamp,picture frame,mirror,"
    "television,laptop,keyboard,computer mouse,phone,remote control,cable,book,pen,box,bag,basket,bin,bottle,"
    "can,jar,cup,bowl,plate,pan,food,fruit,vegetables,plant,vase,toy,ball,tool,machine,pipe,clock,towel,hat,"
    "shoe,umbrella"
)
COMMON_WORDS = _COMMON.split(",")


def class_text(name: str, descriptions: Mapping[str, str]) -> str | None:
    """What a class is, in words: "coffee mug" for `coffee_mug_4`. `None` for a placeholder, as `class_1`."""
    if described := descriptions.get(name):
        return re.sub(r"^(an?|the) ", "", " ".join(described.lower().split())).rstrip(".")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    words = re.sub(r"[\d\s]+$", "", re.sub(r"[_\-./:#,;()]+", " ", spaced)).split()
    meaningful = not all(map(_PLACEHOLDER.fullmatch, words))
    return " ".join(words) if meaningful and name != BACKGROUND else None


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The classes' distinct texts, called *words*, and then the common words that no class means.

    Attributes
    ----------
    word_of : (classes,) the word of each class, or -1.
    embeddings : (texts, width) unit vectors.
    credit : (texts, words), the share of each text's probability that each word gets.
    """

    word_of: np.ndarray
    embeddings: np.ndarray
    credit: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[str | None], synonym: float, cached: SceneCache, jobs: int) -> Vocabulary:
        """`texts` has an entry for each class, background included."""
        distinct = list(dict.fromkeys(filter(None, texts)))
        words = np.vstack([_embed([text], cached, 1) for text in distinct])
        common = _embed(COMMON_WORDS, cached, jobs)
        # The last word says what a thing is: a "cereal box" is a box.
        nouns = {text.split()[-1] for text in distinct}
        common = common[((common @ words.T).max(axis=1) < synonym) & [w not in nouns for w in COMMON_WORDS]]
        # Where everything is of a named class, a pavement is more likely the road than the cat on it.
        credit = softmax(SCALE * common @ words.T, axis=1) * all(texts)
        word_of = np.array([distinct.index(text) if text else -1 for text in texts])
        return cls(
            word_of, np.vstack([words, common]), np.vstack([np.eye(len(words)), credit], dtype=np.float32)
        )

    def logits(self, embeddings: np.ndarray) -> np.ndarray:
        """(regions, texts)"""
        return SCALE * embeddings @ self.embeddings.T

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """(regions, words). What a row lacks of 1 went to common words."""
        return softmax(logits, axis=1).astype(np.float32) @ self.credit


def _embed(texts: Sequence[str], cached: SceneCache, jobs: int) -> np.ndarray:
    prompts = [_PROMPT.format(text) for text in texts]

    def compute() -> Arrays:
        network = SiglipText.open(WEIGHTS, cached)
        return {"embeddings": np.array(list(map_in_threads(network.embed, prompts, jobs)))}

    return cached(f"texts {WEIGHTS.find().sha256} {prompts}", compute, shared=True)["embeddings"]
