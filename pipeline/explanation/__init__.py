"""`explain`: which cue carries a distinction, where and when, and what a model makes of it."""
