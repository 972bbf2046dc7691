"""The entry points: each parses, calls and prints. Heavy imports wait until after parsing."""
