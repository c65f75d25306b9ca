"""Trains the verifier's updates. docs/verifier.md says how to run it."""
