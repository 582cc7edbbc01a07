"""`save_model` and `load_model`."""

import os
import zlib
from collections.abc import Callable
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from sklearn.base import BaseEstimator

from bregman_seg import __version__
from bregman_seg.io.atomic import atomic_write
from bregman_seg.parameters import check_integer
from bregman_seg.persistence import version_1
from bregman_seg.persistence.archive import Archive, write_archive
from bregman_seg.persistence.decoding import Decoder
from bregman_seg.persistence.encoding import Encoder, refusal
from bregman_seg.state import require

FORMAT = "bregman_seg model"
FORMAT_VERSION = 2
# What a missing, mistyped or cut part raises. RuntimeError covers deep nesting and encrypted members.
FAULTS = (ValueError, TypeError, AttributeError, LookupError, ArithmeticError, RuntimeError)
ARCHIVE_FAULTS = (BadZipFile, EOFError, OSError, SyntaxError, TokenError, zlib.error)


class NewerFormatError(Exception):
    """The file may be sound, but this release cannot tell."""


def save_model(model: Any, path: str | os.PathLike, *, overwrite: bool = True) -> None:
    """Write an estimator's parameters and all that it has learned, so that a later release can go on from there.

    The file appears whole or not at all. A stream's position is left out: the loaded estimator is as after
    ``reset_stream()``.

    Parameters
    ----------
    model : estimator
        One of this package's estimators, fitted or not, or a pipeline of them.
    path : path
        The file's name, used as it is given.
    overwrite : bool, default=True
        Whether an existing file may be replaced.

    Raises
    ------
    TypeError
        If the model holds anything else, such as your own :class:`Divergence`. Use pickle for those.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from bregman_seg import BregmanHMM, load_model, save_model
    >>> with TemporaryDirectory() as folder:
    ...     save_model(BregmanHMM.from_parameters(means=[[0.0], [5.0]]), f"{folder}/two.model")
    ...     load_model(f"{folder}/two.model").predict([[0.1], [4.8]])
    array([0, 1])
    """
    if not isinstance(model, BaseEstimator):
        raise refusal(f"a {type(model).__name__}")
    encoder = Encoder()
    tree = encoder.encode(model)
    try:  # better to hear of it now, while the model is still at hand
        _decode(tree, encoder.arrays.__getitem__)
    except FAULTS as error:
        raise ValueError(f"This model is inconsistent, so its file could not be loaded again: {error}") from error
    document = {"format": FORMAT, "version": FORMAT_VERSION, "written_by": __version__, "model": tree}
    with atomic_write(path, overwrite=overwrite) as file:
        write_archive(file, document, encoder.arrays)


def load_model(path: str | os.PathLike) -> Any:
    """Read a file that :func:`save_model` wrote. No code from the file is run.

    Parameters
    ----------
    path : path
        The file.

    Returns
    -------
    estimator

    Raises
    ------
    ValueError
        If the file is damaged, is no model file, or is in the format of a newer release.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from bregman_seg import STFT, load_model, save_model
    >>> with TemporaryDirectory() as folder:
    ...     save_model(STFT(512), f"{folder}/stft.model")
    ...     load_model(f"{folder}/stft.model")
    STFT(n_fft=512)
    """
    name = os.fspath(path)
    with open(name, "rb") as file:
        try:
            archive = Archive(file)
            return _decode(_current_tree(archive), archive.array)
        except NewerFormatError as error:
            raise ValueError(f"{name} {error}") from None
        except FAULTS + ARCHIVE_FAULTS as error:
            raise ValueError(f"{name} is damaged, or is not a model that save_model wrote: {error}") from error


def _current_tree(archive: Archive) -> Any:
    """Return the archive's model in the present format."""
    document = archive.document()
    require(isinstance(document, dict) and document.get("format") == FORMAT, "it does not name this format")
    version = check_integer(document.get("version"), "its version", 1)
    if version > FORMAT_VERSION:
        raise NewerFormatError(
            f"was written by a newer bregman_seg ({document.get('written_by')}), in format version {version}. This is "
            f"{__version__}, which reads up to version {FORMAT_VERSION}: upgrade it to open the file."
        )
    if version == 1:
        with np.errstate(all="ignore"):
            return version_1.migrate(document["model"], archive.array)
    return document["model"]


def _decode(tree: Any, array: Callable[[str], np.ndarray]) -> Any:
    with np.errstate(all="ignore"):  # the checks meet values that overflow, and then refuse them
        model = Decoder(array).decode(tree)
    require(isinstance(model, BaseEstimator), "it holds no estimator")
    return model
