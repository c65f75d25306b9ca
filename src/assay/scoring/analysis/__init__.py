"""Conclusions drawn from scores and labels: comparisons, verdicts, gates, plans, samples and agreement."""
