"""Pure functions from stored replies to scores."""
