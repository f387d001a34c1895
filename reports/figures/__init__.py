"""The figures, from plain arrays and tables."""
