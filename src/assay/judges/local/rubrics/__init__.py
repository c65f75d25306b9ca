"""How the local judge reads the items of each rubric: one module for each, under its name."""
