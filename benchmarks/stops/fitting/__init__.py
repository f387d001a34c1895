"""Fit the stop detector to the tuning half: `burst`, `network`, `voicing` and `release`, in that order."""
