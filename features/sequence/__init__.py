"""The parts of the `sequence` set: the spectrum frame by frame, the voice, and copies for training."""
