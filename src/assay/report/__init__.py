"""This package presents results to people: as tables, as a verdict in words, and as the HTML report."""
