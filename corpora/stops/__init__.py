"""Measure stops: the burst and the onset of voicing, from rough boundaries."""
