"""The compensator's default model, with crossed effects."""
