"""The container of a saved model: a ZIP file of `model.json` and NumPy arrays, with no pickle."""

import io
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from ...runtime import StrPath
from ...runtime.output import staged_file

FORMAT = "cochlearn-model"
VERSION = 2
HEADER = "model.json"

# Unpacked bytes. An SVM that keeps 100,000 vectors of 500 features takes 0.4 GB.
LARGEST_MODEL = 2**30
LARGEST_HEADER = 2**24


class Refused(ValueError):
    """A sound file that this release will not open."""


@contextmanager
def blamed_on(path: StrPath) -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to the file."""
    try:
        yield
    except Refused as error:
        raise ValueError(f"{path}: {error}") from None
    except Exception as error:  # any byte may be wrong, and zipfile, zlib, json and NumPy each have their own
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200]
        raise ValueError(f"{path}: this is not a cochlearn model, or it is damaged ({cause})") from error


def _check_size(archive: zipfile.ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > LARGEST_MODEL or archive.getinfo(HEADER).file_size > LARGEST_HEADER:
        raise Refused(
            f"this model is too large: the limit is {LARGEST_MODEL >> 20} MB unpacked, "
            f"and {LARGEST_HEADER >> 20} MB for its settings"
        )


def write_model_file(path: StrPath, header: dict, arrays: dict[str, np.ndarray]) -> None:
    """Write the file atomically. It holds no date, so the same model gives the same bytes."""
    members = {HEADER: json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1).encode()}
    for name, array in arrays.items():
        np.lib.format.write_array(buffer := io.BytesIO(), array, version=(1, 0), allow_pickle=False)
        members[f"{name}.npy"] = buffer.getvalue()
    with staged_file(path) as stage, zipfile.ZipFile(stage, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, content)
        _check_size(archive)


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    """A member, which never takes more memory than the size it declares. Its checksum is verified."""
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is packed in an unknown way")
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)


def _array(content: bytes) -> np.ndarray:
    """Read an array, once its header is known not to ask for more memory than the file holds."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biufU" or math.prod(shape) * max(dtype.itemsize, 1) != len(content) - stream.tell():
        raise ValueError("an array is not the numbers or text that it claims to be")
    return np.load(io.BytesIO(content), allow_pickle=False)


def read_model_file(path: StrPath) -> tuple[dict, dict[str, np.ndarray]]:
    """The header and the arrays. Raises `ValueError` for a damaged, oversized or newer file."""
    with open(path, "rb") as file, blamed_on(path), zipfile.ZipFile(file) as archive:
        _check_size(archive)
        header = json.loads(_unpack(archive, HEADER))
        if header["format"] != FORMAT or header["version"] < 1:
            raise ValueError("its header is that of another format")
        if header["version"] > VERSION:
            raise Refused(
                f"this model has format version {header['version']}, which is newer than the {VERSION} "
                "that this release reads; upgrade cochlearn"
            )
        names = [name for name in dict.fromkeys(archive.namelist()) if name.endswith(".npy")]
        return header, {name.removesuffix(".npy"): _array(_unpack(archive, name)) for name in names}
