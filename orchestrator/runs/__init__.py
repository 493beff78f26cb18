"""The run folder, its journals, and the index of many runs."""
