"""Whether the trust estimates, which see no true mask, agree with the true masks.

python -m benchmarks.trust DATA_FOLDER [ranking] [noise] [calibration] [subjects] [--validation] [--sets S...]

ranking      the order of the scenes against each scene's true error
noise        learning when a tenth of the tags are wrong or dropped, and which scenes are then listed
calibration  the expected calibration error of the confidences, before and after scaling
subjects     folders in which one tag is on every photo
"""

import argparse
import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tagmask
from benchmarks import protocol
from benchmarks.common import print_table
from benchmarks.protocol import SETS, Split
from tagmask import Dataset, InputError, Labels, Mask, Model
from tagmask.demo import render_scenes
from tagmask.labels import BACKGROUND, VOID
from tagmask.recipes.default.infer.confidence import OFFSETS
from tagmask.run.runner import Runner

NOISE = 0.1
NOISE_SEEDS = 5
BINS = 15
SUBJECT_PHOTOS = 20
SUBJECTS = {"voc2007": "dog cat bird aeroplane bus horse", "msrc": "cow car sign road sky grass tree water"}


def ranking(splits: Sequence[Split]) -> None:
    def row(split: Split) -> tuple[object, ...]:
        with TemporaryDirectory() as scratch:
            out = tagmask.label(split.labelled("tags"), Path(scratch, "out"), background=split.background)
            return split.name, *_errors(out, split.learn), len(out.trust["suspect_tags"])

    header = ("set", "pixel error of the worst fifth", "of the rest", "ratio", "tags listed as suspect")
    print_table(header, map(row, splits))


