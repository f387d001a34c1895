"""Read a data frame that R saved. This covers only what the pinned files use (R Internals, section 1.8)."""

import bz2
import gzip
import io
import lzma
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

_SYMBOL, _PAIRS, _TEXT, _LOGICAL, _INTEGER, _REAL, _TEXTS, _LIST = 1, 2, 9, 10, 13, 14, 16, 19
_NULL, _REFERENCE = 254, 255
_HAS_ATTRIBUTES = 1 << 9
_MISSING_INTEGER = -(2**31)
_UNPACKERS = {b"\x1f\x8b": gzip.decompress, b"BZ": bz2.decompress, b"\xfd7": lzma.decompress}


class _Vector(NamedTuple):
    values: Any
    attributes: dict[str, "_Vector"]


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._stream, self._symbols = io.BytesIO(content[content.index(b"X\n") + 2 :]), []
        version, _, _ = self._numbers(">i4", 3)
        if version == 3:
            self._stream.read(self._integer())  # the name of the writer's encoding

    def _numbers(self, kind: str, count: int) -> Any:
        return np.frombuffer(self._stream.read(count * np.dtype(kind).itemsize), kind)

    def _integer(self) -> int:
        return int(self._numbers(">i4", 1)[0])

    def item(self) -> Any:
        """The next object: a vector, a name or text, or a dict for a list of named pairs."""
        flags = self._integer()
        kind = flags & 0xFF
        if kind == _NULL:
            return {}
        if kind == _PAIRS:
            name, value = self.item(), self.item()
            return {name: value} | self.item()
        if kind == _SYMBOL:
            self._symbols.append(self.item())
            return self._symbols[-1]
        if kind == _REFERENCE:
            return self._symbols[(flags >> 8) - 1]
        length = self._integer()
        if kind == _TEXT:
            return self._stream.read(length).decode() if length >= 0 else None
        if kind in (_LOGICAL, _INTEGER):
            numbers = self._numbers(">i4", length).astype(np.int64)
            values = pd.arrays.IntegerArray(numbers, numbers == _MISSING_INTEGER)
        elif kind == _REAL:
            values = self._numbers(">f8", length).astype(float)
            values[np.isnan(values)] = np.nan  # R's NA is a signalling NaN, on which NumPy warns
        elif kind in (_TEXTS, _LIST):
            values = [self.item() for _ in range(length)]
        else:
            raise ValueError(f"R objects of type {kind} cannot be read")
        return _Vector(values, self.item() if flags & _HAS_ATTRIBUTES else {})


def _column(vector: _Vector) -> Any:
    if "levels" not in vector.attributes:
        return vector.values
    return pd.Series(vector.values).map(dict(enumerate(vector.attributes["levels"].values, 1)))


def read_data_frame(path: Path) -> pd.DataFrame:
    """The data frame in a compressed .rds file, or the first in an .RData file. Factors become text."""
    packed = path.read_bytes()
    saved = _Reader(_UNPACKERS[packed[:2]](packed)).item()
    frame = next(iter(saved.values())) if isinstance(saved, dict) else saved
    names = frame.attributes["names"].values
    return pd.DataFrame(dict(zip(names, map(_column, frame.values), strict=True)))
