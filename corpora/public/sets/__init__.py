"""One module for each public data set. It declares the set as `SET`, and its pins lie beside it."""
