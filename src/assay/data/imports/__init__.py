"""Importing files and rows into a study."""
