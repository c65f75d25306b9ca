"""These modules compute statistics on arrays, and know nothing of studies. docs/statistics.md gives the methods."""
