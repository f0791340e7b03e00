"""Converts a model for each engine."""
