"""The training of the checker. `python -m fit.checker` runs all of it."""
