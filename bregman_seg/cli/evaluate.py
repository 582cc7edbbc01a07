"""``bregman-seg evaluate``."""

from typing import Annotated, Literal

from typer import Argument, Exit, Option

from bregman_seg.cli import options


def evaluate(
    reference: Annotated[str, Argument(metavar="REFERENCE", help="The true labels: a file, or a folder of them.")],
    estimate: Annotated[
        str, Argument(metavar="ESTIMATE", help="The labels to score, of recordings with the same names.")
    ],
    window: Annotated[
        float | None,
        Option(
            min=0,
            metavar="SECONDS",
            help="How far off a time may be.  [default: 0.05 for onsets, a fifth of the median segment for boundaries]",
        ),
    ] = None,
    onsets: Annotated[bool, Option("--onsets", help="Score the starts of segments as onsets.")] = False,
    label_column: options.LabelColumn = None,
    file_column: options.FileColumn = None,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    format: Annotated[
        Literal["table", "csv", "json"], Option(metavar="NAME", help="How to print the scores: table, csv or json.")
    ] = "table",
) -> None:
    """Score segments or onsets against a reference.

    Segments get adjusted mutual information, the accuracy of the best pairing of labels, and the F-measure of their
    boundaries. Files of points in time get the onset F-measure. For all of them, 1 is perfect.

    Label files may be in any format, and each recording in a folder or a table is scored by itself.
    """
    from bregman_seg.cli.comparison import LabelSet, compare
    from bregman_seg.cli.outputs import print_records
    from bregman_seg.io.labels.marks import Choice
    from bregman_seg.io.labels.records import Subject

    truth, found = (
        LabelSet(side, Choice(label_column, tier, file_column, onsets, is_strict=False), encoding, is_estimate)
        for side, is_estimate in ((reference, False), (estimate, True))
    )
    rows, has_failures = compare(truth, found, window)
    if rows:
        print_records(rows, format, Subject(columns=()))
    if has_failures:
        raise Exit(1)
