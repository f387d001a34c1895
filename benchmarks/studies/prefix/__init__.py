"""The prefix study."""
