"""Bug reports and CI logs to facts."""
