"""Fitting the describer to true graphs and their photos."""
