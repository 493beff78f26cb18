"""Lock to environment and checkouts."""
