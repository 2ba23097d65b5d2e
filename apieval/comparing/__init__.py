"""`apieval compare`, of stored runs and of exported ones."""
