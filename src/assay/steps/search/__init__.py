"""Corpora that stay outside the study, their index, and search."""
