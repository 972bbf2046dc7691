"""Knowledge-graph embeddings: scoring functions, their objective, and the one ranker."""
