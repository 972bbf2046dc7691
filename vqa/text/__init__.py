"""Words: how a question is read, and how its words refer to a graph's labels."""
