"""Fit the stop detector to the tuning half: `cues`, `network` and `release`, in that order."""
