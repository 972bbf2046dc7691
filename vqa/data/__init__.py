"""Questions from files, and questions generated from graphs."""
