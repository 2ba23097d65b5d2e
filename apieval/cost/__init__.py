"""Prices, token counts and the estimate of a bill."""
