"""Makes a reproducer from a failure or from the facts of a bug report."""
