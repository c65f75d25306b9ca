"""What follows from scores and labels: samples to draw, comparisons, agreement, plans and gates."""
