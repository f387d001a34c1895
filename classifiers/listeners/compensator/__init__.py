"""The ideal compensator, and the samplers of its two models."""
