"""The stop detector against hand marks, and the fitting of its weights."""
