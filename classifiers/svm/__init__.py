"""The support vector machine, tuned inside its training data."""
