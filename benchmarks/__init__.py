"""The published studies, each a short use of the public API, and the speed suite."""
