"""The speed suite: `python -m cochlearn.benchmarks.speed`."""