def _errors(out: tagmask.OutputFolder, data: Dataset) -> tuple[float, float, float]:
    truths = {record.id: record.labels.mask for record in data.records}
    counts = []
    for scene_id in out.trust["scenes"]:
        truth = truths[scene_id].indices(out.classes)
        counts.append(((out.mask(scene_id) != truth)[truth != VOID].sum(), (truth != VOID).sum()))
    worst, rest = (np.sum(part, axis=0) for part in np.split(counts, [len(counts) // 5]))
    worst, rest = (100 * wrong / sites for wrong, sites in (worst, rest))
    return worst, rest, worst / rest


def noise(splits: Sequence[Split]) -> None:
    header = ("set", "clean mIoU", "mean fall", "worst fall", "altered scenes listed", "others listed")
    print_table(header, map(_noise_row, splits))


def _noise_row(split: Split) -> tuple[object, ...]:
    clean = split.labelled("tags")
    before, after, counts = [], [], np.zeros(3, int)
    for seed in range(NOISE_SEEDS):
        noisy, altered = with_mistakes(clean, np.random.default_rng(seed))
        for data, scores in ((clean, before), (noisy, after)):
            model = tagmask.train(data, background=split.background, seed=seed)
            scores.append(tagmask.evaluate(model, split.score).miou)
        listed = {suspect.scene for suspect in model.trust.suspect_tags}
        counts += len(listed & altered), len(altered), len(listed - altered)
    others = NOISE_SEEDS * len(clean) - counts[1]
    falls = np.subtract(before, after)
    listings = f"{counts[0]} of {counts[1]}", f"{counts[2]} of {others}"
    return split.name, float(np.mean(before)), float(falls.mean()), float(falls.max()), *listings


def with_mistakes(data: Dataset, rng: np.random.Generator) -> tuple[Dataset, set[str]]:
    """Drop a tenth of the tags, and give half of those an absent class instead. Also names the scenes."""
    tags = [set(record.labels.tags) for record in data.records]
    entries = [(number, tag) for number, given in enumerate(tags) for tag in sorted(given)]
    for turn, entry in enumerate(rng.permutation(len(entries))[: round(NOISE * len(entries))]):
        number, tag = entries[entry]
        tags[number].remove(tag)
        if turn % 2:
            tags[number].add(str(rng.choice(sorted(set(data.names) - data.records[number].labels.tags))))
    pairs = list(zip(data.records, tags, strict=True))
    noisy = replace(data, records=[replace(record, labels=Labels(given)) for record, given in pairs])
    return noisy, {record.id for record, given in pairs if given != record.labels.tags}


def calibration(splits: Sequence[Split]) -> None:
    header = ("set", "learned from", "all sites: before", "after", "sites of objects: before", "after")
    print_table(header, (_calibration_row(split, kind) for split in splits for kind in ("tags", "masks")))


def _calibration_row(split: Split, kind: str) -> tuple[object, ...]:
    model = tagmask.train(split.labelled(kind), background=split.background)
    after = _calibration_errors(model, split.score)
    del model.recipe.state[OFFSETS]
    before = _calibration_errors(model, split.score)
    return split.name, kind, before[0], after[0], before[1], after[1]


def _calibration_errors(model: Model, data: Dataset) -> tuple[float, float]:
    """In points, over all sites and over those not called background."""

    def binned(record, cached):
        found = model.predict(record.read(), cached=cached)
        truth = record.labels.mask.indices(model.classes)
        known = (truth != VOID) & (found.mask != VOID)
        mask, confidence = found.mask[known], found.confidence[known]
        bins = np.minimum(confidence * BINS, BINS - 1).astype(int)
        bins += BINS * np.not_equal(model.classes, BACKGROUND)[mask]
        excess = confidence - (mask == truth[known])
        return np.stack([np.bincount(bins, weights, 2 * BINS) for weights in (excess, None)])

    excess, sites = sum(Runner.create().map(binned, data.records, "Scoring")).reshape(2, 2, BINS)
    return 100 * np.abs(excess.sum(axis=0)).sum() / sites.sum(), 100 * np.abs(excess[1]).sum() / sites[
        1
    ].sum()


def subjects(splits: Sequence[Split]) -> None:
    def folders() -> Iterator[tuple[str, str, Dataset]]:
        for split in splits:
            for name in SUBJECTS.get(split.name, "").split():
                having = [n for n, record in enumerate(split.learn.records) if name in record.labels.tags]
                chosen = np.random.default_rng(0).permutation(having)[:SUBJECT_PHOTOS]
                yield f"{split.name} photos", name, split.learn.subset(chosen)
        for name in ("cola", "book", "cereal"):
            frames = render_scenes(10, 1, objects=[name], per_scene=1, distractors=int(name == "cereal"))
            yield "rendered depth frames", name, Dataset.from_scenes(frames)

    logging.getLogger("tagmask").setLevel(logging.ERROR)
    rows = ((title, name, len(data), *_as_only_tag(name, data)) for title, name, data in folders())
    print_table(("scenes", "only tag", "count", "verdict", "true IoU"), rows)


def _as_only_tag(name: str, data: Dataset) -> tuple[str, object]:
    def relabelled(labels_of) -> Dataset:
        return Dataset([replace(record, labels=labels_of(record)) for record in data.records], (name,))

    def truth(record) -> Labels:
        mask = record.labels.mask
        values = np.where(mask.read() == VOID, VOID, mask.indices([name]) == 0)
        return Labels(mask=Mask(values, (BACKGROUND, name)))

    try:
        model = tagmask.train(relabelled(lambda record: Labels([name])))
    except InputError:
        return "refused", ""
    return model.trust.classes[name].verdict, tagmask.evaluate(model, relabelled(truth)).ious[1]


def main() -> None:
    parts = {part.__name__: part for part in (ranking, noise, calibration, subjects)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--validation", action="store_true", help="score on validation scenes, not on test")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    options = parser.parse_args()
    if options.validation:
        splits = [next(protocol.validation_splits(options.data, name)) for name in options.sets]
    else:
        splits = [protocol.test_split(options.data, name) for name in options.sets]
    for name in options.parts:
        parts[name](splits)


if __name__ == "__main__":
    main()
