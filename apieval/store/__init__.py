"""The cache key, all SQL, and migrations. The format is described in docs/store.md."""
