"""The one stage that talks to models. All it does is fill the store."""
