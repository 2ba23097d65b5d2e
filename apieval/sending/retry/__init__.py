"""Decide what follows an attempt: keep its outcome, ask again, give the request up, or stop the run."""
