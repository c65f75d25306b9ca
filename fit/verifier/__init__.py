"""Trains the verifier's updates. docs/datasets.md says how to run it."""
