"""The options that several commands share. Paths stay strings, as a Path forgets a leading ./ and a trailing /."""

from typing import Annotated, Any, Literal

from typer import Argument, BadParameter, Option

import bregman_seg

# The keys of `io.labels.formats.FORMATS`, which is too slow to import for --help, and a table for the screen.
Format = Literal[
    "audacity", "lab", "csv", "json", "times", "raven", "textgrid", "textgrid_short", "rttm", "jams", "table"
]


def _check_n_states(value: str | None) -> str | None:
    if value is not None and value != "auto" and not (value.isdecimal() and int(value) > 0):
        raise BadParameter(f"must be a whole number from 1, or auto; got {value!r}.")
    return value


Audio = Annotated[
    list[str], Argument(metavar="AUDIO", help="Audio or video files, folders of them, or - for standard input.")
]
Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="PATH",
        help="A .txt (Audacity), .lab, .csv, .json, .selections.txt (Raven), .TextGrid, .rttm or .jams file, or a "
        "folder to hold one for each recording.",
    ),
]
OutputFormat = Annotated[
    Format | None,
    Option(
        "--format",
        metavar="NAME",
        case_sensitive=False,
        help="audacity, lab, csv, json, times, raven, textgrid, textgrid_short, rttm, jams or table. By default the "
        "extension decides; a terminal gets a table, and a pipe Audacity labels, or CSV for several recordings.",
    ),
]
LabelColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="The column of a table that holds the labels: its name, its number from 1, or none."),
]
FileColumn = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The column of a table that names each row's recording: its name, its number, or none."
    ),
]
Tier = Annotated[
    str | None,
    Option(metavar="NAME", help="The tier of a TextGrid, or annotation of a JAMS file: its name, or number from 1."),
]
Encoding = Annotated[
    str, Option(metavar="NAME", help="The text encoding of label files that have no byte-order mark, such as cp1252.")
]
Plot = Annotated[str | None, Option(metavar="PATH", help="Draw the result: a .png, .svg or .pdf file, or a folder.")]
Report = Annotated[
    str | None, Option(metavar="PATH", help="Write a web page that plays what you click: an .html file, or a folder.")
]
Force = Annotated[bool, Option("--force", "-f", help="Replace existing files, though never an input.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print no progress or summary.")]
Channel = Annotated[int | None, Option(min=0, metavar="N", help="Use this channel alone, counted from 0.")]
NStates = Annotated[
    str | None,
    Option("--n-states", "-k", metavar="N", callback=_check_n_states, help="How many labels.  [default: auto]"),
]
TypicalDuration = Annotated[
    float | None,
    Option(
        "--typical-duration",
        "-d",
        metavar="SECONDS",
        help="Roughly how long a sound lasts: 0.08 for bird song, 0.5 for notes, 1 for events.  [default: 0.5]",
    ),
]
MaxLatency = Annotated[
    float | None,
    Option(metavar="SECONDS", help="How soon a live label is final.  [default: the typical duration]"),
]
Fmin = Annotated[float | None, Option(metavar="HZ", help="Ignore sound below this frequency.")]
Fmax = Annotated[float | None, Option(metavar="HZ", help="Ignore sound above this frequency.")]
Sensitivity = Annotated[
    float | None,
    Option(
        "--sensitivity", "-s", metavar="X", help="Higher finds more onsets: 2 halves the evidence needed.  [default: 1]"
    ),
]
Model = Annotated[str | None, Option(metavar="FILE", help="Use a model that --save-model wrote.")]
SaveModel = Annotated[str | None, Option(metavar="FILE", help="Save what was learned, for --model.")]
Seed = Annotated[int | None, Option(min=0, metavar="N", help="Seed of the random starts.  [default: 0]")]


def given(**options: Any) -> dict[str, Any]:
    """Return the options that the user gave, so that the library's defaults hold for the rest."""
    if options.get("n_states") not in (None, "auto"):
        options["n_states"] = int(options["n_states"])
    return {name: value for name, value in options.items() if value is not None}


def load_fitted(path: str, kind: type, settings: dict[str, Any]) -> Any:
    """Return the model that --model names. It must be a `kind`, and agree with any `settings` that the user gave."""
    model = bregman_seg.load_model(path)
    if type(model) is not kind:
        raise ValueError(f"{path} holds a {type(model).__name__}; this command needs a {kind.__name__}.")
    if changed := [name for name, value in settings.items() if getattr(model, name) != value]:
        flags = ", ".join("--" + {"random_state": "seed"}.get(name, name).replace("_", "-") for name in changed)
        raise ValueError(f"A saved model keeps the settings that it was learned with: drop {flags}, or --model.")
    return model


def make_segmenter(model: str | None, settings: dict[str, Any], *, online: bool) -> Any:
    """Return the Segmenter that --model names, or else a new, seeded one."""
    if model is not None:
        return load_fitted(model, bregman_seg.Segmenter, settings)
    return bregman_seg.Segmenter(online=online, **{"random_state": 0} | settings)
