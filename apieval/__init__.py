"""Measure how well a language model knows Korean, through its API."""
