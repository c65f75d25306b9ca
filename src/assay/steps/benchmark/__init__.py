"""Audit a benchmark's questions, reference answers and balance, and select its hard topics."""
