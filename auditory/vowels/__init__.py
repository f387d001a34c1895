"""Formants, from a vote among linear predictors."""
