"""This package holds a study's data: file formats, imports, exports, the SQLite store, items and labels."""
