"""The one training loop, configuration mechanism and checkpoint format."""
