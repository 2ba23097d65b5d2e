"""Finds the answer that a reply commits to, for every kind of answer. `reader.extract` is the way in.

    reply -> excerpts -> markup -> outline -> claims -> resolve -> Reading

A kind of answer supplies only its `Values`. docs/parser.md describes the rules.
"""
