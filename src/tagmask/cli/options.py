"""The arguments and options that commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tagmask.recipes import RECIPES

Data = Annotated[list[Path], Argument(metavar="DATA", help="Folders of scenes and labels, or single files.")]
Out = Annotated[Path, Option("--out", "-o", metavar="OUT", help="A new or earlier output folder.")]
Model = Annotated[Path, Argument(metavar="MODEL", help="A model file from train or label.")]

# To read
Labels = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="Labels kept elsewhere, a detector's results, or OUT/corrections."),
]
Prior = Annotated[
    str | None, Option(metavar="tags|boxes", help="Keep each scene within these labels of its own.")
]

# To learn
Recipe = Annotated[str, Option(metavar="NAME", help=f"One of {', '.join(RECIPES)}.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a setting of the recipe. Can be repeated."),
]
Use = Annotated[
    str | None, Option(metavar="KINDS", help="Which of tags,boxes,masks to read. By default, all there is.")
]
NoBackground = Annotated[
    bool, Option("--no-background", help="Every pixel has a named class, so learn no background.")
]
Classes = Annotated[
    str | None,
    Option(
        metavar="NAMES", help='Find these by name, with no tags: "cup,soda can", or a text file of names.'
    ),
]
NoNames = Annotated[
    bool, Option("--no-names", help="Do not read what the class names mean, nor download SigLIP 2 (1.5 GB).")
]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Backbone = Annotated[
    str | None,
    Option(
        metavar="NAME", help="DINOv2 weights: small (the default), base, a Hugging Face repo or a folder."
    ),
]
MovedBackbone = Annotated[
    str | None, Option("--backbone", metavar="FOLDER", help="Where the model's weights are, if they moved.")
]
Quality = Annotated[str | None, Option(metavar="LEVEL", help="fast, balanced (the default) or best.")]

# To write
Formats = Annotated[
    list[str] | None, Option("--format", metavar="NAMES", help="Also export: coco,yolo,labelme,geojson.")
]
Ply = Annotated[bool, Option("--ply", help="Also write a labelled cloud for each depth frame.")]
Segmentations = Annotated[
    bool, Option("--segmentations", help="Also draw the segmentations that voted on each image.")
]
PixelSize = Annotated[
    str | None, Option(metavar="LENGTH", help="A pixel's side, such as 0.5mm, for real units in the tables.")
]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the tables.")]

# To run
Jobs = Annotated[
    int | None, Option("--jobs", "-j", metavar="N", help="Scenes at once. By default, one for each core.")
]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")]
NoCache = Annotated[
    bool, Option("--no-cache", help="Do not read or write the feature cache. TAGMASK_CACHE moves it.")
]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The port on 127.0.0.1; 0 is any free one.")]
NoBrowser = Annotated[bool, Option("--no-browser", help="Print the page's address without opening it.")]
