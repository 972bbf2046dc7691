"""The agent: what it walks on, how it walks, and how its answers are ranked."""
