"""Write segments and onsets in any of the label formats."""

from typing import Any

from bregman_seg.io.labels.formats import write_records
from bregman_seg.io.labels.records import ONSET_COLUMNS, SEGMENT_COLUMNS, Subject, onset_records, segment_records
from bregman_seg.io.names import recording_stem
from bregman_seg.parameters import check_number
from bregman_seg.segmentation import Segmentation


def _subject(columns: Any, path: Any, recording: Any, duration: Any, band: Any, tier: Any) -> Subject:
    if band is not None:
        if not isinstance(band, tuple | list) or len(band) != 2:
            raise TypeError(f"band must be (low, high), in Hz; got {band!r}.")
        low = check_number(band[0], "The low end of band")
        band = low, check_number(band[1], "The high end of band", low, above=True)
    name = recording_stem(path) if recording is None else str(recording)
    seconds = 0.0 if duration is None else check_number(duration, "duration")
    return Subject(columns, name, seconds, band, tier=None if tier is None else str(tier))


def write_labels(
    segmentation: Segmentation,
    path: Any,
    *,
    format: str | None = None,
    overwrite: bool = True,
    recording: str | None = None,
    duration: float | None = None,
    band: tuple[float, float] | None = None,
    tier: str | None = None,
) -> None:
    """Write segments to a label file, whole or not at all.

    Parameters
    ----------
    segmentation : Segmentation
        The segments. CSV and JSON hold their dates; those two, Raven tables, RTTM and JAMS hold their confidences.
    path : path
        Ending in .txt (Audacity), .lab, .csv, .json, .selections.txt (Raven), .TextGrid, .rttm or .jams, unless
        `format` is given.
    format : str, optional
        "audacity", "lab", "csv", "json", "raven", "textgrid", "textgrid_short", "rttm", "jams", or "times", which has
        each start on a line and nothing else.
    overwrite : bool, default=True
        Whether an existing file may be replaced.
    recording : str, optional
        The recording's name, for RTTM and JAMS; by default the stem of `path`.
    duration : float, optional
        The recording's length in seconds, for TextGrid and JAMS; by default it ends with the last segment.
    band : (float, float), optional
        The lower and upper edge of Raven's boxes, in Hz; by default 0 and 22,050.
    tier : str, optional
        The name of a TextGrid's tier; by default "labels".

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_labels(Segmentation([[0, 1.5]], ["verse"]), path := Path(folder, "song.csv"))
    ...     print(path.read_text())
    start,end,label
    0.000000,1.500000,verse
    """
    subject = _subject(SEGMENT_COLUMNS, path, recording, duration, band, tier)
    write_records(segment_records(segmentation), subject, path, format, overwrite)


def write_onsets(
    onsets: Any,
    path: Any,
    *,
    strengths: Any = None,
    format: str | None = None,
    overwrite: bool = True,
    recording: str | None = None,
    duration: float | None = None,
    band: tuple[float, float] | None = None,
    tier: str | None = None,
) -> None:
    """Write onset times to a file, whole or not at all.

    Parameters
    ----------
    onsets : array-like of shape (n_onsets,)
        Times in seconds.
    path : path
        Ending in .onsets (one time a line) or in any extension that `write_labels` takes, unless `format` is given.
        Onsets are points: in Audacity's labels, on a TextGrid's point tier, or in JAMS's namespace "onset".
    strengths : array-like of shape (n_onsets,), optional
        CSV, JSON, Raven tables and JAMS hold them. One that is NaN or infinite is left empty.
    format, overwrite, recording, duration, band, tier
        As in `write_labels`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_onsets([0.25, 1.0], path := Path(folder, "loop.onsets"))
    ...     path.read_text().split()
    ['0.250000', '1.000000']
    """
    subject = _subject(ONSET_COLUMNS, path, recording, duration, band, tier)
    write_records(onset_records(onsets, strengths), subject, path, format, overwrite)
