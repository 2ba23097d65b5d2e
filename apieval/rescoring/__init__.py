"""From what the store holds of a run to its result, with no dataset, key or network."""
