"""Terminal output, exports and the HTML report."""
