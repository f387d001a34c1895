"""Bayesian listeners."""
