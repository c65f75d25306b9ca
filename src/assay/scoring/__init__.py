"""From labels to scores, and from scores to verdicts."""
