"""`apieval review`: a sheet of replies for a person, and what they filled in."""
