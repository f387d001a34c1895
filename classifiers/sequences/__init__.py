"""Kernel machines for rows that hold sequences of frames."""
