"""Replies that were made elsewhere: another way to fill the store.

`sources` tells each file's format, and that format's module reads it into `records`. `matching` gives each record its
question, with the help of `finding` and `checking`. `storing` saves them as an ordinary run.
"""
