"""Scoring, checking and comparing entries, the same way for every task."""
