"""Finds numbers, quantities and nuclides in running text. Nothing here evaluates the text as code."""
