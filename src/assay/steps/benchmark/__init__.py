"""Checks on a benchmark itself: its balance, and faults in its questions and reference answers."""
