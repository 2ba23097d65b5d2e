"""Send as fast as the provider allows, and no faster."""
