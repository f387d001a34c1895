"""The ear's defaults, apart from the ear so that `--help` can show them without loading it."""

LEVEL = 75.0
"""The presentation level in dB SPL: a raised voice at a metre, or speech over headphones."""
N_CHANNELS = 32
