"""What requests will cost, and what they have cost."""
