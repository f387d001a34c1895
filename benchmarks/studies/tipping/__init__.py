"""Tipping's table of the RVM against the SVM."""
