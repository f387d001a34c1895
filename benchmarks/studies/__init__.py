"""The published studies that `reproduce` runs. Each has a module `study` with a function `run`."""
