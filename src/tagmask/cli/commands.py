"""The commands. Each turns its options into a call of the Python API, and prints the result."""

import json
from pathlib import Path
from typing import Annotated

import typer

import tagmask
from tagmask.cli import options as o
from tagmask.cli import summaries
from tagmask.cli.messages import say
from tagmask.cli.option_groups import Keywords, with_groups
from tagmask.errors import InputError
from tagmask.util.wording import counted

# Without rich: importing it would double the time of `--help`, and it would read brackets as markup.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        say(f"tagmask {tagmask.__version__}")
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Tags in, masks out. List the objects in each photo or RGB-D scene, and tagmask outlines them.

    \b
    tagmask demo                   see it work on rendered scenes
    tagmask tag photos             tag a folder, or write photos/tags.csv yourself
    tagmask label photos -o out    get masks, objects and a report
    """


@app.command()
def demo(
    out: Annotated[
        Path, typer.Option("--out", "-o", metavar="OUT", help="The folder for the scenes and results.")
    ] = Path("tagmask-demo"),
    jobs: o.Jobs = None,
) -> None:
    """See the main job done on rendered table-top scenes."""
    from tagmask.demo import run_demo

    summaries.print_demo(run_demo(out, jobs=jobs))


@app.command()
@with_groups
def label(
    data: o.Data,
    out: o.Out,
    labels: o.Labels = None,
    use: o.Use = None,
    *,
    learning: Keywords,
    writing: Keywords,
    reading: Keywords,
    running: Keywords,
) -> None:
    """The main job: learn from DATA's labels, then outline DATA.

    DATA holds images or clouds, and any of tags, boxes and masks. The least is a tags.csv:

    \b
        image,tags
        001.jpg,cup;plate
        002.jpg,

    OUT gets masks, objects, the model and report.html. Corrections in OUT are learned from, and
    kept. If a run is stopped, the same command resumes it.
    """
    scenes = tagmask.load(*data, labels=labels, use=use, **reading)
    summaries.print_output(tagmask.label(scenes, out, **learning, **writing, **running))


@app.command()
@with_groups
def train(
    data: o.Data,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    labels: o.Labels = None,
    use: o.Use = None,
    *,
    learning: Keywords,
    reading: Keywords,
    running: Keywords,
) -> None:
    """Learn from DATA's tags, boxes and masks, and write a model file."""
    from tagmask.labels import BACKGROUND
    from tagmask.results.destinations import check_model_path

    check_model_path(out)
    model = tagmask.train(tagmask.load(*data, labels=labels, use=use, **reading), **learning, **running)
    model.save(out)
    suspects = [suspect.to_json() for suspect in model.trust.suspect_tags]
    summaries.print_trust(model.trust.to_json() | {"suspect_tags": suspects})
    named = sum(name != BACKGROUND for name in model.classes)
    say(f"Wrote {out}, a model of {counted(named, 'class', 'classes')}.")


@app.command()
@with_groups
def predict(
    model: o.Model,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Folders or files to outline.")],
    out: o.Out,
    prior: o.Prior = None,
    labels: o.Labels = None,
    *,
    writing: Keywords,
    backbone: o.MovedBackbone = None,
    reading: Keywords,
    running: Keywords,
) -> None:
    """Outline new scenes with a model.

    Labels are ignored without --prior. Files that cannot be read are listed at the end, after all
    the others are written. If a run is stopped, the same command resumes it.
    """
    from tagmask.api.predicting import prior_kinds

    if labels and prior is None:
        say("warning: --labels is ignored without --prior", aside=True)
    folder = tagmask.predict(
        tagmask.Model.load(model, backbone=backbone),
        tagmask.load(*inputs, labels=labels if prior else None, use=prior_kinds(prior), **reading),
        out,
        prior,
        **writing,
        **running,
    )
    summaries.print_output(folder)


@app.command()
@with_groups
def inventory(
    model: o.Model,
    sequence: Annotated[
        list[Path], typer.Argument(metavar="SEQUENCE", help="A folder of RGB-D frames, or a bag.")
    ],
    out: o.Out,
    poses: Annotated[
        str,
        typer.Option(
            metavar="auto|estimate", help="Read the data's own poses if it has any, or ignore them."
        ),
    ] = "auto",
    ply: o.Ply = False,
    backbone: o.MovedBackbone = None,
    *,
    reading: Keywords,
    running: Keywords,
) -> None:
    """List each physical object in an RGB-D sequence once, with its place.

    Poses are read from poses/, TUM's groundtruth.txt, BOP's scene cameras, or a bag's tf or odometry.
    Without any, they are estimated. OUT gets inventory.csv, a fused cloud, the trajectory, report.html,
    and each frame's objects with the inventory's ids.
    """
    found = tagmask.inventory(
        tagmask.Model.load(model, backbone=backbone),
        tagmask.load(*sequence, use=(), **reading),
        out,
        poses=poses,
        ply=ply,
        **running,
    )
    summaries.print_inventory(found)


@app.command()
@with_groups
def evaluate(
    subject: Annotated[
        Path, typer.Argument(metavar="MODEL_OR_OUT", help="A model file or an output folder.")
    ],
    data: o.Data,
    prior: o.Prior = None,
    as_json: o.Json = False,
    labels: o.Labels = None,
    backbone: o.MovedBackbone = None,
    *,
    reading: Keywords,
    running: Keywords,
) -> None:
    """Score a model or an output folder against DATA's true masks."""
    from tagmask.api.predicting import prior_kinds

    scores = tagmask.evaluate(
        subject if subject.is_dir() else tagmask.Model.load(subject, backbone=backbone),
        tagmask.load(*data, labels=labels, use=("masks", *prior_kinds(prior)), **reading),
        prior,
        **running,
    )
    if as_json:
        say(json.dumps(scores.to_json(), indent=2))
    else:
        summaries.print_scores(scores)


@app.command()
@with_groups
def check(
    data: o.Data,
    labels: o.Labels = None,
    use: o.Use = None,
    no_background: o.NoBackground = False,
    *,
    reading: Keywords,
    jobs: o.Jobs = None,
) -> None:
    """Say what is understood of DATA, what is wrong with it, and what its labels cannot teach."""
    scenes = tagmask.load(*data, labels=labels, use=use, **reading)
    findings = tagmask.check(scenes, background=not no_background, jobs=jobs)
    summaries.print_findings(findings)
    if findings.errors:
        raise InputError(findings.errors)


@app.command()
def review(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="The output folder of label or predict.")],
    port: o.Port = 0,
    no_browser: o.NoBrowser = False,
) -> None:
    """Correct the results and finish them, in a local page.

    Corrections are saved in OUT/corrections. Retrain repeats `label` with them. For the results of
    `predict` it only updates the files; learn from those with
    `tagmask train DATA --labels OUT/corrections`.
    """
    from tagmask.review import serve

    serve(out, port=port, open_browser=not no_browser)


@app.command()
@with_groups
def tag(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="A folder of scenes.")],
    suggest: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Offer the tags that label --classes inferred there.")
    ] = None,
    *,
    reading: Keywords,
    port: o.Port = 0,
    no_browser: o.NoBrowser = False,
) -> None:
    """Write a folder's tags.csv by keyboard, in a local page."""
    from tagmask.review import serve_tagging

    serve_tagging(data, suggest=suggest, port=port, open_browser=not no_browser, **reading)
