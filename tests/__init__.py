"""A package, since a library's own stray `tests` would otherwise be found first."""
