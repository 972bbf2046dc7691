"""Answering GQA question files of any size, and scoring by GQA's metrics."""
