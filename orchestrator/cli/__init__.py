"""Parse arguments, call one workflow, print."""
