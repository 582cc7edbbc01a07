"""The container: a ZIP archive of one JSON document and .npy arrays, which ``numpy.load`` can open too."""

import io
import json
import math
import os
from collections.abc import Mapping
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

DOCUMENT = "model.json"
MAX_DOCUMENT = 2**25  # bytes; parsed, they take up to 30 times as much
MAX_EXPANSION = 2**27  # bytes by which an archive that someone compressed may exceed its file
ARRAY_KINDS = "biufU"


def write_archive(file: BinaryIO, document: Any, arrays: Mapping[str, np.ndarray]) -> None:
    """Write members uncompressed and undated, so that equal models give equal files."""
    text = json.dumps(document, allow_nan=False, separators=(",", ":")).encode()
    if len(text) > MAX_DOCUMENT:
        raise ValueError(f"The model's description takes {len(text):,} bytes, past the limit of {MAX_DOCUMENT:,}.")
    with ZipFile(file, "w") as archive:
        archive.writestr(ZipInfo(DOCUMENT), text)
        for name, array in arrays.items():
            with archive.open(ZipInfo(name), "w", force_zip64=array.nbytes > 2**30) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


class Archive:
    """An open archive whose members are known to be no larger than its file justifies."""

    def __init__(self, file: BinaryIO) -> None:
        self.zip = ZipFile(file)
        self.unread = {member.filename: member for member in self.zip.infolist()}
        if any(member.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for member in self.unread.values()):
            raise ValueError("it uses an unsupported compression")
        claimed = sum(member.file_size for member in self.unread.values())
        if claimed > (limit := file.seek(0, os.SEEK_END) + MAX_EXPANSION):
            raise ValueError(f"it claims to hold {claimed:,} bytes, past the limit of {limit:,} for its size")

    def document(self) -> Any:
        """Return the parsed JSON."""
        if DOCUMENT in self.unread and self.unread[DOCUMENT].file_size > MAX_DOCUMENT:
            raise ValueError(f"{DOCUMENT} is past the limit of {MAX_DOCUMENT:,} bytes")
        return json.loads(self._take(DOCUMENT))

    def array(self, name: str) -> np.ndarray:
        """Return a member as a writable, C-ordered array in this machine's byte order."""
        content = self._take(name)
        header = io.BytesIO(content)
        npy.read_magic(header)
        shape, fortran, dtype = npy.read_array_header_1_0(header)
        if dtype.kind not in ARRAY_KINDS or not dtype.itemsize:
            raise ValueError(f"{name} holds {dtype}, and not numbers or text")
        # An empty array takes no bytes, however long its other axes are.
        if math.prod(shape) * dtype.itemsize != len(content) - header.tell() or max(shape, default=0) >= 2**31:
            raise ValueError(f"{name} claims the shape {shape}, but has {len(content)} bytes")
        array = np.frombuffer(content, dtype, offset=header.tell()).reshape(shape, order="F" if fortran else "C")
        return array.astype(dtype.newbyteorder("="), order="C")

    def _take(self, name: str) -> bytes:
        """Return a member whose checksum is right. Each is given once, so a document cannot multiply it."""
        if name not in self.unread:
            raise ValueError(f"it lacks {name}")
        member = self.unread.pop(name)
        with self.zip.open(member) as source:
            return source.read(member.file_size)
