"""Forced alignment of English transcripts."""
