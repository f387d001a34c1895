"""`train`, `predict` and the model file."""
