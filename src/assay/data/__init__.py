"""A study's data: file formats, imports and exports, the SQLite store, and the items and labels read from it."""
