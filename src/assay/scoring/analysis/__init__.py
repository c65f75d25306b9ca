"""This package draws conclusions from scores and labels: comparisons, verdicts, gates, plans and samples."""
