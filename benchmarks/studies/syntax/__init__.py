"""The syntax study."""
