"""The social-cues study."""
