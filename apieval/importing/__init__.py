"""Replies that were made elsewhere: another way to fill the store.

Every format becomes flat `records` (`sources`, and a file for each format). `matching` gives each its question, with
`finding` and `checking`, and `storing` saves them as an ordinary run.
"""
