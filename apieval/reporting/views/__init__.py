"""Lays out each kind of result, as blocks for `reporting.document` to write."""
