"""This package turns labels into scores, and scores into verdicts. Start with grid.py and scores.py."""
