"""What a run found, by scene and by class, without reading a single mask."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from tagmask.dataset import Dataset
from tagmask.labels import BACKGROUND
from tagmask.results.folder import OutputFolder


@dataclass(frozen=True)
class SceneSummary:
    """`risk` is from 0 to 1, higher for worse. `areas` and `counts` are each class's sites and objects."""

    id: str
    risk: float
    areas: dict[str, int]
    tags: frozenset[str] | None
    counts: dict[str, int]
    is_labelled: bool = True

    @property
    def names(self) -> list[str]:
        """The classes that were found, largest first, and then the tags that were not."""
        found = sorted(self.areas, key=lambda name: -self.areas[name])
        return found + sorted((self.tags or frozenset()) - self.areas.keys())


@dataclass(frozen=True)
class ClassSummary:
    """`tagged` and `scenes` count where the class is listed and where it is found.

    `most` is the highest count in one scene, and `sizes` are the quartiles of the objects' areas.
    """

    name: str
    tagged: int = 0
    scenes: int = 0
    objects: int = 0
    area: int = 0
    most: int = 0
    sizes: tuple[float, ...] = ()
    score: float = 0.0
    verdict: str = ""
    reason: str = ""

    @property
    def standing(self) -> int:
        """Lower for a worse verdict."""
        return {"left out": 0, "poor": 1, "doubtful": 2, "unconfirmed": 3}.get(self.verdict, 4)


@dataclass(frozen=True)
class Overview:
    """`scenes` are worst first, and `suspects` are the suspect tags of `trust.json`, likeliest first."""

    scenes: list[SceneSummary]
    classes: list[ClassSummary]
    advice: list[str]
    suspects: list[dict[str, Any]]

    @classmethod
    def of(cls, folder: OutputFolder, data: Dataset) -> Overview:
        """Summarise the results in `folder`."""
        trust = folder.trust or {}
        risks, verdicts = trust.get("scenes", {}), trust.get("classes", {})
        listed = {record.id: record.labels.listed for record in data.records}
        unlabelled = {record.id for record in data.records if not record.labels}
        scores, object_areas = defaultdict(list), defaultdict(list)
        scenes = []
        for scene_id in folder.scene_ids:
            areas: Counter[str] = Counter()
            objects = folder.objects(scene_id)
            for found in objects:
                object_areas[found.name].append(found.area)
                areas[found.name] += found.area
                scores[found.name].append(found.score)
            risk, counts = risks.get(scene_id, 0.0), Counter(found.name for found in objects)
            scenes.append(
                SceneSummary(
                    scene_id, risk, dict(areas), listed.get(scene_id), counts, scene_id not in unlabelled
                )
            )

        tagged = Counter(name for scene in scenes for name in scene.tags or ())
        sizes = defaultdict(list)
        for scene in scenes:
            for name, area in scene.areas.items():
                sizes[name].append(area)
        classes = [
            ClassSummary(
                name,
                tagged[name],
                scenes=len(sizes[name]),
                objects=len(scores[name]),
                area=sum(sizes[name]),
                most=max((scene.counts.get(name, 0) for scene in scenes), default=0),
                sizes=tuple(np.percentile(object_areas[name], (25, 50, 75))) if object_areas[name] else (),
                score=sum(scores[name]) / max(len(scores[name]), 1),
                verdict=verdicts.get(name, {}).get("verdict", ""),
                reason=verdicts.get(name, {}).get("reason", ""),
            )
            for name in dict.fromkeys([*folder.classes, *verdicts])
            if name != BACKGROUND
        ]
        suspects = sorted(trust.get("suspect_tags", ()), key=lambda suspect: -suspect["score"])
        return cls(sorted(scenes, key=lambda scene: -scene.risk), classes, trust.get("advice", []), suspects)
