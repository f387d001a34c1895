"""Readers of audio, annotations and tables."""
