"""Answers as users get them: a walk in words, and what speaks for and against."""
