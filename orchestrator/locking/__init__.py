"""Cell to lock."""
