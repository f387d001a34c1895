"""What every part runs on: compiling, options, workers, the cache, safe output and progress."""

from os import PathLike

StrPath = str | PathLike[str]
